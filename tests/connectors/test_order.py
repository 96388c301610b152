"""Guarantee 4: the result is that of applying the items one by one, in the order of their arrival."""

import json
import random

import pytest

from connectors.lifecycle import disable_connector, enable_connector, run_connector, upgrade_connector
from datasources.datasets.loading import process_of
from edl.engine.inline import work_on
from edl.engine.steering import reprocess_request
from edl.engine.submission import submit
from edl.engine.summaries import waiting_for
from edl.inputs.forgetting import forget_items
from tests.connecting import make_connector, pipe
from tests.loading import counts, make_dataset, records, run

LOAD = pipe("LoadDataset", dataset="products")
RENAMED = pipe("Map", rename={"id": "sku", "qty": "stock"})
MADE = pipe("Map", expressions={"sku": "lower(id)"}, rename={"qty": "stock"}, drop=["id"])
STRICT = pipe("Validate", pattern={"name": "[a-z]+"})


def retry(request):
    return work_on(reprocess_request(request), timeout=60)


def rows(dataset):
    return [tuple(record.values()) for record in records(dataset)]


@pytest.fixture
def products(db):
    return make_dataset(sku="text", name="text", stock="integer")


@pytest.mark.parametrize("mapping", [RENAMED, MADE], ids=["key in the input", "made key"])
def test_a_retry_leaves_what_newer_items_have_changed(database, products, mapping):
    run(products, "sku,name,stock\na,first,0\nb,first,0\nc,first,0\n")
    connector = make_connector(mapping, STRICT, LOAD)
    old = run(connector.process, "id,name,qty\na,A1,1\nb,B1,1\nc,C1,1\nd,D1,1\ne,E1,1\ne,own,2\n")
    run(products, "sku,stock\na,5\nd,5\n")
    run(connector.process, "id,name\nb,newer\n")
    upgrade_connector(connector, {"pipes": [mapping, LOAD]})
    assert counts(retry(old)) == {"read": 6, "created": 1, "updated": 4, "skipped": 1}
    assert rows(products) == [
        ("a", "A1", 5),
        ("b", "newer", 1),
        ("c", "C1", 1),
        ("d", "D1", 5),
        ("e", "own", 2),
    ]


@pytest.mark.parametrize("mapping", [RENAMED, MADE], ids=["key in the input", "made key"])
def test_a_value_that_a_newer_item_supplied_unchanged_stands_too(sqlite, products, mapping):
    run(products, "sku,name,stock\na,first,0\nb,first,0\nc,first,0\n")
    connector = make_connector(mapping, pipe("Filter", condition="stock >= 0"), STRICT, LOAD)
    old = run(connector.process, "id,name,qty\na,A1,1\nb,B1,1\nc,C1,1\nc,first,0\n")
    run(products, "sku,stock\na,0\n")
    run(connector.process, "id,qty\nb,0\n")
    upgrade_connector(connector, {"pipes": [mapping, pipe("Filter", condition="stock >= 0"), LOAD]})
    retry(old)
    assert rows(products) == [("a", "A1", 0), ("b", "B1", 0), ("c", "first", 0)]


def test_a_connector_s_items_supersede_those_of_an_older_direct_load(sqlite, products):
    old = run(products, "sku,name,stock\na,old,many\n")
    run(make_connector(MADE, LOAD).process, "id,qty\nA,3\n")
    retry(old)
    assert rows(products) == [("a", "old", 3)]


@pytest.mark.parametrize("mapping", [RENAMED, MADE], ids=["key in the input", "made key"])
def test_what_waited_while_disabled_does_not_overwrite_a_later_load(sqlite, products, mapping):
    connector = disable_connector(make_connector(mapping, LOAD))
    kept = [
        work_on(run_connector(connector, [{"id": "a", "name": name, "qty": 1}])) for name in ("one", "two")
    ]
    assert "disabled" in waiting_for(kept[0])
    run(products, "sku,stock\na,9\n")
    enable_connector(connector)
    work_on(kept[1], timeout=60)
    assert rows(products) == [("a", "two", 9)]


@pytest.mark.parametrize("mapping", [RENAMED, MADE], ids=["key in the input", "made key"])
def test_several_workers_leave_each_key_s_last_accepted_item(postgresql, products, mapping):
    chance, expected, lines = random.Random(1), {}, ["id,name,qty"]
    for number in range(120):
        key, name = f"k{chance.randrange(70):02}", chance.choice(["ok", "ok", "fine", "BAD"])
        lines.append(f"{key},{name},{number}")
        expected |= {} if name == "BAD" else {key: (key, name, number)}
    request = run(make_connector(mapping, STRICT, LOAD, sizes=(15, 8)).process, "\n".join(lines), threads=3)
    assert rows(products) == sorted(expected.values())
    assert (request.created, request.pending) == (len(expected), 0)


def test_a_lookup_waits_for_an_earlier_load_of_its_dataset(sqlite, products):
    connector = make_connector(pipe("Lookup", dataset="products", fields=["name"]))
    earlier = submit(process_of(products), [{"sku": "a", "name": "A"}])
    request = run_connector(connector, [{"sku": "a"}])
    assert f"{earlier}, which came first" in waiting_for(request)
    assert counts(work_on(request, timeout=60)) == {"read": 1, "processed": 1}


def test_a_later_load_waits_for_a_run_that_looks_in_its_dataset(database, products):
    run(products, "sku,name\na,old\n")
    copy = make_dataset("copy")
    lookup = pipe("Lookup", dataset="products", fields=["name"])
    looking = run_connector(make_connector(lookup, pipe("LoadDataset", dataset="copy")), [{"sku": "a"}])
    run(products, "sku,name\na,new\n")
    work_on(looking, timeout=60)
    assert (rows(copy), rows(products)) == ([("a", "old")], [("a", "new", None)])


def test_a_retry_sends_nothing_that_a_newer_item_has_supplied(sqlite, products, receiver):
    send = [pipe("Map", rename={"stock": "amount"}), pipe("Send", type="wsrest", path=receiver.url)]
    connector = make_connector(RENAMED, STRICT, LOAD, *send)
    old = run(connector.process, "id,name,qty\na,A1,1\nb,B1,1\n")
    run(connector.process, "id,qty\na,9\n")
    upgrade_connector(connector, {"pipes": [RENAMED, LOAD, *send]})
    retry(old)
    assert json.loads(receiver.calls[-1].body) == [
        {"sku": "a", "name": "A1"},
        {"sku": "b", "name": "B1", "amount": "1"},
    ]


def test_a_retry_with_a_made_key_is_refused_once_the_newer_lines_are_gone(sqlite, products):
    connector = make_connector(MADE, STRICT, LOAD)
    old = run(connector.process, "id,name,qty\na,A1,1\n")
    assert forget_items(run(products, "sku,stock\na,0\n"))
    upgrade_connector(connector, {"pipes": [MADE, LOAD]})
    assert "Lines are no longer stored" in retry(old).error
    assert rows(products) == [("a", None, 0)]


def test_an_exploded_item_s_children_yield_one_by_one(sqlite, products):
    run(products, "sku,stock\na,0\nb,0\n")
    explode = pipe("Explode", field="variants")
    connector = make_connector(STRICT, explode, LOAD, sizes=(1, 1))
    items = [{"name": "X", "variants": [{"sku": sku, "stock": 1} for sku in skus]} for skus in ("ab", "c")]
    old = run(connector.process, items)
    run(products, "sku,stock\na,0\n")
    upgrade_connector(connector, {"pipes": [explode, LOAD]})
    retry(old)
    assert rows(products) == [("a", "X", 0), ("b", "X", 1), ("c", "X", 1)]
