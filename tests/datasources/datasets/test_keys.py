import io
from decimal import Decimal
from importlib import import_module
from types import SimpleNamespace

import openpyxl
import pytest
from django.apps import apps
from django.db import connection

from datasources.datasets import outside_changes
from datasources.safety.editing import edit_record
from datasources.safety.undoing import undo
from edl.engine.steering import retry
from edl.engine.submission import submit
from tests.connecting import make_connector, pipe, tried
from tests.loading import column, counts, errors, finish, make_dataset, priced, records, run

FULL = {"full_feed": True, "max_removed_percent": 100}


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def pad(dataset, **keys):
    """Store keys as a version that did not trim them did."""
    dataset.refresh_from_db()
    for key, padded in keys.items():
        connection.cursor().execute("UPDATE data_products SET sku = %s WHERE sku = %s", [padded, key])


def upgrade():
    migration = import_module("datasources.migrations.0007_former_names_and_padded_keys")
    migration.index_padded_keys(
        apps, SimpleNamespace(connection=connection, quote_name=connection.ops.quote_name)
    )


def test_keys_are_trimmed(database, way_in):
    process = way_in(dataset := make_dataset(), size=1)
    request = run(process, "sku,price\nA1,1\nA1 ,2\n\xa0A1,3\n")
    assert (column(dataset), counts(request)) == ({"A1": "3"}, {"read": 3, "created": 1, "skipped": 2})
    run(process, [{"sku": " A1\t", "price": "4"}])
    assert column(dataset) == {"A1": "4"}


def test_a_stored_padded_key_gets_no_twin(database, way_in):
    process = way_in(dataset := make_dataset(), **FULL)
    run(process, priced(a=1, b=1, c=1, twin=1))
    pad(dataset, a="a ", b="\xa0b", twin="c ")
    upgrade()
    request = run(process, "sku,price\na,2\nb  ,3\nc,4\nc ,5\nd ,6\n")
    assert (column(dataset), request.removed) == ({"a ": "2", "\xa0b": "3", "c": "4", "c ": "5", "d": "6"}, 0)


def test_a_padded_key_can_be_edited_deleted_and_restored_beside_its_twin(database):
    run(dataset := make_dataset(), priced(a=1, twin=2))
    pad(dataset, twin="a ")
    edit_record(dataset, "a ", {"price": "3"})
    deletion = run(dataset, [{"sku": "a ", "_delete": True}])
    assert column(dataset) == {"a": "1"}
    finish(undo(deletion)[0])
    assert column(dataset) == {"a": "1", "a ": "3"}


def test_groups_and_lookups_trim_their_keys_too(sqlite):
    run(dataset := make_dataset(), priced(a=1))
    found, _ = tried([{"sku": "a "}], pipe("Lookup", dataset=dataset.key, fields=["price"]))
    assert found[0]["price"] == "1"
    connector = make_connector(
        pipe("Group", by=["sku"], into="sizes"), pipe("LoadDataset", dataset=dataset.key)
    )
    run(connector.process, "sku,size\na,S\na ,M\n")
    assert records(dataset)[0]["sizes"] == [{"size": "S"}, {"size": "M"}]


def test_a_guessed_key_type_widens_to_text(database, way_in):
    process = way_in(dataset := make_dataset())
    run(process, workbook(["sku", "price"], [1001, 1]), name="a.xlsx")
    second = run(process, priced(**{"1001": 2}))
    assert column(dataset) == {1001: 2}
    outside_changes.watch(dataset)
    texts = workbook(["sku", "price"], ["01001", 3], ["1002-B", 4], ["1002-B", 5], [1001, 2])
    expected = {"read": 4, "created": 2, "skipped": 1, "unchanged": 1}
    assert counts(run(process, texts, name="b.xlsx", dry_run=True)) == expected
    assert column(dataset) == {1001: 2}
    assert counts(run(process, texts, name="b.xlsx")) == expected
    assert column(dataset) == {"1001": 2, "01001": 3, "1002-B": 5}
    assert outside_changes.is_watched(dataset)
    finish(undo(second)[0])
    assert set(column(dataset)) == {"1001", "01001", "1002-B"}


