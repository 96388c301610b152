"""An output's receiver ends equal to the dataset, and is never sent an older value after a newer one."""

from decimal import Decimal
from unittest import mock

import pytest

import edl
from datasources.datasets.loading import process_of
from datasources.safety.editing import edit_record
from datasources.safety.undoing import undo
from edl.data.cells import from_json
from edl.engine.inline import work_on
from edl.engine.steering import reprocess_request
from edl.engine.submission import submit
from edl.engine.worker import perform
from edl.models import OutputContent, Request
from edl.outputs.wsrest import RestOutput
from edl.processor import Processor
from tests.connecting import make_connector, pipe, settle
from tests.loading import column, finish, make_dataset, make_process, priced, registered, run
from tests.servers.receiver import Answer
from tests.waiting import until


class Shop:
    """Merges the items that it accepts into its records."""

    def __init__(self, receiver):
        self.receiver, self.records, self.items, self.status = receiver, {}, [], 200
        receiver.default = self.answer

    def answer(self, call):
        for item in from_json(call.body) if self.status == 200 else ():
            self.items.append(item)
            if item.get("_delete"):
                self.records.pop(item["sku"], None)
            else:
                self.records.setdefault(item["sku"], {}).update(item)
        return Answer(self.status)

    def behind(self, process):
        options = RestOutput.Options.check({"path": self.receiver.url})
        process.configurations.get().outputs.create(type="wsrest", options=options)
        process.has_output = True
        process.save()
        return process

    def refusing(self, process, data):
        self.status = 400
        request = run(process, data)
        self.status = 200
        assert "An output failed" in request.response
        return request

    @property
    def prices(self):
        return {sku: Decimal(record["price"]) for sku, record in self.records.items()}

    def prices_sent(self, sku):
        return [Decimal(item["price"]) for item in self.items if item["sku"] == sku and "price" in item]


@pytest.fixture
def shop(receiver):
    return Shop(receiver)


@pytest.fixture
def products(db):
    return make_dataset(sku="text", price="decimal", name="text", cost="decimal", active="boolean")


@pytest.fixture(params=["load", "connector"])
def loading(request, products, shop):
    """Makes a Process that loads the products with these options, and sends to the shop."""

    def make(key="feed", **options):
        options["dataset"] = "products"
        if request.param == "connector":
            return shop.behind(make_connector(pipe("LoadDataset", **options), key=key).process)
        return shop.behind(make_process("load-dataset", key, options=options))

    return make


def many(**prices):
    """A feed that is too large for the guard to mind a removal."""
    return priced(**{f"S{number}": 1 for number in range(12)}, **prices)


def test_a_resent_output_has_the_newer_values_and_a_new_key(database, loading, products, shop):
    process = loading()
    old = shop.refusing(process, "sku,price,name\nA,5.50,Anvil\nB,1,Bolt\n")
    run(process, priced(A="9.99"))
    assert finish(reprocess_request(old)).status == "SUCCESS"
    assert shop.prices == column(products) == {"A": Decimal("9.99"), "B": 1}
    assert (shop.prices_sent("A"), shop.records["A"]["name"]) == ([Decimal("9.99")] * 2, "Anvil")
    assert len({call.headers["Idempotency-Key"] for call in shop.receiver.calls}) == 3


def test_a_resent_output_that_nothing_has_changed_keeps_its_content_and_key(loading, shop):
    process = loading()
    old = shop.refusing(process, priced(A="5.50"))
    run(process, priced(B=1))
    finish(reprocess_request(old))
    first, _, again = shop.receiver.calls
    assert (again.body, again.headers["Idempotency-Key"]) == (first.body, first.headers["Idempotency-Key"])


