"""Workbooks with several sheets, and formulas whose saved result cannot be trusted."""

import io

import openpyxl
import pytest

from connectors.wizard.profiles import profile_of
from edl.data.types import Input
from edl.errors import BadInput
from tests.datasources.formats.workbook_files import parts_of, zipped
from tests.inputs import read
from tests.loading import column, counts, errors, make_dataset, records, run

HEADER = ["sku", "price"]


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_sheets_with_the_same_header_are_loaded_as_one_and_other_sheets_with_data_are_named(database):
    content = workbook(
        Cover=[["Price list"]],
        Saws=[HEADER, ["A", 1], ["Total", 1]],
        Empty=[],
        Axes=[["Axes"], [], ["Price", "SKU "], [2, "B"], ["dear", "C"]],
        Stock=[["sku", "stock"], ["A", 5]],
        Old=[HEADER, ["A", 9]],
        hidden=["Old"],
    )
    request = run(dataset := make_dataset(price="decimal"), content, name="prices.xlsx")
    assert records(dataset) == [{"sku": "A", "price": 1}, {"sku": "B", "price": 2}]
    assert counts(request) == {"read": 4, "created": 2, "rejected": 2}
    assert errors(request)[1].startswith("Row 1005, price:")
    assert request.response.endswith(
        'Further sheets were read: "Axes" as rows from 1001.'
        ' Sheets with data that were not read: "Cover", "Stock", "Old".'
    )


@pytest.mark.parametrize("again", [7, "7", " 7\xa0"])
def test_sheets_that_share_a_key_need_a_choice(sqlite, again):
    content = workbook(Old=[HEADER, ["A", 1], [7, 1]], Other=[HEADER, ["B", 1]], New=[HEADER, [again, 2]])
    request = run(dataset := make_dataset(price="decimal"), content, name="prices.xlsx")
    assert 'The sheets "Old" and "New" have the same header, and both have sku "7".' in request.response
    assert "option sheet" in request.response and not records(dataset)
    run(dataset, content, name="prices.xlsx", format_options={"sheet": "Old"})
    assert column(dataset) == {"A": 1, "7": 1}


def test_only_the_whole_key_counts_and_only_between_sheets():
    header = ["sku", "size", "price"]
    first = [header, ["A", "S", 1], ["A", "S", 2], [None, None, 3]]
    content = workbook(One=first, Two=[header, ["A", "M", 1], [None, None, 3]])
    assert read(content, keys=["sku", "size"], size=2).positions == [2, 3, 4, 1002, 1003]
    with pytest.raises(BadInput, match='both have sku "A"'):
        read(content, keys=["SKU"])


def test_without_a_key_the_first_column_that_could_be_one_decides():
    header = ["brand", "sku"]
    first = [header, ["Acme", "A"], ["Acme", "B"]]
    assert len(read(workbook(One=first, Two=[header, ["Acme", "C"]])).items) == 3
    with pytest.raises(BadInput, match='both have sku "B"'):
        read(workbook(One=first, Two=[header, ["Bolt", "B"]]))


def test_a_heading_or_footer_on_each_sheet_is_no_shared_key():
    sheets = {name: [HEADER, ["Tools"], [name, 1], ["*** End of report ***"]] for name in "AB"}
    assert 1003 in read(workbook(**sheets), keys=["sku"]).positions
    with pytest.raises(BadInput, match='both have sku "A"'):
        read(workbook(One=[["sku"], ["A"]], Two=[["sku"], ["A"]]), keys=["sku"])


def test_columns_may_have_any_names():
    header = ["*", "^a.*$", "sheet"]
    first = [header, ["A", 1, 1]]
    assert len(read(workbook(One=first, Two=[header, ["B", 1, 1]])).items) == 2
    with pytest.raises(BadInput, match='both have sheet "1"'):
        read(workbook(One=first, Two=[header, ["B", 1, 1]]), keys=["sheet"])


def test_positions_rise_past_a_long_sheet():
    content = workbook(One=[HEADER, *[[]] * 1500, ["A", 1]], Two=[HEADER, ["B", 1]], Three=[HEADER, ["C", 1]])
    assert read(content).positions == [1502, 2002, 3002]


def test_a_fault_in_another_sheet_only_gets_it_named():
    parts = parts_of(workbook(One=[HEADER, ["A", 1]], Two=[HEADER]))
    sheet = parts["xl/worksheets/sheet2.xml"].replace(b'"B1"', b'"XFD1048576"')
    result = read(zipped(parts | {"xl/worksheets/sheet2.xml": sheet}))
    assert (len(result.items), result.reading.used["sheets_not_read"]) == (1, '"Two"')


def with_results(rows, result, recalculate=True):
    """As a program writes it that cannot calculate: one result for every formula."""
    parts = parts_of(workbook(Prices=rows))
    sheet, book = parts["xl/worksheets/sheet1.xml"], parts["xl/workbook.xml"]
    assert b"</f><v></v>" in sheet and b'fullCalcOnLoad="1"' in book
    parts["xl/worksheets/sheet1.xml"] = sheet.replace(b"</f><v></v>", b"</f><v>%s</v>" % result)
    parts["xl/workbook.xml"] = book if recalculate else book.replace(b'fullCalcOnLoad="1"', b"")
    return zipped(parts)


FORMULAS = [["sku", "net", "price"], ["A", 10, "=B2*1.2"], ["B", 0, 0]]


@pytest.mark.parametrize("zero", [b"0", b"0.0"])
def test_a_formula_saved_as_zero_is_refused_if_the_workbook_asks_to_be_recalculated(sqlite, zero):
    request = run(dataset := make_dataset(price="decimal"), with_results(FORMULAS, zero), name="prices.xlsx")
    assert 'The formula =B2*1.2 in cell C2 of the sheet "Prices" was saved as 0' in request.response
    assert not records(dataset)


def test_other_saved_results_are_trusted():
    assert read(with_results(FORMULAS, b"0", recalculate=False)).items[0]["price"] == 0
    assert str(read(with_results(FORMULAS, b"0.5")).items[0]["price"]) == "0.5"


def test_a_formula_saved_as_zero_in_a_title_or_in_totals_does_no_harm():
    rows = [["=TODAY()"], HEADER, ["A", 1], ["B", 2], ["Total", "=SUM(B3:B4)"]]
    result = read(with_results(rows, b"0"), keys=["sku"])
    assert (result.positions, list(result.problems)) == ([3, 4, 5], [5])


def test_the_wizard_sees_the_rows_of_both_sheets(tmp_path):
    (path := tmp_path / "prices.xlsx").write_bytes(workbook(One=[HEADER, ["A", 1]], Two=[HEADER, ["B", 2]]))
    assert profile_of(Input(path, path.name), "", {}).items == 2
