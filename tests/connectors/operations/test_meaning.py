"""A receiver reads a result as the first connector would have, and ends equal to it."""

import datetime as dt
from decimal import Decimal

import pytest

from connectors import lifecycle
from datasources.datasets.loading import process_of
from edl.engine.steering import reprocess_request
from tests.connecting import make_connector, pipe, settle
from tests.connectors.operations.test_source import prices, reader
from tests.loading import errors, make_dataset, priced, records, run
from tests.sources import loads, run_import

NOT_C = pipe("Filter", condition="sku <> 'C'")


@pytest.fixture
def copy(sqlite):
    return make_dataset("copy", price="decimal")


def full_feed(**options):
    return make_connector(pipe("LoadDataset", dataset="copy", full_feed=True, **options), key="next").process


@pytest.mark.parametrize("way", ["a load", "a connector", "a chain"])
@pytest.mark.parametrize(
    ("feed", "price"),
    [("sku;cost\nA;1.250\nC;9.99\n", Decimal("1.25")), ('sku,cost\nA,1.250\nC,"9,99"\n', 1250)],
)
def test_rows_that_the_first_connector_dropped_still_decide(copy, feed, price, way):
    first = make_connector(NOT_C, pipe("Map", rename={"cost": "price"}), pipe("Keep"))
    last = pipe("Keep") if way == "a chain" else pipe("LoadDataset", dataset="copy")
    receiver = process_of(copy) if way == "a load" else make_connector(last, key="next").process
    reader(receiver, result="result", automatic=True)
    if way == "a chain":
        reader(process_of(copy), "last", connector="next", result="result", automatic=True)
    run(first.process, feed)
    settle()
    assert prices(copy) == {"A": price}


def test_a_list_that_only_the_receiver_explodes_is_read_as_the_whole_input_spelt_it(copy):
    first = make_connector(NOT_C, pipe("Keep"))
    receiver = make_connector(pipe("Explode", field="tiers"), pipe("LoadDataset", dataset="copy"), key="next")
    reader(receiver.process, result="result", automatic=True)
    run(first.process, [{"sku": s, "tiers": [{"price": p}]} for s, p in (("A", "1.250"), ("C", "9,99"))])
    settle()
    assert prices(copy) == {"A": 1250}


def test_a_field_that_gets_its_type_only_after_the_import_is_not_guessed(copy):
    first, load = make_connector(NOT_C, pipe("Keep")), pipe("LoadDataset", dataset="copy")
    receiver = make_connector(pipe("Validate", required=["name"]), load, key="next")
    source = reader(receiver.process, result="result", automatic=True)
    run(first.process, 'sku,cost\nA,1.250\nC,"9,99"\n')
    settle()
    lifecycle.upgrade_connector(receiver, {"pipes": [pipe("Map", rename={"cost": "price"}), load]})
    reprocess_request(request := loads(source)[0])
    settle()
    assert "could have a decimal mark" in errors(request)[0]
    run_import(source, force=True)
    assert prices(copy) == {"A": 1250}


def test_dates_decimals_and_spelt_out_json_keep_their_kinds(sqlite):
    target = make_dataset("copy", tags="json")
    first = make_connector(pipe("Keep"), fields={"since": "date", "price": "decimal"})
    reader(process_of(target), result="result", automatic=True)
    run(first.process, "sku,since,price,tags\nA,13.04.2026,5,[1]\n")
    settle()
    assert records(target) == [{"sku": "A", "since": dt.date(2026, 4, 13), "price": 5, "tags": [1]}]
    assert target.fields.get(name="price").type == "decimal"


@pytest.mark.parametrize("result", ["result", ""])
def test_a_full_feed_hears_of_an_empty_result_but_not_of_a_dry_run(copy, result):
    first = make_connector(NOT_C, pipe("Keep"))
    source = reader(full_feed(), result=result, automatic=True)
    run(first.process, priced(A=1, B=2))
    run(first.process, priced(D=1), dry_run=True)
    run(first.process, priced(C=1) if result else priced())
    settle()
    assert [(request.read, request.held) for request in loads(source)] == [(2, False), (0, True)]
    assert "This full feed is empty" in loads(source)[1].error
    run_import(source, force=True)
    assert loads(source)[2].read == 0


def test_a_full_feed_removes_what_a_result_lacks_once_its_rejects_are_mended(copy):
    first = make_connector(pipe("Validate", maximum={"price": "5"}), pipe("Keep"))
    reader(full_feed(max_removed_percent=100), result="result", automatic=True)
    run(first.process, priced(A=1, B=2, C=3))
    second = run(first.process, priced(A=1, B=9))
    settle()
    assert prices(copy) == {"A": 1, "B": 2, "C": 3}
    lifecycle.upgrade_connector(first, {"pipes": [pipe("Keep")]})
    reprocess_request(second)
    settle()
    assert prices(copy) == {"A": 1, "B": 9}


def test_the_last_item_wins_over_a_retried_one_where_the_receiver_makes_the_key(copy):
    first = make_connector(pipe("Validate", maximum={"price": "5"}), pipe("Keep"))
    pipes = pipe("Map", expressions={"sku": "upper(sku)"}), pipe("LoadDataset", dataset="copy")
    reader(make_connector(*pipes, key="next").process, result="result", automatic=True)
    request = run(first.process, priced(a=9, A=2, b=8))
    settle()
    lifecycle.upgrade_connector(first, {"pipes": [pipe("Keep")]})
    reprocess_request(request)
    settle()
    assert prices(copy) == {"A": 2, "B": 8}


@pytest.mark.parametrize("into_a_full_feed", [False, True])
def test_what_a_full_feed_removes_reaches_a_result_that_is_kept_after_it(database, into_a_full_feed):
    copy, _ = make_dataset("copy", price="decimal"), make_dataset("first", ["id"])
    load = pipe("LoadDataset", dataset="first", full_feed=True, max_removed_percent=100)
    first = make_connector(load, pipe("Map", rename={"id": "sku"}), pipe("Keep"))
    receiver = full_feed(max_removed_percent=100) if into_a_full_feed else process_of(copy)
    source = reader(receiver, result="result", automatic=True)
    run(first.process, "id,price\nA,1\nB,2\n")
    run(first.process, "id,price\nA,1\n")
    settle()
    assert prices(copy) == {"A": 1}
    assert (loads(source)[1].deleted, loads(source)[1].removed) == ((0, 1) if into_a_full_feed else (1, 0))


def test_replaced_children_go_from_the_receiver_too(sqlite):
    copy, _ = (make_dataset(key, ["sku", "size"]) for key in ("copy", "first"))
    load = pipe("LoadDataset", dataset="first", replace_children_of=["sku"])
    first = make_connector(pipe("Explode", field="size"), load, pipe("Keep"))
    reader(process_of(copy), result="result", automatic=True)
    run(first.process, [{"sku": "A", "size": ["S", "M"]}, {"sku": "B", "size": ["S"]}])
    run(first.process, [{"sku": "A", "size": ["M"]}, {"sku": "B", "size": []}])
    settle()
    assert records(copy) == [{"sku": "A", "size": "M"}]
