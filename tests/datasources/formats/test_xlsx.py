import datetime as dt
import random
import zipfile
from decimal import Decimal

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from datasources.formats.xlsx.cells import read_cell, read_column
from tests.datasources.formats.outcomes import read, refusal

SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def book(tmp_path):
    def write(rows, change=None, merges=()):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        for merge in merges:
            workbook.active.merge_cells(merge)
        if change:
            change(workbook)
        workbook.save(path := tmp_path / "book.xlsx")
        return path

    return write


def rewritten(path, part, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[part], before = change(parts.get(part)), parts.get(part)
    assert parts[part] != before
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def with_cells(path, rows):
    start = b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>'
    return rewritten(path, SHEET, lambda _: start + rows.encode() + b"</sheetData></worksheet>")


def with_texts(path, texts, attributes=""):
    content = f"<sst {attributes}>{''.join(f'<si><t>{text}</t></si>' for text in texts)}</sst>"
    return rewritten(path, "xl/sharedStrings.xml", lambda _: content.encode())


@pytest.mark.parametrize("mac", [False, True])
def test_values_keep_their_types_and_read_as_they_are_shown(book, mac):
    day, moment = dt.date(2026, 3, 4), dt.datetime(2026, 3, 4, 5, 6, 7)
    pairs = [
        *[
            (1.0, 1),
            (4006381333931, 4006381333931),
            (0.1 + 0.2, Decimal("0.3")),
            (1e-7, Decimal("0.0000001")),
        ],
        *[(1e20, 10**20), ("007", "007"), (True, True), (day, day), (moment, moment)],
        *[(dt.time(8, 30), "08:30:00"), (dt.timedelta(hours=36, seconds=5), "36:00:05"), (None, None)],
    ]
    rows = [["n", "value"], *([number, given] for number, (given, _) in enumerate(pairs))]
    path = book(rows, lambda workbook: mac and setattr(workbook, "epoch", CALENDAR_MAC_1904))
    values = [item["value"] for item in read(path).items]
    assert [(value, type(value)) for value in values] == [(value, type(value)) for _, value in pairs]


def test_the_same_table_gives_the_same_records_as_its_csv(book, tmp_path):
    chance = random.Random(4)
    header = [None, "sku", " price ", None, "sku"]
    rows = [["Price list"], [], header]
    for number in range(300):
        cents = chance.randrange(10**9)
        row = [None, chance.randrange(10**14), Decimal(cents) / 100, "x", chance.choice(["ä b", None])]
        rows.append({150: header, 151: [], 152: [None, " "]}.get(number, row))
    text = "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)
    (csv := tmp_path / "book.csv").write_text(text, encoding="utf-8")

    def records(path):
        items = read(path, size=70).items
        return [
            (item.position, {name: value and str(value) for name, value in item.items()}) for item in items
        ]

    assert records(book(rows)) == records(csv)
    assert len(records(csv)) == 297


def test_a_table_may_start_anywhere_and_positions_are_sheet_rows(book):
    outcome = read(book([*[[]] * 150, [None, None, "sku", "n"], [], [None, None, "A", 1]]))
    assert (outcome.items, outcome.items[0].position) == ([{"sku": "A", "n": 1}], 153)
    assert outcome.reading.noun == "Row"


def test_a_header_in_two_tiers_is_joined_under_a_merged_title(book):
    rows = [["List"], ["sku", "Price", None, "Size"], [None, "net", "gross", "w", "h"], ["A", 1, 2, 3, 4]]
    expected = [{"sku": "A", "Price net": 1, "Price gross": 2, "Size w": 3, "Size h": 4}]
    for more in ([], ["A2:A3"]):
        path = book(rows, merges=["A1:E1", "B2:C2", "D2:E2", *more])
        assert read(path).items == read(path, key=["sku"]).items == read(path, header_row=3).items == expected


def test_group_names_are_left_out_where_the_columns_need_none(book):
    rows = [["Details", None, "Values"], ["sku", "name", "net", "gross"], ["A", "Saw", 1, 2]]
    assert read(book(rows, merges=["A1:B1", "C1:D1"])).reading.header == ("sku", "name", "net", "gross")


def test_a_sheet_of_notes_before_the_table_is_passed_over(book):
    def add(workbook):
        workbook.create_sheet("Notes", 0).append(["Exported today"])

    assert read(book([["sku", "n"], ["A", 1]], add)).items == [{"sku": "A", "n": 1}]


def test_a_column_of_numbers_is_spelt_as_its_cells_are():
    chance = random.Random(7)
    for _ in range(300):
        number = round(chance.uniform(-1, 1) * 10 ** chance.randrange(-8, 19), chance.randrange(18))
        text, kinds = read_column([number, None])
        assert (text[0], kinds[0], text[1]) == (*read_cell(number), None)


def test_a_column_of_booleans_is_spelt_as_its_cells_are():
    flags = [True, False, None]
    assert list(zip(*read_column(flags), strict=True)) == list(map(read_cell, flags))


def test_a_merged_header_cell_does_not_swallow_the_first_item(book):
    path = book([["sku", "name"], ["A", "Saw", "long"], ["B", "Axe", "short"]], merges=["B1:C1"])
    assert [item["sku"] for item in read(path).items] == ["A", "B"]


def test_a_cell_merged_down_belongs_to_each_row(book):
    path = book([["sku", "brand"], ["A", "Acme"], ["B"], ["C"]], merges=["B2:B3"])
    assert [item["brand"] for item in read(path).items] == ["Acme", "Acme", None]


def test_a_sheet_is_chosen_by_name_number_or_key(book):
    def add(workbook):
        workbook.create_sheet("Empty", 0)
        workbook.create_sheet("Old", 0).append(["sku"])
        workbook["Old"].sheet_state = "hidden"
        workbook.create_sheet("Prices").append(["sku"])
        workbook["Prices"].append(["A"])

    path = book([["note"], ["hello"]], add)
    assert read(path).items == [{"note": "hello"}]
    for how in ({"sheet": "prices"}, {"sheet": "4"}, {"key": ["sku"]}):
        assert read(path, **how).items == [{"sku": "A"}]
    assert "Its sheets are: Old, Empty, Sheet, Prices." in refusal(path, sheet="Stock")
    assert refusal(path, sheet="Empty") == 'The sheet "Empty" is empty.'


def test_errors_uncalculated_formulas_and_surplus_cells_reject_their_rows(book):
    rows = [["sku", "price"], ["A", "#N/A"], ["B", "=1+1"], ["C", 1, None, "?"], ["D", 2], ["=A5", "=B5"]]
    problems = read(book(rows)).problems
    assert list(problems) == [2, 3, 4, 6]
    assert problems[2].startswith("price: cell B2 holds the error #N/A")
    assert problems[3].startswith("price: cell B3 has a formula with no saved result")
    assert problems[4].startswith('cell D4 holds "?", outside the table')


def test_a_closing_row_of_totals_is_rejected(book):
    assert list(read(book([["sku", "price"], ["A", 1.5], ["B", 2], ["Total", 3.5]])).problems) == [4]


def test_a_sheet_of_formulas_without_results_is_not_called_empty(book):
    assert "no saved result" in refusal(book([["=1"], ["=2"]]))


def test_a_formula_gives_its_saved_result(book):
    cells = '<c r="A1"><f>1+1</f><v>2</v></c><c r="B1" t="str"><f>""</f><v></v></c><c r="C1"><v>3</v></c>'
    outcome = read(with_cells(book([]), f'<row r="1">{cells}</row>'), header_row=0)
    assert (list(outcome.items[0].values()), outcome.problems) == ([2, None, 3], {})


@pytest.mark.parametrize("quote", "\"'")
def test_a_number_shown_with_leading_zeros_keeps_them(book, quote):
    def pad(workbook):
        workbook.active["B2"].number_format = "00000"

    path = book([[None, "zip", "n"], [None, 1067, 1067]], pad)
    rewritten(path, SHEET, lambda xml: xml.replace(b'"', quote.encode()) + b" ")
    assert read(path).items == [{"zip": "01067", "n": 1067}]


def test_lying_dimensions_and_counts_are_ignored(book):
    path = rewritten(book([["sku"], [1]]), SHEET, lambda xml: xml.replace(b"A1:A2", b"A1:XFD1048576"))
    assert read(path).items == [{"sku": 1}]
    assert read(with_texts(path, ["sku"], 'uniqueCount="99999999999999"')).items == [{"sku": 1}]


@pytest.mark.parametrize(
    "stray", ['<c r="XFD1048576">', "<c t='n' r='XFD1048576'>", "<c/>" * 16383 + "<c>"], ids=len
)
def test_a_stray_cell_far_away_is_named(book, stray):
    rows = f'<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576">{stray}<v>1</v></c></row>'
    assert "as far as XFD1048576" in refusal(with_cells(book([]), rows))


def test_a_stray_cell_outside_any_row_is_refused_too(book):
    stray, row = '<c r="XFD1048576"><v>1</v></c>', '<row r="1"><c r="A1"><v>1</v></c></row>'
    assert "damaged" in refusal(with_cells(book([]), stray.replace('"', "'") + row))
    assert "as far as XFD1048576" in refusal(with_cells(book([]), stray + row))
    assert "as far as XFD1048576" in refusal(with_cells(book([]), row + stray))


def test_a_long_text_in_very_many_cells_is_refused(book):
    rows = "".join(f'<row r="{row}"><c r="A{row}" t="s"><v>0</v></c></row>' for row in range(1, 2001))
    assert "MB of text" in refusal(with_texts(with_cells(book([]), rows), ["x" * 10**6]))


def test_a_workbook_that_expands_too_far_is_refused(book, settings):
    settings.LOADBAY_MAX_EXPANSION = 2
    assert "expands to more than 2 times" in refusal(with_cells(book([]), " " * 3 * 2**20))


@pytest.mark.parametrize("quote", "\"'")
@pytest.mark.parametrize(
    ("limit", "most"),
    [("MAX_CELLS", 5), ("MAX_CELLS", 13), ("MAX_MERGES", 5)],
)
def test_a_sheet_past_a_limit_is_refused_however_it_is_written(book, monkeypatch, quote, limit, most):
    path = book([["sku", "a"], *([n, 1] for n in range(6))], merges=[f"A{n}:B{n}" for n in range(2, 8)])
    rewritten(path, SHEET, lambda xml: xml.replace(b'"', quote.encode()) + b" ")
    assert len(read(path, header_row=1).items) == 6
    monkeypatch.setattr(f"datasources.formats.xlsx.survey.{limit}", most)
    assert f"more than {most} {'cells' if limit == 'MAX_CELLS' else 'merged ranges'}" in refusal(path)


def test_too_many_texts_or_styles_are_refused(book, monkeypatch):
    monkeypatch.setattr("datasources.formats.xlsx.xlsx_survey.MAX_TEXTS", 2)
    assert read(with_texts(book([[1], [2]]), "ab")).items
    assert "more than 2 different texts" in refusal(with_texts(book([[1], [2]]), "abc"))
    monkeypatch.setattr("datasources.formats.xlsx.package.MAX_SETTINGS", 1000)
    path = rewritten(
        book([[1]]), "xl/styles.xml", lambda xml: xml.replace(b"<xf ", b"<xf/>" * 1000 + b"<xf ")
    )
    assert "more than 1,000 tags in its part xl/styles.xml" in refusal(path)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@pytest.mark.parametrize("part", ["a.csv", "xl/workbook.xml"])
def test_a_zip_whose_unpacking_has_no_bound_is_refused(tmp_path, method, part):
    with zipfile.ZipFile(path := tmp_path / "data", "w", method) as archive:
        archive.writestr(part, "a,b\n1,2\n")
    assert "packed by an unusual method" in refusal(path)


def test_a_damaged_workbook_is_refused(book):
    assert "damaged" in refusal(
        rewritten(book([["sku"], [1], [2]]), SHEET, lambda xml: xml[: xml.rindex(b"<row")])
    )
    path = book([["sku"]])
    path.write_bytes(path.read_bytes()[:-200])
    assert "cut off" in refusal(path)


@pytest.mark.parametrize("number", [4006381333931, -1e300])
def test_a_number_too_large_for_its_time_format_is_refused_with_its_row(book, number):
    def as_duration(workbook):
        workbook.active["B3"].number_format = "[h]:mm:ss"

    path = book([["sku", "ean"], ["A", 1], ["B", number]], as_duration)
    assert refusal(path).startswith('Row 3 of the sheet "Sheet" has a number that is too large')
