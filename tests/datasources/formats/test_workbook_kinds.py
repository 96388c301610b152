""".xls, .xlsb and .ods are read by the rules of .xlsx."""

import datetime as dt
import struct
from decimal import Decimal

import pytest

from edl.errors import BadInput
from tests.datasources.formats.workbook_files import (
    SAVED,
    compound_file,
    ods,
    parts_of,
    xls,
    xls_cells,
    xls_record,
    xlsb,
    xlsb_cell,
    xlsb_cells,
    xlsb_record,
    xlsb_row,
    xlsb_text,
    zipped,
)
from tests.inputs import read

TABLE = [["id", "price"], ["A", 1]]
XLS_TABLE, XLSB_TABLE = xls_cells(TABLE), xlsb_cells(TABLE)


def refusal(content, **options):
    with pytest.raises(BadInput) as caught:
        read(content, **options)
    return str(caught.value)


def ods_row(*cells, times=1):
    return f'<table:table-row table:number-rows-repeated="{times}">{"".join(cells)}</table:table-row>'


def ods_cell(text="", times=1, attributes='office:value-type="string"'):
    inside = f"{attributes}><text:p>{text}</text:p>" if text else ">"
    return f'<table:table-cell table:number-columns-repeated="{times}" {inside}</table:table-cell>'


ODS_HEADER = ods_row(ods_cell("id"), ods_cell("price"))


@pytest.mark.parametrize("name", ["prices.{}", "prices.csv", "download"])
@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_price_list_gives_the_same_items_in_every_kind_that_libreoffice_saves(kind, name):
    result = read((SAVED / f"prices.{kind}").read_bytes(), name.format(kind))
    assert result.reading.header == (
        *(
            "id",
            "name",
            "brand",
            "Price net",
            "Price gross",
            "zip",
            "ean",
            "on",
            "day",
            "at",
            "opens",
            "took",
        ),
    )
    day, moment = dt.date(2026, 3, 4), dt.datetime(2026, 3, 4, 5, 6, 7)
    first = ["A1", "Säge  fein\nŁódź", "Acme", Decimal("10.5"), Decimal("12.6"), "01067", 4006381333931, True]
    expected = [
        [*first, day, moment, None, None],
        ["007", "Axe", "Acme", 0, 0, "01067", "00007", False, None, None, "08:30:00", "36:00:00"],
    ]
    assert repr([list(item.values()) for item in result.items[:2]]) == repr(expected)
    assert result.problems == {
        6: "Price gross: cell E6 holds the error #DIV/0!. Correct it, or empty it.",
        7: "name: cell B7 holds the error #N/A. Correct it, or empty it.",
    }
    assert result.reading.used["sheets_not_read"] == '"Old", "Notes"'


def xlsb_formula(result):
    return 9, struct.pack("<dHI3sI", result, 0, 3, b"\x1e\1\0", 0)


def test_an_xlsb_workbook_is_read_by_the_same_rules():
    def whole(number, style=0):
        return 2, struct.pack("<i", number << 2 | 2), style

    rows = [
        ["id", "brand", "zip", "day", "on", "price"],
        [(7, b"\1\0\0\0"), "Acme", whole(1067, 1), whole(46085, 2), (4, b"\1"), xlsb_formula(0.1 + 0.2)],
        [whole(7), None, None, None, None, xlsb_formula(0)],
        ["C", (3, b"\x2a")],
        ["D", (11, struct.pack("<BHI3sI", 7, 0, 3, b"\x1e\1\0", 0))],
    ]
    content = xlsb(XLSB_TABLE, xlsb_cells(rows), texts=["x" * 200, "Säge"], hidden=[1], merges=[(1, 2, 1, 1)])
    result = read(content, "prices.xlsb")
    assert [list(item.values()) for item in result.items[:2]] == [
        ["Säge", "Acme", "01067", dt.date(2026, 3, 4), True, Decimal("0.3")],
        [7, "Acme", None, None, None, 0],
    ]
    assert [problem[:36] for problem in result.problems.values()] == [
        "brand: cell B4 holds the error #N/A.",
        "brand: cell B5 holds the error #DIV/",
    ]
    assert result.reading.used["sheets_not_read"] == '"S1"'


