import datetime as dt
from decimal import Decimal

import pytest

from connectors.pipes.base import Pipe
from edl.data.batches import Batch
from edl.errors import Reject
from tests.connecting import pipe, tried
from tests.loading import make_dataset, registered, run

pytestmark = pytest.mark.usefixtures("sqlite")


def test_map_renames_sets_translates_nests_and_drops():
    items = [{"a": "1", "b": "2", "colour": "rot", "junk": 1, "price": {"net": Decimal("1.10")}}, {"a": None}]
    mapping = pipe(
        "Map",
        rename={"a": "b", "b": "a", "price.net": "net"},
        constants={"shop": 7},
        values={"colour": {"rot": "red"}},
        nest={"colour": "look.main.colour", "shop": "price.shop"},
        drop=["junk"],
    )
    assert tried(items, mapping) == (
        [
            {
                "a": "2",
                "b": "1",
                "net": Decimal("1.10"),
                "look": {"main": {"colour": "red"}},
                "price": {"net": Decimal("1.10"), "shop": 7},
            },
            {"b": None, "price": {"shop": 7}},
        ],
        [],
    )
    strict = pipe("Map", values={"c": {"x": 1}}, unlisted="reject", only=["c"])
    assert tried([{"c": "x", "d": 1}, {"c": "y"}, {"c": None}], strict) == (
        [{"c": 1}, {"c": None}],
        ['Item 2, c: "y" is not in the value table. (pipe "Map")'],
    )


def test_declared_fields_are_typed_before_any_pipe():
    items = [{"price": "59,99", "from": "31.12.2026"}, {"price": "1.234"}, {"price": "?"}]
    assert tried(items, pipe("NRTLink"), fields={"price": "decimal", "from": "date"}) == (
        [{"price": Decimal("59.99"), "from": dt.date(2026, 12, 31)}, {"price": Decimal(1234)}],
        ['Item 3, price: "?" is not a number.'],
    )


def test_validate_names_the_rule_that_an_item_breaks():
    rules = pipe(
        "Validate",
        required=["sku"],
        minimum={"n": 0},
        maximum={"n": 9.5},
        pattern={"sku": "[a-z]+"},
        allowed={"size": ["S", 42]},
        gtin=["ean"],
        rules={"The list price is too low.": "list >= n"},
    )
    good = {"sku": "a", "n": "9,5", "size": 42, "ean": "4006381333931", "list": "10"}
    faults = [
        {"sku": " "},
        {"n": "-1"},
        {"n": "9,51"},
        {"sku": "a1"},
        {"size": "M"},
        {"ean": "4006381333932"},
        {"ean": "123"},
        {"list": "9"},
    ]
    passed, messages = tried(
        [good, {"sku": "b", "ean": "96385074", "size": None}, *(good | fault for fault in faults)], rules
    )
    assert len(passed) == 2
    assert [message.removesuffix(' (pipe "Validate")') for message in messages] == [
        "Item 3, sku: It needs a value.",
        'Item 4, n: "-1" is less than 0.',
        'Item 5, n: "9,51" is more than 9.5.',
        'Item 6, sku: "a1" does not match [a-z]+.',
        'Item 7, size: "M" is not one of "S", "42".',
        'Item 8, ean: "4006381333932" has the wrong check digit.',
        'Item 9, ean: "123" is not a GTIN of 8, 12, 13 or 14 digits.',
        "Item 10: The list price is too low.",
    ]


def test_lookup_adds_typed_fields_and_minds_what_is_missing():
    run(make_dataset("brands", ["id"], id="integer", rate="decimal"), "id,name,rate\n1,Acme,0.10\n2,Bolt,\n")
    items = [{"b": "02"}, {"b": "1"}, {"b": "3"}, {}]
    found = [
        {"b": "02", "b_name": "Bolt", "b_rate": None},
        {"b": "1", "b_name": "Acme", "b_rate": Decimal("0.10")},
    ]
    lookup = {"dataset": "brands", "by": ["b"], "fields": ["name", "rate"], "prefix": "b_"}
    assert tried(items, pipe("Lookup", **lookup)) == (
        [*found, {}],
        ['Item 3, b: "3" is not in the dataset "brands". (pipe "Lookup")'],
    )
    assert tried(items, pipe("Lookup", **lookup, missing="keep")) == ([*found, {"b": "3"}, {}], [])
    assert tried(items[2:], pipe("Lookup", **lookup, missing="skip")) == ([{}], [])


def test_an_item_is_rejected_whole_when_one_of_its_children_fails():
    items = [
        {"sku": "a", "tiers": [{"n": 1}, {"n": -1}]},
        {"sku": "b", "tiers": [{"n": 2}, {}]},
        {"sku": "c", "tiers": []},
    ]
    assert tried(items, pipe("Explode", field="tiers", index="i"), pipe("Validate", minimum={"n": 0})) == (
        [{"sku": "b", "n": 2, "i": 1}, {"sku": "b", "i": 2}],
        ['Item 1, n: "-1" is less than 0. (pipe "Validate")'],
    )
    assert tried([{"size": "S| M"}], pipe("Explode", field="size", separator="|"))[0] == [
        {"size": "S"},
        {"size": "M"},
    ]
    assert "differ in this field" in tried([{"id": 1, "v": [{"id": 2}]}], pipe("Explode", field="v"))[1][0]


def test_pipes_written_in_python_reject_only_the_bad_item():
    class ByItem(Pipe):
        def process_item(self, item):
            if item["n"] == 1:
                raise Reject("No ones.")
            return None if item["n"] == 2 else [item, {"half": 8 // item["n"]}]

    class ByBatch(Pipe):
        def process_batch(self, batch, step):
            [1 / item.get("half", 1) for item in batch.items()]
            return batch

    with registered("ByItem", ByItem), registered("ByBatch", ByBatch):
        items, messages = tried([{"n": n} for n in (1, 2, 4, 9)], pipe("ByItem"), pipe("ByBatch"))
    assert items == [{"n": 4}, {"half": 2}]
    assert messages == [
        'Item 1: No ones. (pipe "ByItem")',
        'Item 4: ZeroDivisionError: division by zero (pipe "ByBatch")',
    ]


def test_a_deletion_is_not_held_back_by_the_fields_that_it_lacks():
    batch = Batch.of_items([{"sku": "a"}, {"sku": "b"}, {"sku": "c", "n": 0}], deletes=[True, False, True])
    pipes = (
        pipe("Filter", condition="n > 0"),
        pipe("Validate", required=["n"]),
        pipe("Split", branches={"big": "n > 9"}),
    )
    [item], messages = tried(batch, *pipes)
    assert (item, item.delete, messages) == ({"sku": "a"}, True, [])
