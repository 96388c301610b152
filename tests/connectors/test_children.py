"""Parents and children: Group, Explode into a dataset, and replacing."""

import pytest

from connectors.lifecycle import upgrade_connector
from connectors.operations.results import Result
from edl.engine.inline import work_on
from edl.engine.steering import reprocess_request
from tests.connecting import make_connector, pipe
from tests.loading import counts, errors, make_dataset, records, run

REPLACE = pipe("LoadDataset", dataset="tiers", replace_children_of=["sku"])
EXPLODE = pipe("Explode", field="tiers")


@pytest.fixture
def tiers(db):
    dataset = make_dataset("tiers", ["sku", "from"], sku="text", price="integer", **{"from": "integer"})
    run(dataset, "sku,from,price\na,1,9\na,10,8\na,100,7\nb,1,9\nb,10,8\nc,1,9\n")
    return dataset


def held(dataset):
    return " ".join(f"{record['sku']}{record['from']}" for record in records(dataset))


def product(sku, *bounds, price=9):
    return {"sku": sku, "tiers": [{"from": bound, "price": price} for bound in bounds]}


def test_a_withdrawn_tier_goes_when_the_rows_span_lines(database, tiers):
    connector = make_connector(REPLACE, sizes=(2, 1))
    request = run(connector.process, "sku,from,price\na,1,9\nb,1,9\nb,5,bad\na,100,6\n", threads=2)
    assert (held(tiers), request.removed) == ("a1 a100 b1 b10 c1", 1)
    upgrade_connector(connector, {"pipes": [pipe("Map", values={"price": {"bad": 1}}), REPLACE]})
    work_on(reprocess_request(request))
    assert held(tiers) == "a1 a100 b1 b5 c1"


def test_an_item_s_list_replaces_its_children_and_an_absent_list_leaves_them(database, tiers):
    items = [product("a", 1, 2), product("b"), {"sku": "c"}, product("a", 10, 20), product("d", 1, "x")]
    request = run(make_connector(EXPLODE, REPLACE, sizes=(2, 2)).process, items)
    assert held(tiers) == "a10 a20 c1"
    assert counts(request) == {"read": 5, "created": 2, "unchanged": 1, "skipped": 1, "rejected": 1}


def test_a_retry_does_not_bring_back_children_that_a_newer_item_withdrew(sqlite, tiers):
    connector = make_connector(EXPLODE, pipe("Validate", minimum={"price": 1}), REPLACE)
    old = run(connector.process, [product("a", 1, 5, price=0), product("b", 5, price=0)])
    run(connector.process, [product("a", 1)])
    upgrade_connector(connector, {"pipes": [EXPLODE, REPLACE]})
    work_on(reprocess_request(old))
    assert held(tiers) == "a1 b5 c1"


def test_children_are_found_by_a_parent_that_is_no_part_of_their_key(sqlite):
    variants = make_dataset("variants", ["ean"], ean="text", sku="text")
    connector = make_connector(pipe("LoadDataset", dataset="variants", replace_children_of=["sku"]))
    run(connector.process, "ean,sku\n1,a\n2,a\n3,a\n4,b\n")
    run(connector.process, "ean,sku\n1,a\n2,c\n")
    assert [(record["ean"], record["sku"]) for record in records(variants)] == [
        ("1", "a"),
        ("2", "c"),
        ("4", "b"),
    ]


def test_an_item_whose_child_is_rejected_reaches_neither_dataset(sqlite, tiers):
    products = make_dataset()
    connector = make_connector(
        pipe("Split", branches={"heads": "true", "prices": "true"}),
        pipe("Map", branch="heads", drop=["tiers"]),
        pipe("LoadDataset", branch="heads", dataset="products"),
        EXPLODE | {"branch": "prices"},
        REPLACE | {"branch": "prices"},
    )
    request = run(
        connector.process, [product("a", 1) | {"name": "one"}, product("a", 1, "x") | {"name": "two"}]
    )
    assert records(products) == [{"sku": "a", "name": "one"}]
    assert errors(request) == ['Item 2, from: "x" is not a number. (pipe "LoadDataset 2")']
    assert held(tiers) == "a1 b1 b10 c1"
    assert [batch.positions.to_list() for batch in Result(request, "prices").batches()] == [[1]]


def test_rows_that_share_a_key_are_one_item_wherever_they_stand(database):
    products = make_dataset(key_fields=["handle"])
    group = [
        pipe("Group", by=["handle"], shared=["Title"], into="variants"),
        pipe("LoadDataset", dataset="products"),
    ]
    connector = make_connector(
        pipe("Validate", minimum={"Price": 1}), *group, sizes=(2, 1), fields={"Price": "decimal"}
    )
    feed = "Handle;Title;Price\nhat;Hat;1,50\nhat;;2\ncap;Cap;3\nhat;;1.234\n;Lost;5\ncap;;0\nhat;;\n"
    request = run(connector.process, feed, threads=2)
    assert counts(request) == {"read": 7, "created": 1, "skipped": 4, "rejected": 2}
    upgrade_connector(connector, {"pipes": group, "fields": {"Price": "decimal"}})
    work_on(reprocess_request(request))
    assert [(r["Title"], [str(v["Price"]) for v in r["variants"]]) for r in records(products)] == [
        ("Cap", ["3", "0"]),
        ("Hat", ["1.50", "2", "1234"]),
    ]
    assert errors(request) == ['Row 6, Handle: The key to group by is missing. (pipe "Group")']
    assert counts(request) == {"read": 7, "created": 2, "skipped": 4, "rejected": 1}
    again = work_on(reprocess_request(request, only_errors=False))
    assert counts(again) == {"read": 7, "unchanged": 2, "skipped": 4, "rejected": 1}


def test_the_guard_on_rejects_counts_groups_and_not_their_rows(sqlite):
    make_dataset(price="integer")
    connector = make_connector(
        pipe("Group", by=["sku"], shared=["price"], into="variants"), pipe("LoadDataset", dataset="products")
    )
    rows = "".join(f"{sku},{price},{n}\n" for sku, price in ("a1", "bx", "cx") for n in range(40))
    request = run(connector.process, f"sku,price,n\n{rows}")
    assert counts(request) == {"read": 120, "created": 1, "rejected": 2, "skipped": 117}