def test_a_full_feed_that_widens_the_key_removes_what_it_lacks(database, way_in):
    process = way_in(dataset := make_dataset(), **FULL)
    first = submit(process, [{"sku": sku, "price": 1} for sku in range(1, 31)], wake=False)
    second = submit(
        process, priced(**{f"{sku}": 1 for sku in ("01", *range(2, 31), "X")}), name="a.csv", wake=False
    )
    finish(first)
    assert finish(second).removed == 1
    assert set(column(dataset)) == {"01", "X", *map(str, range(2, 31))}


@pytest.mark.parametrize("size", [1, 1000])
def test_a_row_that_makes_no_record_leaves_a_guessed_key_type(sqlite, way_in, size):
    process = way_in(dataset := make_dataset(), size)
    run(process, [{"sku": 1, "price": "1"}])
    request = run(process, "sku,price,name\nDairy,,\n2,2,Milk\n4.00638E+12,3,Pen\n*** End of report ***\n")
    assert (column(dataset), request.skipped, request.rejected) == ({1: "1", 2: "2"}, 2, 1)
    run(process, "sku,price\n3-B,\n")
    assert column(dataset) == {"1": "1", "2": "2", "3-B": None}


def test_a_leading_zero_after_a_spreadsheets_apostrophe_is_not_dropped(sqlite):
    run(dataset := make_dataset(), [{"sku": "a", "zip": 10115}])
    run(dataset, "sku,zip\nb,'01067\n")
    assert column(dataset, "zip") == {"a": "10115", "b": "'01067"}


def test_a_declared_key_type_stays(sqlite):
    request = run(dataset := make_dataset(sku="integer"), priced(**{"01": 1, "2-B": 2}))
    assert (column(dataset), request.rejected) == ({1: "1"}, 1)


def test_no_guessed_type_drops_a_leading_zero(database, way_in):
    process = way_in(dataset := make_dataset())
    run(process, [{"sku": "a", "zip": 10115, "size": Decimal("1.5"), "stock": 1}])
    request = run(process, "sku,zip,size,stock\nb,01067,02.5,2\nc,1,1,many\n")
    assert records(dataset) == [
        {"sku": "a", "zip": "10115", "size": "1.5", "stock": 1},
        {"sku": "b", "zip": "01067", "size": "02.5", "stock": 2},
    ]
    assert request.rejected == 1


@pytest.mark.parametrize("type", ["text", "integer", "decimal"])
@pytest.mark.parametrize("key", ["4.00638E+12", "4,00638E+12", "4E+12 "])
def test_a_key_that_has_lost_digits_is_rejected(sqlite, way_in, type, key):
    dataset = make_dataset(sku=type)
    request = run(way_in(dataset), f"sku;name\n{key};Pen\n{key};Pencil\n4006381333931;Ink\n")
    assert ["has lost digits" in error for error in errors(request)] == [True, True]
    assert list(column(dataset, "name").values()) == ["Ink"]


def test_a_code_that_only_resembles_a_short_number_is_a_key(sqlite):
    keys = ["1.5E+3", "4.006381333931E+12", "4E12"]
    run(dataset := make_dataset(), priced(**dict.fromkeys(keys, 1)))
    assert list(column(dataset)) == keys


def test_a_retry_after_the_key_has_widened_leaves_the_newer_value(database):
    items = [{"sku": 1, "price": 1}, {"sku": 2, "price": "x"}]
    first = run(dataset := make_dataset(price="decimal"), items)
    run(dataset, "sku,price\n2,5\n02,7\n")
    retry(first, first.lines.filter(status="ERROR"))
    assert (errors(finish(first)), column(dataset)) == ([], {"1": 1, "2": 5, "02": 7})
