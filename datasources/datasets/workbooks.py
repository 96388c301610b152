"""A dataset as an xlsx workbook. What a spreadsheet would change goes in as text, or is refused."""

from collections.abc import Callable
from typing import IO, Any

import polars as pl
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from datasources.datasets.records import count_records, pages
from datasources.datasets.table import DatasetTable
from edl import values
from edl.data.sheets import FIRST_DAY, MAX_CHARACTERS, MAX_DIGITS, MAX_ROWS, escaped, too_long
from edl.errors import Refused
from edl.values import FieldType

_NUMBERS = (FieldType.INTEGER, FieldType.DECIMAL, FieldType.FLOAT)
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
        sheet.append(_texts(escaped(pl.Series(list(table.columns or table.key))), literal))
        for page in pages(table):
            columns = []
            for field, column in page.values.items():
                type = table.columns[field].type
                text = escaped(values.to_text(column, type))
                if len(long := too_long(text).arg_true()):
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
        native, fits = column, column >= FIRST_DAY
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