def test_a_late_automatic_retry_follows_no_newer_value_from_another_process(loading, shop, monkeypatch):
    monkeypatch.setattr("edl.http.calls.FIRST_WAIT", 0.001)
    slow, quick = loading("slow"), loading("quick")
    shop.status, first = 503, submit(slow, [{"sku": "A", "price": 5}])
    until(lambda: work_on(first, timeout=0.1).outputs.filter(pauses__gt=0).exists())
    OutputContent.objects.update(due_at="2999-01-01T00:00Z")
    shop.status = 200
    run(quick, [{"sku": "A", "price": 6}])
    for price in (7, 8):
        waiting = submit(slow, [{"sku": "A", "price": price}])
        until(lambda: work_on(waiting, timeout=0.1).stage == "DELIVER")  # noqa: B023
    OutputContent.objects.update(due_at=None)
    settle()
    assert shop.prices_sent("A") == [6, 8, 8, 8]


def test_contents_that_only_waited_are_sent_as_they_were(loading, shop):
    process = loading()
    for price in (1, 2):
        request = submit(process, [{"sku": "A", "price": price}])
        perform("request", request.pk, through=1)
    assert not shop.items
    settle()
    assert shop.prices_sent("A") == [1, 2]


def test_reprocessing_an_old_request_sends_no_old_value(loading, products, shop):
    process = loading()
    old = run(process, "sku,price,name\nA,5.50,Anvil\n")
    run(process, priced(A="9.99"))
    assert finish(reprocess_request(old, only_errors=False)).status == "SUCCESS"
    assert shop.prices == column(products) == {"A": Decimal("9.99")}


def test_a_full_feeds_removals_are_sent_and_no_resend_undoes_them(database, loading, products, shop):
    process = loading(full_feed=True)
    run(process, many(A=1, B=1))
    old = shop.refusing(process, many(A=2, B=2))
    removing = shop.refusing(process, many(B=3))
    assert (removing.removed, removing.outputs.count()) == (1, 2)
    finish(reprocess_request(removing))
    assert shop.items[-1] == {"sku": "A", "_delete": True}
    finish(reprocess_request(old))
    assert shop.prices == column(products)


def test_a_resent_removal_does_not_delete_a_record_that_is_back(loading, products, shop):
    process = loading(full_feed=True)
    run(process, many(A=1))
    removing = shop.refusing(process, many())
    run(process, many(A=2))
    finish(reprocess_request(removing))
    assert shop.prices == column(products)


def test_a_full_feeds_marks_are_sent(loading, shop):
    process = loading(full_feed=True, mark_field="active", mark_value="false")
    run(process, many(A=1))
    run(process, many())
    assert shop.items[-1] == {"sku": "A", "price": 1, "active": False}
    run(process, many(A=1))
    assert shop.records["A"]["active"] is True


def test_an_item_that_deletes_is_sent_as_a_deletion(loading, shop):
    process = loading()
    run(process, priced(A=1, B=1))
    run(process, [{"sku": "A", "_delete": True}])
    assert shop.prices == {"B": 1}


def test_replaced_children_are_sent_as_deletions(db, shop):
    make_dataset("lines", ("order", "sku"), order="text", sku="text", price="decimal")
    load = pipe("LoadDataset", dataset="lines", replace_children_of=["order"])
    process = shop.behind(make_connector(load).process)
    run(process, "order,sku,price\n1,A,1\n1,B,1\n")
    assert run(process, "order,sku,price\n1,A,2\n").removed == 1
    assert (shop.items[-1], shop.prices) == ({"order": "1", "sku": "B", "_delete": True}, {"A": 2})


def test_an_undo_and_its_undo_are_sent(database, loading, products, shop):
    process = loading(full_feed=True)
    run(process, many(A=1, B=1))
    wrong = run(process, many(A=2, C=2))
    (undone,) = map(finish, undo(wrong))
    assert shop.prices == column(products)
    assert (shop.prices["A"], shop.prices["B"], shop.prices.get("C")) == (1, 1, None)
    finish(*undo(undone))
    assert shop.prices == column(products)
    assert shop.prices["C"] == 2


