import csv
import datetime as dt
import io
from decimal import Decimal

from openpyxl import load_workbook

from edl.data.returns import CAUSE, NOTES
from edl.inbox.closing import close_superseded
from tests.loading import column, counts, errors, finish, make_dataset, make_process, priced, records, run


def corrected(file, **cells):
    workbook = load_workbook(file)
    for cell, value in cells.items():
        workbook.active[cell] = value
    workbook.save(file := io.BytesIO())
    return io.BytesIO(file.getvalue())


def test_the_rows_come_in_the_supplier_s_columns_as_text_with_the_cell_marked(products, download):
    run(products, "SKU,Name,Price\n007,=1+1,x\nb,#N/A\x01,y\n")
    sheet = load_workbook(download()).active
    assert [cell.value for cell in sheet[1]] == ["SKU", "Name", "Price", CAUSE, NOTES]
    assert [cell.value for cell in sheet[2]][:4] == ["007", "=1+1", "x", 'Row 2, price: "x" is not a number.']
    assert {cell.data_type for row in sheet["A2:D3"] for cell in row} == {"s"}
    assert [bool(cell.fill.fill_type) for cell in sheet[2]][:3] == [False, False, True]
    run(products, corrected(download(), C2="1", C3=2), name="rejects.xlsx")
    assert column(products, "name") == {"007": "=1+1", "b": "#N/A\x01"}


def test_the_corrected_file_passes_a_strict_csv_full_feed_and_closes_the_errors(products, download):
    options = {"dataset": "products", "full_feed": True, "max_removed_percent": 100}
    process = make_process(
        "load-dataset",
        options=options | {"hold_changed_columns": True},
        format="csv",
        format_options={"header_row": 2},
    )
    first = run(process, "Prices\n" + priced(a=1, b="x"))
    again = run(process, corrected(download(), B2="2"), name="rejects.xlsx")
    assert (again.status, again.reading["fields"]) == ("SUCCESS", ["sku", "price"])
    assert column(products) == {"a": 1, "b": 2}
    close_superseded()
    assert finish(first).status == "SUCCESS"


def test_saved_as_csv_it_is_still_no_full_feed(products, download):
    options = {"dataset": "products", "full_feed": True, "max_removed_percent": 100}
    run(process := make_process("load-dataset", options=options), priced(a=1, b="x"))
    csv.writer(text := io.StringIO()).writerows(load_workbook(corrected(download(), B2="2")).active.values)
    assert run(process, text.getvalue()).reading["fields"] == ["sku", "price"]
    assert column(products) == {"a": 1, "b": 2}


def test_numbers_and_dates_keep_the_reading_that_their_file_gave_them(products, download):
    stock = make_dataset("stock", price="decimal", day="date", count="integer")
    run(stock, "sku;price;day;count\na;1,5;25/03/2026;1\nb;1.234;03/04/2026;x\nc;x;25/03/2026;1\n")
    run(stock, corrected(download(), D2="2", B3="2.5"), name="rejects.xlsx")
    assert records(stock)[1] == {"sku": "b", "price": 1234, "day": dt.date(2026, 4, 3), "count": 2}
    assert records(stock)[2]["price"] == Decimal("2.5")


def test_absent_and_superseded_fields_stay_untouched_and_nested_values_stay_nested(products, download):
    run(products, "sku,name\na,Kept\n")
    items = [{"sku": "a", "price": "x", "tags": [1]}, {"sku": "b", "name": "Stale", "price": "y"}]
    run(products, items)
    run(products, "sku,name\nb,Newer\n")
    assert run(products, corrected(download(), B2=1, B3=2), name="rejects.xlsx").status == "SUCCESS"
    assert column(products, "name") == {"a": "Kept", "b": "Newer"}
    assert column(products, "tags") == {"a": [1], "b": None}


def test_a_row_that_was_misread_is_rejected_again_unless_it_was_changed(products, download):
    run(products, "sku,name,price\na,A,1\nb,B,2,50\nc,C,3,50\nd,D,4\ne,E,5\n")
    again = run(products, corrected(download(), C3="3.5"), name="rejects.xlsx")
    assert counts(again) == {"read": 2, "created": 1, "rejected": 1}
    assert errors(again)[0].startswith("Row 2")
