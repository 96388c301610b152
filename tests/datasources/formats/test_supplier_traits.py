"""Suppliers' tables give the same result through the command, the API, the wizard and a source."""

import datetime as dt
from decimal import Decimal

import pytest

from tests.datasources.formats.test_workbook_sheets import FORMULAS, with_results, workbook
from tests.datasources.formats.workbook_files import ods, xls, xls_cells, xlsb, xlsb_cells
from tests.loading import make_dataset, records, run
from tests.sources import put
from tests.ways_in import WAYS_IN

HEADER, PEN = ["sku", "name"], [("A1", "Pen")]
REPORT = (
    "<html><table><tr><th>sku<th>name<tr><td colspan=2>Office<tr><td>A1<td>Pen<tr><td>*** End ***</table>"
)
ODS_CELL = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
ODS_ROW = f"<table:table-row>{ODS_CELL * 2}</table:table-row>"
#: By file name: the content, the records' values that are not null, and a part of the response.
FILES = {
    "padded.csv": ("sku,name\nA1,Ink\nA1 ,Nib\nA1\xa0,Pen\n", PEN, "duplicate"),
    "codes.xlsx": (
        workbook(One=[HEADER, ["01001", "Ink"], ["1002-B", "Nib"]]),
        [("01001", "Ink"), ("1002-B", "Nib")],
        "2 created",
    ),
    "shortened.csv": ("sku;name\n4.00638E+12;Ink\n4,00638E+12;Nib\nA1;Pen\n", PEN, "2 items were rejected"),
    "formula.csv": ('sku;name\n="00123";Pen\n', [("00123", "Pen")], ""),
    "escaped.csv": ('sku,name\n"A1","Pipe 3/4\\" brass"\n', [("A1", 'Pipe 3/4" brass')], ""),
    "report.csv": ("sku;name;price\nOffice;;\nA1;Pen;\n*** End of report ***", PEN, '"Office", "*** End'),
    "report.xls": (REPORT, PEN, '"Office", "*** End'),
    "sheets.xlsx": (
        workbook(One=[HEADER, *PEN], Two=[HEADER, ["B2", "Ink"]], Terms=[["Net 30"]]),
        [*PEN, ("B2", "Ink")],
        '"Terms"',
    ),
    "years.xlsx": (workbook(Old=[HEADER, *PEN], New=[HEADER, *PEN]), [], "option sheet"),
    "stale.xlsx": (with_results(FORMULAS, b"0"), [], "=B2*1.2"),
    "header.csv": ("SKU,Valid From\nA1,2026-03-14\n", [("A1", dt.date(2026, 3, 14))], ""),
    "polish.csv": (
        "sku;name\nA;Śruba\nB;Nakrętka\nC;Wkręt do drewna\n".encode("cp1250"),
        [],
        "option charset",
    ),
    "western.csv": ("sku;name\nA1;Säge\n".encode("cp1252"), [("A1", "Säge")], ""),
    "numbers.csv": (
        'sku,price,stock\nA,"1,249.90","1,500"\nB,980 Ft,\'-3\n',
        [("A", Decimal("1249.90"), 1500), ("B", 980, -3)],
        "",
    ),
    "day.csv": ("sku,name,valid_from\nA1,Pen,\nB2,Ink,46095\n", PEN, "1 item was rejected"),
    "pens.xls": (xls(xls_cells([HEADER, *PEN])), PEN, ""),
    "pens.ods": (ods("".join(ODS_ROW.format(*row) for row in [HEADER, *PEN])), PEN, ""),
    "pens.xlsb": (xlsb(xlsb_cells([HEADER, *PEN])), PEN, ""),
}


@pytest.mark.parametrize("load", WAYS_IN)
@pytest.mark.parametrize("name", FILES)
def test_every_way_in_gives_the_right_result(sqlite, tmp_path, name, load):
    content, expected, said = FILES[name]
    dataset = make_dataset(name="text", price="decimal", stock="integer", valid_from="date")
    if name == "codes.xlsx":
        run(dataset, workbook(One=[HEADER, [1001, "Pen"]]), name="first.xlsx")
        expected = sorted([*expected, ("1001", "Pen")])
    (folder := tmp_path / "inbox").mkdir()
    put(folder, name, content.encode() if isinstance(content, str) else content)
    assert said in load(dataset, folder / name, "", {})
    others = ("name", "price", "stock", "valid_from")
    found = [(each["sku"], *(each[f] for f in others if each[f] is not None)) for each in records(dataset)]
    assert found == expected
