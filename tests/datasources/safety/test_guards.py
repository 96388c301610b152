import json

import pytest

import edl
from edl.engine.steering import release_request
from tests.loading import column, counts, finish, make_dataset, make_process, priced, records, run


def catalogue(size, price=10):
    return priced(**{f"s{number}": price for number in range(size)})


def guards(request):
    return [hold["guard"] for hold in request.report.get("holds", ())]


@pytest.mark.parametrize(("kept", "fired"), [(8, []), (7, ["removals"]), (0, ["empty"])])
def test_a_full_feed_that_would_remove_too_much_is_held_until_released(dataset, feed, kept, fired):
    process = feed(full_feed=True)
    run(process, catalogue(10))
    request = run(process, catalogue(kept))
    assert guards(request) == fired
    if fired:
        assert (request.status, len(records(dataset))) == ("ERROR", 10)
        assert 'It lacks "s9".' in request.report["holds"][0]["evidence"]
        assert finish(edl.reprocess_request(request)).held
        request = finish(release_request(request, "admin"))
    assert (request.status, request.removed, len(records(dataset))) == ("SUCCESS", 10 - kept, kept)


def test_a_feed_of_mostly_bad_items_is_held_whole(dataset):
    request = run(dataset, catalogue(99, "bad") + "good,1\n")
    assert (guards(request), counts(request)) == (["rejects"], {"read": 100, "pending": 100})
    assert request.report["holds"][0]["evidence"][0] == 'Row 2, price: "bad" is not a number.'
    assert counts(run(dataset, catalogue(98, "bad") + "good,1\n")) == {
        "read": 99,
        "created": 1,
        "rejected": 98,
    }


def test_a_sources_renamed_header_is_held_but_a_new_column_is_not(dataset):
    run(dataset, "sku,price\na,1\n", origin="source:1")
    assert guards(run(dataset, "sku,cost\na,2\n", origin="source:1")) == ["renamed"]
    assert guards(run(dataset, "sku,PRICE,colour\na,2,red\n", origin="source:1")) == []
    assert guards(run(dataset, "sku,cost\na,2\n", origin="source:2")) == []


def test_guards_that_a_setting_turns_on(dataset, feed):
    run(dataset, priced(a=10, b=10))
    watching = feed("watching", watch_field="price", max_moved_percent=40)
    assert guards(run(watching, priced(a=14, b=10, new=999))) == []
    assert run(watching, priced(a=1400, b=10)).report["holds"][0]["evidence"] == ['"a": from 14 to 1400.']
    strict = feed("strict", hold_changed_columns=True)
    run(strict, priced(a=14))
    assert guards(run(strict, "sku,price,more\na,1,x\n")) == ["columns"]
    assert guards(run(feed(needs_approval=True), priced(a=1))) == ["approval"]
    assert column(dataset)["a"] == 14


@pytest.mark.parametrize("format", ["json", "commercetools"])
def test_one_page_of_several_is_not_taken_for_a_full_feed(sqlite, format):
    make_dataset(key_fields=["id"], id="text")
    process = make_process("load-dataset", options={"dataset": "products", "full_feed": True}, format=format)

    def page(size, total):
        results = [{"id": f"p{n}", "productType": {"id": "t"}, "masterVariant": {}} for n in range(size)]
        return run(process, json.dumps({"limit": 9, "results": results, "total": total}), name="a.json")

    assert page(10, 10).created == 10
    assert "holds 9 of 10 items" in page(9, 10).response
    assert page(9, 9).removed == 1