def test_xlsb_cells_that_state_no_column_are_not_dropped():
    short = xlsb_record(17, bytes(4) + xlsb_text("Saw"))
    content = xlsb(xlsb_cells([["id", "name"], ["A"]]) + short)
    assert "Save it as xlsx" in refusal(content)


def xls_formula(result):
    """=B2*2 in C2."""
    tokens = b"\x44\1\0\1\xc0\x1e\2\0\5"
    return xls_record(6, "3H8sHIH9s", 1, 2, 0, result, 0, 0, len(tokens), tokens)


def test_a_formula_saved_as_zero_is_refused_only_if_a_binary_workbook_asks_to_be_recalculated():
    rows = [["id", "net", "gross"], ["A", 1]]
    cells, uncalculated = xls_cells(rows) + xls_formula(bytes(8)), xls_record(0x5E, "H", 0)
    assert read(xls(cells)).items[0]["gross"] == 0
    assert "The formula in cell C2" in refusal(xls(uncalculated + cells))
    cells = xlsb_cells(rows) + xlsb_cell(2, *xlsb_formula(0))
    assert read(xlsb(cells)).items[0]["gross"] == 0
    assert "The formula in cell C2" in refusal(xlsb(cells, recalculate=True))


def test_a_formula_with_no_saved_result_rejects_its_row():
    cells = xls_cells([["id", "net", "gross"], ["A", 1]]) + xls_formula(b"\3\0\0\0\0\0\xff\xff")
    assert read(xls(cells)).problems[2].startswith("gross: cell C2 has a formula with no saved result")
    content = ods(ODS_HEADER + ods_row(ods_cell("A"), '<table:table-cell table:formula="of:=1+1"/>'))
    assert read(content).problems[2].startswith("price: cell B2 has a formula with no saved result")


def test_repeated_rows_and_cells_keep_their_places_and_leading_zeros():
    number = ods_cell("007", 2, 'office:value-type="float" office:value="7"')
    rest = ods_row(ods_cell(times=16_384), times=1_048_570)
    result = read(ods(ODS_HEADER + ods_row(ods_cell(), times=3) + ods_row(number, times=2) + rest))
    assert (result.items, result.positions) == ([{"id": "007", "price": "007"}] * 2, [5, 6])


def test_a_comment_does_not_hide_leading_zeros():
    number = ods_cell("007", 1, 'office:value-type="float" office:value="7"')
    comment = "<office:annotation><text:p>New</text:p></office:annotation>"
    content = ods(ODS_HEADER + ods_row(ods_cell("A"), number.replace("<text:p>", f"{comment}<text:p>")))
    assert read(content).items == [{"id": "A", "price": "007"}]


@pytest.mark.parametrize(
    "content",
    [
        xls(XLS_TABLE, settings=xls_record(0x2F, "3H", 0, 1, 1)),
        compound_file(b"", "EncryptedPackage"),
        ods(**{"META-INF/manifest.xml": "<manifest><file-entry><encryption-data/></file-entry></manifest>"}),
    ],
    ids=["xls", "xlsx and xlsb", "ods"],
)
def test_a_password_is_named(content):
    assert refusal(content) == "The workbook is protected by a password. Save it without one."


def test_another_office_document_is_no_workbook():
    assert "not a workbook" in refusal(compound_file(b"", "WordDocument"))
    assert "not a workbook" in refusal(zipped({"[Content_Types].xml": "<a/>", "word/document.xml": "<a/>"}))


def test_a_workbook_of_two_kinds_at_once_is_refused():
    assert "several kinds of workbook" in refusal(
        zipped(parts_of(xlsb(XLSB_TABLE)) | parts_of(ods(ODS_HEADER)))
    )


@pytest.mark.parametrize("kind", ["xls", "ods"])
@pytest.mark.parametrize("share", [0.001, 0.5, 0.85])
def test_a_workbook_that_is_cut_off_is_refused(kind, share):
    content = (SAVED / f"prices.{kind}").read_bytes()
    assert "cut off" in refusal(content[: int(share * len(content))], name=f"prices.{kind}")


