"""A sheet's values from calamine, with what its survey adds to them."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Any

from python_calamine import CalamineSheet

from datasources.formats.headers import HEAD_ROWS, trimmed
from datasources.formats.xlsx.cells import read_cell
from datasources.formats.xlsx.survey import Survey
from edl.data.names import folded
from edl.errors import BadInput, is_panic


class Sheet:
    """A sheet's values. Rows count from 1, and columns from 0 at the first that has a value."""

    def __init__(self, cells: CalamineSheet, survey: Survey) -> None:
        self._cells, self.survey = cells, survey
        self.name = cells.name
        self.empty = cells.start is None
        #: False for a sheet with one row or column, such as a note on the export.
        self.is_table = cells.width > 1 and cells.height > 1
        #: The number in the sheet, from 1, of column 0.
        self.first_column = (cells.start or (0, 0))[1] + 1
        self.last_row = (cells.end or (0, 0))[0] + 1
        self.faults = {row: (at - self.first_column, fault) for row, (at, fault) in survey.faults.items()}
        merges = survey.merges
        if merges is None:
            ranges = cells.merged_cell_ranges
            merges = [(top + 1, bottom + 1, left + 1, right + 1) for (top, left), (bottom, right) in ranges]
        #: The first and last row and the first and last column of each merged range.
        self.merges = [
            (top, bottom, left - self.first_column, right - self.first_column)
            for top, bottom, left, right in merges
            if 0 <= left - self.first_column < cells.width
        ]

    def rows(self) -> Iterator[list[Any]]:
        """Every row from the sheet's first, all of one length. The last may hold only faults."""
        padded, corrections = self.survey.padded, self.survey.corrections
        for number, row in enumerate(self._converted(), 1):
            for column, width in padded.get(number, ()):
                place = column - self.first_column
                if 0 <= place < len(row) and (text := read_cell(row[place])[0] or "").isdigit():
                    row[place] = text.zfill(width)
            for column, value in corrections.get(number, ()):
                if 0 <= (place := column - self.first_column) < len(row):
                    row[place] = value
            yield row
        for _ in range(self.last_row, max(self.faults, default=0)):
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
        wanted = set(map(folded, names))
        rows = islice(self.rows(), HEAD_ROWS)
        return any(wanted <= {folded(trimmed(str(cell))) for cell in row} for row in rows)