def test_an_edit_is_sent_and_its_lock_holds_at_the_receiver_too(loading, products, shop):
    process = loading()
    run(process, priced(A=1))
    edit_record(products, "A", {"price": 2, "cost": 1}, lock=["price"])
    settle()
    assert shop.items[-1] == {"sku": "A", "price": 2}
    run(process, priced(A=3))
    assert shop.prices == column(products) == {"A": 2}


def test_an_edit_sends_no_field_or_record_that_the_output_has_never_sent(loading, products, shop):
    run(loading(), priced(A=1))
    run(process_of(products), priced(B=1))
    edit_record(products, "A", {"cost": 1})
    settle()
    edit_record(products, "B", {"price": 2})
    settle()
    assert len(shop.items) == 1


def test_an_edit_stands_though_its_output_fails(loading, products, shop):
    run(loading(), priced(A=1))
    shop.status = 400
    assert edit_record(products, "A", {"price": 2}).status == "SUCCESS"
    settle()
    shop.status = 200
    assert finish(reprocess_request(Request.objects.get(status="ERROR"))).status == "SUCCESS"
    assert shop.prices == {"A": 2}


def test_an_empty_cell_that_keeps_its_value_does_not_clear_it_at_the_receiver(loading, shop):
    process = loading(empty_keeps_value=True)
    run(process, priced(A=1))
    run(process, "sku,price,name\nA,,Anvil\n")
    assert shop.prices == {"A": 1}


def test_an_output_of_reshaped_items_says_that_it_was_not_told_of_an_edit(products, shop):
    doubled = pipe("Map", expressions={"price": "price * 2"})
    run(shop.behind(make_connector(pipe("LoadDataset", dataset="products"), doubled).process), priced(A=1))
    edit_record(products, "A", {"price": 5})
    settle()
    assert "their receiver was not told of this change" in Request.objects.get(status="ERROR").response
    assert shop.prices == {"A": 2}


@pytest.fixture(params=[False, True], ids=["items", "results"])
def keyed(request, db, shop):
    """A Process with a key and no dataset, and whether its processor returns results."""

    class Keyed(Processor):
        key = ("sku",)

        def process_item(self, item):
            return dict(item) if request.param else edl.Fate.UPDATED

    with registered("keyed", Keyed):
        yield shop.behind(make_process("keyed")), request.param


def test_without_a_dataset_superseded_items_are_left_out(keyed, shop):
    process, _ = keyed
    wholly, partly = (shop.refusing(process, feed) for feed in (priced(A=4), priced(A=5, B=1)))
    run(process, priced(A=9))
    assert [finish(reprocess_request(old)).status for old in (wholly, partly)] == ["SUCCESS"] * 2
    assert (shop.prices_sent("A"), shop.prices) == ([9], {"A": 9, "B": 1})
    assert wholly.outputs.get().status == "VOIDED"


def test_without_a_dataset_a_superseded_field_is_left_out_or_the_resend_is_refused(keyed, shop):
    process, has_results = keyed
    old = shop.refusing(process, "sku,price,name\nA,5,Anvil\n")
    run(process, priced(A=9))
    again = finish(reprocess_request(old))
    assert shop.prices_sent("A") == [9]
    if has_results:
        assert "could overwrite newer values" in again.response
    else:
        assert shop.records["A"]["name"] == "Anvil"


def test_an_edit_of_a_new_field_is_not_lost_to_content_that_was_still_waiting(loading, products, shop):
    run(process := loading(), priced(A=1))
    waiting = submit(process, [{"sku": "A", "name": "Wrong"}], wake=False)
    with mock.patch("edl.engine.readiness.ready_outputs", OutputContent.objects.none):
        until(lambda: work_on(waiting, timeout=0.2).stage == "DELIVER")
        edit_record(products, "A", {"name": "Right"})
    finish(waiting)
    assert shop.records["A"]["name"] == "Right"
