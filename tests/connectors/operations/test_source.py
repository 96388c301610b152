from decimal import Decimal

import pytest
from django.core.exceptions import ValidationError

from connectors import lifecycle
from datasources.datasets.loading import process_of
from datasources.models import Source
from datasources.sources.previews import preview_source
from edl.engine.steering import reprocess_request
from edl.errors import Refused
from tests.connecting import make_connector, pipe, settle
from tests.loading import make_dataset, records, run
from tests.sources import loads, run_import


def reader(process, key="next", **options):
    source = Source(organization=process.organization, key=key, type="operation", process=process)
    source.options = {"connector": "feed", **options}
    source.full_clean()
    source.save()
    return source


def prices(dataset):
    return {record["sku"]: record["price"] for record in records(dataset)}


@pytest.fixture
def copy(sqlite):
    return make_dataset("copy", price="decimal")


def test_each_new_result_is_imported_once_and_in_order(database):
    copy = make_dataset("copy", price="decimal")
    feed = make_connector(pipe("Map", expressions={"price": "price * 2"}), pipe("Keep"), sizes=(1, 1))
    source = reader(process_of(copy), result="result", automatic=True)
    run(feed.process, "sku,price\nA,1.50\nB,2\n")
    run(feed.process, "sku,price\nA,4\n")
    settle()
    assert prices(copy) == {"A": 8, "B": 4}
    assert run_import(source).note == "There is no new result."
    assert [request.read for request in loads(source)] == [2, 1]
    run_import(source, force=True)
    assert [request.read for request in loads(source)] == [2, 1, 1]


def test_a_branch_and_the_source_are_read_as_the_first_file_spelt_them(copy):
    feed = make_connector(pipe("Split", branches={"a": "sku = 'A'"}))
    run(feed.process, "sku;price\nOld;1\n")
    run(feed.process, "sku;price\nA;1,234\nB;2,500\n")
    run_import(reader(process_of(copy), result="a"))
    assert prices(copy) == {"A": Decimal("1.234")}
    whole = reader(process_of(copy), "whole")
    assert [item["sku"] for item in preview_source(whole).dicts()] == ["A", "B"]
    run_import(whole)
    assert prices(copy) == {"A": Decimal("1.234"), "B": Decimal("2.5")}


def test_a_deletion_stays_a_deletion(sqlite):
    copy = make_dataset("copy", ["id"])
    run(copy, [{"id": "A"}, {"id": "B"}])
    reader(process_of(copy), connector=make_connector(pipe("Keep")).key, result="result", automatic=True)
    product = '<PRODUCT mode="delete"><SUPPLIER_PID>A</SUPPLIER_PID></PRODUCT>'
    run("feed", f"<BMECAT><T_UPDATE_PRODUCTS>{product}</T_UPDATE_PRODUCTS></BMECAT>", name="a.xml")
    settle()
    assert [record["id"] for record in records(copy)] == ["B"]


@pytest.mark.parametrize("overtaken", [False, True])
@pytest.mark.parametrize("way", ["a load", "a made key", "a second dataset", "a chain"])
def test_a_retry_adds_its_items_but_overwrites_no_newer_ones(copy, way, overtaken):
    feed = make_connector(pipe("Validate", maximum={"price": "5"}), pipe("Keep"))
    make_dataset("other")
    load = pipe("LoadDataset", dataset="copy")
    pipes = {
        "a made key": [pipe("Map", expressions={"sku": "upper(sku)"}), load],
        "a second dataset": [pipe("LoadDataset", dataset="other"), load],
        "a chain": [pipe("Keep")],
    }
    receiver = make_connector(*pipes[way], key="next").process if way in pipes else process_of(copy)
    source = reader(receiver, result="result", automatic=True)
    if way == "a chain":
        reader(process_of(copy), "last", connector="next", result="result", automatic=True)
    first = run(feed.process, "sku,price\nA,1\nB,9\nC,9\n")
    if overtaken:
        run(feed.process, "sku,price\nB,2\n")
    settle()
    assert loads(source)[0].pinned["partial"]
    lifecycle.upgrade_connector(feed, {"pipes": [pipe("Keep")]})
    reprocess_request(first)
    settle()
    assert prices(copy) == {"A": 1, "B": 2 if overtaken else 9, "C": 9}
    assert [request.read for request in loads(source)] == ([1, 1, 2] if overtaken else [1, 2])


def test_late_results_keep_the_order_of_their_runs_among_themselves(copy):
    feed = make_connector(pipe("Validate", maximum={"price": "5"}), pipe("Keep"))
    reader(process_of(copy), result="result", automatic=True)
    runs = [run(feed.process, f"sku,price\nA,1\nB,{price}\n") for price in (7, 8, 9)]
    settle()
    lifecycle.upgrade_connector(feed, {"pipes": [pipe("Keep")]})
    for number, expected in ((1, 8), (0, 8), (2, 9)):
        reprocess_request(runs[number])
        settle()
        assert prices(copy)["B"] == expected


def test_a_cycle_is_refused_whichever_link_closes_it(sqlite):
    a, b, c = (make_connector(pipe("Keep"), key=key).process for key in "abc")
    with pytest.raises(ValidationError, match="cycle: a → a"):
        reader(a, connector="a")
    first = reader(b, "ab", connector="a")
    second = reader(c, "bc", connector="b")
    with pytest.raises(ValidationError, match="cycle: c → a → b → c"):
        reader(a, connector="c")
    first.options, second.process = {"connector": "c"}, a
    for source in (first, second):
        with pytest.raises(ValidationError, match="cycle"):
            source.full_clean()


def test_a_destination_cannot_be_read_and_what_is_read_cannot_be_taken_away(copy):
    feed = make_connector(pipe("Keep"), pipe("LoadDataset", dataset="copy"))
    with pytest.raises(ValidationError, match="A destination cannot be read"):
        reader(process_of(copy), result="LoadDataset")
    reader(process_of(copy), result="result")
    with pytest.raises(Refused, match='The source "next" reads'):
        lifecycle.upgrade_connector(feed, {"pipes": [pipe("NRTLink")]})
    with pytest.raises(Refused, match='The source "next" reads'):
        lifecycle.delete_connector(feed)


def test_the_source_of_a_connector_that_groups_is_all_of_its_rows(copy):
    feed = make_connector(pipe("Group", by=["brand"]))
    run(feed.process, "sku,brand,price\nA,x,1\nB,x,2\n")
    run_import(reader(process_of(copy)))
    assert prices(copy) == {"A": 1, "B": 2}


@pytest.mark.parametrize("through_a_connector", [False, True])
def test_of_a_run_s_items_with_one_key_the_last_wins_though_another_was_retried(copy, through_a_connector):
    feed = make_connector(pipe("Validate", maximum={"price": "5"}), pipe("Keep"), sizes=(2, 2))
    receiver = make_connector(pipe("LoadDataset", dataset="copy"), key="next").process
    source = reader(receiver if through_a_connector else process_of(copy), result="result", automatic=True)
    first = run(feed.process, "sku,price\nA,9\nB,1\nC,8\nA,2\nB,9\nC,3\nC,7\nD,4\n")
    settle()
    lifecycle.upgrade_connector(feed, {"pipes": [pipe("Keep")]})
    reprocess_request(first)
    settle()
    assert prices(copy) == {"A": 2, "B": 9, "C": 7, "D": 4}
    assert [request.read for request in loads(source)] == [4, 6]
