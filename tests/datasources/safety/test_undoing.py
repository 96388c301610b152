import pytest
from django.db import connection
from django.utils import timezone

import edl
from datasources.datasets.loading import process_of
from datasources.datasets.table import DatasetTable
from datasources.safety.editing import edit_record, locked_fields
from datasources.safety.undoing import undo
from edl.engine.inline import work_on
from tests.loading import column, counts, finish, make_dataset, priced, records, run


def undone(request, **options):
    (undoing,) = undo(request, **options)
    return finish(undoing)


def test_an_undo_takes_back_creates_updates_and_removals_and_can_be_undone(dataset, feed):
    process = feed(full_feed=True, max_removed_percent=100)
    run(process, [{"sku": "a", "price": 1.5}, {"sku": "b", "price": 2, "data": {"x": [1]}, "active": True}])
    before = records(dataset)
    bad = run(process, priced(a=9, c=9))
    after = records(dataset)
    assert counts(undone(bad, dry_run=True)) == {"read": 3, "created": 1, "updated": 1, "deleted": 1}
    assert records(dataset) == after
    undoing = undone(bad)
    assert (undoing.status, records(dataset)) == ("SUCCESS", before)
    again = undone(undoing)
    assert records(dataset) == after
    undone(again)
    assert run(process, priced(a=1)).removed == 1


def test_records_changed_since_are_left_alone_and_listed(dataset):
    first = run(dataset, priced(a=1, b=1, c=1))
    run(dataset, priced(a=2))
    connection.cursor().execute("UPDATE data_products SET brand = 'by hand' WHERE sku = 'b'")
    undoing = undone(first)
    assert column(dataset) == {"a": 2, "b": 1}
    assert 'changed since: "a", "b".' in undoing.response


def test_undos_unwind_one_after_the_other(dataset):
    requests = [run(dataset, priced(a=price)) for price in (1, 2, 3)]
    for request, left in zip(reversed(requests), ({"a": 2}, {"a": 1}, {}), strict=True):
        undone(request)
        assert column(dataset) == left


def test_an_undo_refuses_without_its_history(dataset):
    request = run(dataset, priced(a=1))
    request.history_purged_at = timezone.now()
    with pytest.raises(edl.Refused, match="purged"):
        undo(request)


def test_a_locked_field_outlasts_feeds_until_it_is_unlocked(dataset):
    run(dataset, "sku,price,brand\na,1,Old\n")
    assert edit_record(dataset, "a", {"price": "many"}).response.startswith(
        'Item 1, price: "many" is not a number.'
    )
    assert counts(edit_record(dataset, "a", {"price": "5"}, lock=["price"])) == {"read": 1, "updated": 1}
    assert locked_fields(DatasetTable(dataset), "a") == ["price"]
    run(dataset, "sku,price,brand\na,2,New\n")
    assert (column(dataset), column(dataset, "brand")) == ({"a": 5}, {"a": "New"})
    edit_record(dataset, "a", {}, unlock=["price"])
    run(dataset, "sku,price,brand\na,2,New\n")
    assert column(dataset) == {"a": 2}


def test_a_request_that_was_reprocessed_can_still_be_undone(dataset):
    undone(finish(edl.reprocess_request(run(dataset, priced(a=1)), only_errors=False)))
    assert records(dataset) == []


def test_an_undo_with_no_server_works_off_the_queue_before_it(dataset):
    first = run(dataset, priced(a=1))
    edl.add_request(process_of(dataset), [{"sku": "b", "price": 2}])
    assert (work_on(undo(first)[0], timeout=10).status, column(dataset)) == ("SUCCESS", {"b": 2})


def test_an_undo_restores_every_type_under_a_composite_key_and_past_the_last_column(database, monkeypatch):
    monkeypatch.setattr("datasources.datasets.ddl.MAX_COLUMNS", 10)
    olds = {
        "json": {"a": [1, "1.50", None, True]},
        "float": 0.1 + 0.2,
        "decimal": "1.234",
        "integer": 2**63 - 1,
        "boolean": False,
        "date": "2026-03-04",
        "datetime": "2026-03-04T05:06:07.000008Z",
        "text": ' 007 "\\ ',
    }
    types = {f"{place} {type}": type for place in ("own", "more") for type in olds}
    dataset = make_dataset("wide", ["day", "tier"], day="date", tier="decimal", **types)
    keys = [{"day": "2026-01-02", "tier": tier} for tier in ("1.500", "10")]
    strings = {"own json": "12", "more json": "12"}
    full = {name: olds[type] for name, type in types.items()}
    assert run(dataset, [keys[0] | full, keys[1] | strings]).status == "SUCCESS"
    before = records(dataset)
    emptying = run(dataset, [key | dict.fromkeys(types) for key in keys])
    assert counts(undone(emptying)) == {"read": 2, "updated": 2}
    assert records(dataset) == before


def test_an_undo_does_not_put_back_a_lock_that_was_taken_off(dataset):
    run(dataset, "sku,price,brand\na,1,Acme\n")
    edit_record(dataset, "a", {}, lock=["brand"])
    bad = run(dataset, priced(a=2))
    edit_record(dataset, "a", {}, unlock=["brand"])
    finish(undo(bad)[0])
    assert (column(dataset), locked_fields(DatasetTable(dataset), "a")) == ({"a": 1}, [])
