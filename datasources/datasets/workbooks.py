"""A dataset as an xlsx workbook. What a spreadsheet would change goes in as text, or is refused."""

import re
from collections.abc import Callable
from datetime import date
from typing import IO, Any

import polars as pl
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from datasources.datasets.records import count_records, pages
from datasources.datasets.table import DatasetTable
from edl import values
from edl.errors import Refused
from edl.values import FieldType

MAX_ROWS, MAX_CHARACTERS, MAX_DIGITS = 1_048_576, 32_767, 15
#: Spreadsheets disagree about the days before this one.
_FIRST_DAY = date(1900, 3, 1)
_NUMBERS = (FieldType.INTEGER, FieldType.DECIMAL, FieldType.FLOAT)
_NOT_IN_XML = "[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_INSTEAD = "Export it as csv or jsonl."


def write_workbook(table: DatasetTable, into: IO[bytes]) -> None:
    """Nothing is written unless every record fits."""
    if count_records(table.dataset, at_most=MAX_ROWS) >= MAX_ROWS:
        raise Refused(f"The dataset has more than the {MAX_ROWS - 1:,} records that fit a sheet. {_INSTEAD}")
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Records")
    sheet.freeze_panes = "A2"

    def literal(text: str) -> Any:
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        return cell

    try:
        sheet.append(_texts(_escaped(pl.Series(list(table.columns or table.key))), literal))
        for page in pages(table):
            columns = []
            for field, column in page.values.items():
                type = table.columns[field].type
                text = _escaped(values.to_text(column, type))
                if len(long := _too_long(text).arg_true()):
                    raise Refused(
                        f'Record "{page.keys[long[0]]}", {field}: the value is longer than the'
                        f" {MAX_CHARACTERS:,} characters that fit a cell. {_INSTEAD}"
                    )
                columns.append(_cells(column, text, type, literal))
            for row in zip(*columns, strict=True):
                sheet.append(row)
    except BaseException:
        sheet.close()
        raise
    workbook.save(into)


def _cells(column: pl.Series, text: pl.Series, type: FieldType, literal: Callable[[str], Any]) -> list[Any]:
    if type == FieldType.BOOLEAN:
        return column.to_list()
    if type == FieldType.DATE:
        native, fits = column, column >= _FIRST_DAY
    elif type in _NUMBERS:
        native = text.cast(pl.Float64, strict=False)
        digits = values.normalised(column, type).str.replace_all(r"e.*|\D", "").str.strip_chars_start("0")
        in_range = native.abs().is_between(1e-300, 1e300) | (digits == "")
        fits = (digits.str.len_bytes() <= MAX_DIGITS) & in_range & native.is_finite()
    else:
        # Times are among these: a cell has no time zone, and no microseconds.
        return _texts(text, literal)
    cells = native.to_list()
    for index in (~fits).arg_true():
        cells[index] = text[index]
    return cells


def _texts(text: pl.Series, literal: Callable[[str], Any]) -> list[Any]:
    cells = text.to_list()
    # openpyxl would take these for formulas and error values.
    for index in text.str.contains("^[=#]").arg_true():
        cells[index] = literal(cells[index])
    return cells


def _escaped(text: pl.Series) -> pl.Series:
    """The format writes a character that XML lacks as _xHHHH_, and so must escape text that looks so."""
    if not len(found := text.str.contains(f"{_NOT_IN_XML}|_x[0-9A-Fa-f]{{4}}").arg_true()):
        return text
    pattern = re.compile(f"{_NOT_IN_XML}|_(?=x[0-9A-Fa-f]{{4}})")
    escaped = [pattern.sub(lambda match: f"_x{ord(match[0]):04X}_", cell) for cell in text[found]]
    return text.clone().scatter(found, escaped)


def _too_long(text: pl.Series) -> pl.Series:
    """A spreadsheet counts UTF-16 units."""
    return text.str.len_chars() + text.str.count_matches(r"[\x{10000}-\x{10FFFF}]") > MAX_CHARACTERS
