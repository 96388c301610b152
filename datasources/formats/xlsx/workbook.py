"""Opening a workbook safely, and choosing its sheet."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any

from lxml import etree
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from datasources.formats.headers import HEAD_ROWS, trimmed
from datasources.formats.xlsx.cells import read_cell
from datasources.formats.xlsx.package import Package
from datasources.formats.xlsx.survey import Survey
from edl.errors import BadInput, is_panic

RECALCULATE = "Open the workbook in a spreadsheet and save it again."
_DAMAGE = (
    *(CalamineError, etree.XMLSyntaxError, zipfile.BadZipFile, zlib.error),
    *(EOFError, OSError, RuntimeError, ValueError),
)


class Sheet:
    """A sheet's values. Rows count from 1, and columns from 0 at the first that has a value."""

    def __init__(self, cells: CalamineSheet, survey: Survey) -> None:
        self._cells, self._padded = cells, survey.padded
        self.name = cells.name
        self.empty = cells.start is None
        #: False for a sheet with one row or column, such as a note on the export.
        self.is_table = cells.width > 1 and cells.height > 1
        #: The number in the sheet, from 1, of column 0.
        self.first_column = (cells.start or (0, 0))[1] + 1
        self.last_row = (cells.end or (0, 0))[0] + 1
        self.uncalculated = {row: column - self.first_column for row, column in survey.uncalculated.items()}
        #: The first and last row and the first and last column of each merged range.
        self.merges = [
            (top + 1, bottom + 1, left + 1 - self.first_column, right + 1 - self.first_column)
            for (top, left), (bottom, right) in cells.merged_cell_ranges
            if 0 <= left + 1 - self.first_column < cells.width
        ]

    def rows(self) -> Iterator[list[Any]]:
        """Every row from the sheet's first, all of one length. The last may hold only formulas."""
        for number, row in enumerate(self._converted(), 1):
            for column, width in self._padded.get(number, ()):
                place = column - self.first_column
                if 0 <= place < len(row) and (text := read_cell(row[place])[0] or "").isdigit():
                    row[place] = text.zfill(width)
            yield row
        for _ in range(self.last_row, max(self.uncalculated, default=0)):
            yield [None] * self._cells.width

    def _converted(self) -> Iterator[list[Any]]:
        rows: Iterator[list[Any]] = self._cells.iter_rows(preserve_errors=True, empty_as_none=True)
        for number in count(1):
            try:
                row = next(rows, None)
            except BaseException as error:
                if not (isinstance(error, OverflowError) or is_panic(error)):
                    raise
                raise BadInput(
                    f'Row {number} of the sheet "{self.name}" has a number that is too large for its date or'
                    " time format. Format that cell as a number."
                ) from error
            if row is None:
                return
            yield row

    def has_columns(self, names: Sequence[str]) -> bool:
        wanted = {name.strip().casefold() for name in names}
        rows = islice(self.rows(), HEAD_ROWS)
        return any(wanted <= {trimmed(str(cell)).casefold() for cell in row} for row in rows)


def open_sheet(path: Path, chosen: str, key_fields: Sequence[str]) -> Sheet:
    with path.open("rb") as file:
        try:
            return _choose(path, Package(zipfile.ZipFile(file), path.stat().st_size), chosen, key_fields)
        except BaseException as error:
            if not (isinstance(error, _DAMAGE) or is_panic(error)):
                raise
            raise BadInput(
                f"The workbook is damaged or cut off: {error}. Open it in a spreadsheet and save it again."
            ) from error


def _choose(path: Path, package: Package, chosen: str, key_fields: Sequence[str]) -> Sheet:
    # Given a path, calamine would go by its suffix.
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:

        def load(name: str) -> Sheet:
            survey = Survey(package, name)
            return Sheet(workbook.get_sheet_by_name(name, load_merged_cells=True), survey)

        sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if chosen:
            names = [_named(chosen, [each.name for each in sheets])]
        else:
            names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        first: Sheet | None = None
        for sheet in map(load, names):
            if sheet.empty and sheet.uncalculated:
                raise BadInput(
                    f'The sheet "{sheet.name}" holds only formulas with no saved result. {RECALCULATE}'
                )
            if not sheet.empty:
                if sheet.has_columns(key_fields) if key_fields else sheet.is_table:
                    return sheet
                if first is None or (sheet.is_table and not first.is_table):
                    first = sheet
    if first is None:
        raise BadInput(f'The sheet "{names[0]}" is empty.' if chosen else "The workbook is empty.")
    return first


def _named(chosen: str, names: list[str]) -> str:
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    if name := chosen if chosen in names else known.get(chosen.strip().casefold()):
        return name
    raise BadInput(f'The workbook has no sheet "{chosen}". Its sheets are: {", ".join(names)}.')