def long_xls_text(characters):
    """A list of two shared texts. The first goes on through several records, with two bytes to a character."""
    first = struct.pack("<IIHB", 2, 2, characters, 0) + b"x" * 8000
    rest = [b"\1" + "ł".encode("utf-16-le") * 4000] * ((characters - 8000) // 4000) + [b"\2\0\0ok"]
    return b"".join(
        xls_record(0x3C if n else 0xFC, f"{len(data)}s", data) for n, data in enumerate([first, *rest])
    )


def test_a_shared_text_may_go_on_through_several_records():
    cells = xls_cells([["a", "b"]]) + b"".join(xls_record(0xFD, "3HI", 1, n, 0, n) for n in (0, 1))
    assert read(xls(cells, settings=long_xls_text(16_000))).items == [
        {"a": "x" * 8000 + "ł" * 8000, "b": "ok"}
    ]


BOMBS = {
    "xls stray": (lambda: xls(XLS_TABLE + xls_record(0x203, "3Hd", 65_535, 255, 0, 1)), "as far as IV65536"),
    "xls sheets together": (
        lambda: xls(*[xls_record(0x203, "3Hd", 15_000, 255, 0, 1)] * 7),
        "25,000,000 cells",
    ),
    "xls copies": (
        lambda: xls(
            b"".join(xls_record(0xFD, "3HI", row, 0, 0, 0) for row in range(40_000)),
            settings=long_xls_text(32_000),
        ),
        "MB of text",
    ),
    "xlsb stray": (
        lambda: xlsb(XLSB_TABLE + xlsb_row(1_048_575) + xlsb_cell(16_383, 4, b"\1")),
        "as far as XFD1048576",
    ),
    "xlsb copies": (lambda: xlsb(xlsb_cells([[(7, bytes(4))]] * 2000), texts=["x" * 10**6]), "MB of text"),
    "ods stray": (
        lambda: ods(
            ODS_HEADER + ods_row(ods_cell(), times=10**6) + ods_row(ods_cell(times=999), ods_cell("x"))
        ),
        "as far as ALL1000002",
    ),
    "ods repeats": (lambda: ods(ods_row(ods_cell("x", 16_000), times=10**6)), "25,000,000 cells"),
    "ods rows": (lambda: ods(ods_row(ods_cell("x"), times=10**7)), "1,048,576 rows"),
    "ods copies": (lambda: ods(ods_row(ods_cell("x" * 10**4), times=10**6)), "MB of text"),
    "ods spaces": (lambda: ods(ods_row(ods_cell('<text:s text:c="4000000000"/>'))), "MB of text"),
    "ods sheets": (lambda: ods(*[""] * 1001), "more than 1,000 sheets"),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_a_small_workbook_that_would_exhaust_memory_is_refused(bomb):
    make, message = BOMBS[bomb]
    assert message in refusal(make())


@pytest.mark.parametrize("content", [xls(XLS_TABLE), xlsb(XLSB_TABLE), ods(ODS_HEADER * 2)], ids=len)
def test_the_limit_on_entries_is_a_setting(content, settings):
    assert read(content).reading.header == ("id", "price")
    settings.LOADBAY_MAX_WORKBOOK_ENTRIES = 5
    assert "LOADBAY_MAX_WORKBOOK_ENTRIES" in refusal(content)


@pytest.mark.parametrize(("write", "cells"), [(xls, xls_cells), (xlsb, xlsb_cells)])
def test_the_limits_on_size_and_sheets_are_settings(write, cells, settings):
    content = write(cells([["x" * 4000]] * 140), b"")
    assert read(content, header_row=0).items
    settings.LOADBAY_MAX_BINARY_WORKBOOK_MB = 1
    assert "LOADBAY_MAX_BINARY_WORKBOOK_MB" in refusal(content)
    settings.LOADBAY_MAX_SHEETS = 1
    assert "LOADBAY_MAX_SHEETS" in refusal(write(b"", b""))
