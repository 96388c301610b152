import datetime as dt
from decimal import Decimal

import pytest

from datasources.datasets.fields import change_field
from tests.connecting import make_connector, pipe
from tests.datasources.datasets.test_keys import FULL, workbook
from tests.loading import column, counts, errors, make_dataset, records, run

REPORT = [
    ["sku", "name", "price"],
    ["Dairy"],
    ["1", "Milk", "1"],
    ["2", "Brie", "2"],
    ["*** End of report ***"],
]


@pytest.mark.parametrize("type", ["text", "integer"])
@pytest.mark.parametrize("size", [1, 1000])
def test_a_row_with_a_single_cell_creates_nothing_and_is_named(sqlite, way_in, type, size):
    process = way_in(dataset := make_dataset(sku=type), size, **FULL)
    run(process, "sku,name\n3,Gone\n")
    text = "\n".join(map(";".join, REPORT))
    for request in (run(process, text), run(process, workbook(*REPORT), name="a.xlsx")):
        assert list(column(dataset, "name").values()) == ["Milk", "Brie"]
        assert (request.read, request.skipped, request.rejected) == (4, 2, 0)
        assert '2 rows with a single cell were skipped: "Dairy", "*** End of report ***".' in request.response


def test_a_known_key_a_list_of_keys_and_a_deletion_load_with_a_single_cell(database, way_in):
    process = way_in(dataset := make_dataset())
    run(process, "sku,price\na,\nb,\n")
    run(process, "sku,price\na,1\nc,1\n")
    request = run(process, "sku,price,_delete\na,,\nb,,yes\nd,2,\nd,,\nc,,yes\nc,,\ne,,\ne,3,\nf,4,\n")
    assert column(dataset) == {"a": None, "d": None, "e": "3", "f": "4"}
    assert 'skipped: "c", "e".' in request.response


def test_a_single_cell_beside_an_empty_key_is_a_heading_only_in_the_first_column(sqlite, way_in):
    request = run(way_in(make_dataset()), "name,sku,price\nDairy,,\nMilk,a,1\n,,2\n")
    assert counts(request) == {"read": 3, "created": 1, "skipped": 1, "rejected": 1}
    assert "The key is missing" in errors(request)[0]


def test_two_columns_whose_second_is_mostly_empty_are_records(sqlite, way_in):
    request = run(way_in(dataset := make_dataset()), "sku,note\na,\nb,\nc,new\nd,\n")
    assert (column(dataset, "note"), request.skipped) == ({"a": None, "b": None, "c": "new", "d": None}, 0)


@pytest.mark.parametrize(
    "text",
    ["name,sku\nPen,a\nInk,\n", 'sku,name,price\na,Pen,1\n"b,Ink,2"\n', "sku,name,price\na,Pen,1\nb;Ink;2\n"],
)
def test_a_full_feed_removes_nothing_if_a_single_cell_may_be_a_record(sqlite, way_in, text):
    process = way_in(dataset := make_dataset(), **FULL)
    run(process, "sku,name,price\na,Pen,1\nb,Ink,2\n")
    request = run(process, text)
    assert "Nothing was removed" in request.response
    assert column(dataset, "name") == {"a": "Pen", "b": "Ink"}


def test_json_may_create_a_record_of_its_key_alone(sqlite):
    run(dataset := make_dataset(), [{"sku": "a", "price": None}, {"sku": "b", "price": 1}])
    assert column(dataset) == {"a": None, "b": 1}


@pytest.mark.parametrize(
    "more", [pipe("Map", constants={"shop": "x"}), pipe("Group", by=["sku"], into="rows")]
)
def test_what_pipes_add_does_not_make_a_heading_a_record(sqlite, more):
    connector = make_connector(more, pipe("LoadDataset", dataset=(dataset := make_dataset()).key))
    request = run(connector.process, "sku,price\nDairy,\na,1\n")
    assert [record["sku"] for record in records(dataset)] == ["a"]
    assert '1 row with a single cell was skipped: "Dairy".' in request.response


def test_spaces_hyphens_and_underscores_in_a_header_are_alike(sqlite, way_in):
    dataset = make_dataset("offers", ["item_no"], item_no="text", valid_from="date")
    run(process := way_in(dataset), "Offers,March\nItem-No,Valid From\na,13/04/2026\nb,03/04/2026\n")
    assert records(dataset)[1] == {"item_no": "b", "valid_from": dt.date(2026, 4, 3)}
    run(process, "item_no,Valid From,valid_from\nb,soon,2026-05-01\n")
    run(process, "item_no,VALID FROM\nb,later\n")
    assert records(dataset)[1] == {"item_no": "b", "valid_from": dt.date(2026, 5, 1), "Valid From": "later"}


def test_a_renamed_field_answers_to_its_old_headers(database, way_in):
    process = way_in(dataset := make_dataset(sku="text", cost="decimal"))
    for old, new in (("cost", "net"), ("net", "price"), ("sku", "id")):
        change_field(dataset.fields.get(name=old), name=new, force=True)
    run(process, 'SKU,Cost\na,"1,500"\nb,2.5\n')
    assert records(dataset) == [{"id": "a", "price": 1500}, {"id": "b", "price": Decimal("2.5")}]
    run(process, "id,net,price\na,1,2\n")
    assert records(dataset)[0] == {"id": "a", "price": 2, "net": "1"}


@pytest.mark.parametrize("price_type", ["decimal", "text"])
@pytest.mark.parametrize(("stock", "price"), [("1,500", "1,249.90"), ("1.500", "1.249,90 €")])
def test_prices_with_both_marks_explain_the_other_columns(sqlite, way_in, price_type, stock, price):
    dataset = make_dataset(sku="text", stock="integer", price=price_type)
    run(way_in(dataset), f'sku,stock,price\na,"{stock}",5\nb,7,"{price}"\n')
    assert column(dataset, "stock") == {"a": 1500, "b": 7}


@pytest.mark.parametrize("sign", ["lei", "Lei", "TL", "руб."])
def test_common_local_signs_that_cldr_lacks_are_currencies(sqlite, sign):
    run(dataset := make_dataset(price="decimal"), f"sku,price\na,980 {sign}\n")
    assert column(dataset) == {"a": 980}
