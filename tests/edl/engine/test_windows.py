from collections import Counter
from decimal import Decimal

import pytest

import edl
from tests.loading import counts, errors, finish, run


def numbers(last):
    return [{"n": n} for n in range(1, last + 1)]


def test_a_bad_item_rolls_back_alone_and_the_others_are_replayed_once(ledger, process_with):
    calls = Counter()

    def process_item(self, item):
        calls[number := item.pop("n")] += 1
        ledger.write(number)
        if number in (3, 4, 9):
            raise edl.Reject("Unlucky.", field="n")

    request = run(process_with({"process_item": process_item}, record_size=8, commit_items=6), numbers(10))
    assert ledger.numbers() == [1, 2, 5, 6, 7, 8, 10]
    assert max(calls.values()) == 2
    assert counts(request) == {"read": 10, "processed": 7, "rejected": 3}
    assert errors(request) == [f'Item {n}, n ("{n}"): Unlucky.' for n in (3, 4, 9)]
    assert request.lines.get(single=True, position=4).batch().items() == [{"n": 4}]


def test_without_replay_the_rolled_back_items_become_error_lines(ledger, process_with):
    def process_item(self, item):
        ledger.write(item["n"])
        return 1 // (item["n"] - 5)

    request = run(process_with({"process_item": process_item, "replay": False}, commit_items=3), numbers(7))
    assert ledger.numbers() == [1, 2, 3, 6, 7]
    assert counts(request) == {"read": 7, "processed": 5, "rejected": 2}
    assert "does not replay" in errors(request)[0]
    assert errors(request)[1].startswith("Item 5: ZeroDivisionError")


def test_a_batch_processors_bad_items_are_found_by_halving(ledger, process_with):
    def process_batch(self, batch):
        for item in batch.items():
            ledger.write(item["n"])
        if {"4", "11"} & set(batch.frame["n"]):
            raise ValueError("no")

    request = run(process_with({"process_batch": process_batch}), numbers(12))
    assert ledger.numbers() == [1, 2, 3, 5, 6, 7, 8, 9, 10, 12]
    assert errors(request) == ["Item 4: ValueError: no", "Item 11: ValueError: no"]


def test_an_outage_pauses_the_line_and_rejects_nothing(ledger, process_with):
    failures = iter(range(3))

    def process_item(self, item):
        ledger.write(item["n"])
        if item["n"] == 4 and next(failures, None) is not None:
            raise edl.Unavailable("The shop is down.")

    request = run(process_with({"process_item": process_item}, commit_items=2), numbers(5))
    assert (request.status, ledger.numbers()) == ("SUCCESS", [1, 2, 3, 4, 5])
    assert request.lines.get().attempt == 4


def test_a_fault_in_the_process_fails_the_line_and_a_retry_goes_on_from_its_cursor(ledger, process_with):
    broken = [True]

    def process_item(self, item):
        if item["n"] == 3 and broken:
            raise edl.Refused("The price list is not set up.")
        ledger.write(item["n"])

    request = run(process_with({"process_item": process_item}, commit_items=2), numbers(5))
    assert counts(request) == {"read": 5, "processed": 2, "rejected": 3}
    assert request.response == "3 items were rejected. The price list is not set up."
    broken.clear()
    assert finish(edl.reprocess_request(request)).status == "SUCCESS"
    assert (ledger.numbers(), counts(request)) == ([1, 2, 3, 4, 5], {"read": 5, "processed": 5})


def test_declared_fields_arrive_typed_and_the_response_has_every_workers_results(process_with):
    members = {
        "fields": {"amount": "decimal"},
        "parallel": True,
        "process_item": lambda self, item: item["amount"] or edl.Fate.SKIPPED,
        "respond": lambda self, results: {"amounts": list(results), "shop": self.context["shop"]},
    }
    text = "Amount;x\n1,5;a\n0;a\nmany;a\n2;a\n3,25;a\n"
    request = run(process_with(members, record_size=1), text, threads=3, context={"shop": "north"})
    assert request.response == '{"amounts":[1.5,2,3.25],"shop":"north"}'
    assert counts(request) == {"read": 5, "processed": 3, "skipped": 1, "rejected": 1}


def test_lines_and_requests_keep_their_order_with_many_workers(process_with):
    seen = []
    process = process_with({"process_item": lambda self, item: seen.append(item["n"])}, record_size=2)
    edl.add_request(process, numbers(5))
    run(process, [{"n": n} for n in (6, 7, 8)], threads=4)
    assert seen == list(range(1, 9))


@pytest.mark.parametrize("bad", [False, True])
def test_a_synchronous_request_applies_everything_or_nothing(ledger, process_with, bad):
    def process_item(self, item):
        ledger.write(item["n"])
        if bad and item["n"] == 3:
            raise edl.Reject("Unlucky.")
        return item["n"] * Decimal("1.5")

    process = process_with({"process_item": process_item}, synchronous=True, record_size=1, commit_items=1)
    request = edl.add_request(process.key, numbers(3))
    assert (request.status, request.response, ledger.numbers()) == (
        ("ERROR", "Item 3: Unlucky. Nothing was applied.", [])
        if bad
        else ("SUCCESS", "[1.5,3.0,4.5]", [1, 2, 3])
    )
    assert counts(request) == {"read": 3, "rejected" if bad else "processed": 3}
