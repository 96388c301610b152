"""The table on a sheet as batches, by the rules that a CSV file is read by."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import polars as pl
from python_calamine import CellError

from datasources.formats.footers import rejecting_totals
from datasources.formats.headers import HEAD_ROWS, Header, find_header
from datasources.formats.xlsx.cells import read_cell, read_column
from datasources.formats.xlsx.merges import filled_down, header_tiers, joined_header
from datasources.formats.xlsx.sheet import Sheet
from datasources.formats.xlsx.survey import RECALCULATE, cell_name, holds_error
from edl.data import limits
from edl.data.batches import Batch
from edl.data.types import Reading
from edl.errors import BadInput

#: As Python objects, rows take several times the memory that they take in a batch.
_ROWS_AT_ONCE = 2_000


def table_batches(sheet: Sheet, header: Header, reading: Reading) -> Iterator[Batch]:
    items = (
        (number, row)
        for number, row in islice(enumerate(sheet.rows(), 1), header.row, None)
        if _is_item(row, header) or number in sheet.faults
    )
    rows = filled_down(items, sheet.merges)
    size = limits.batch_size(min(reading.size, _ROWS_AT_ONCE), len(next(sheet.rows())))

    def batches() -> Iterator[Batch]:
        while taken := list(islice(rows, size)):
            yield _batch(sheet, header, *zip(*taken, strict=True))

    for batch in rejecting_totals(batches()):
        _refuse_zero_formulas(sheet, batch)
        yield batch


def _refuse_zero_formulas(sheet: Sheet, batch: Batch) -> None:
    """A program that cannot calculate saves 0 for each result. In a rejected row that does no harm."""
    formulas = sheet.survey.zero_formulas
    for row in batch.positions.filter(batch.problems.is_null()) if formulas else ():
        if row in formulas:
            column, formula = formulas[row]
            raise BadInput(
                f"The formula {f'={formula[:80]} ' if formula else ''}in cell {cell_name(row, column)} of the"
                f' sheet "{sheet.name}" was saved as 0, and the workbook asks to be recalculated, so that'
                f" may not be its result. {RECALCULATE}"
            )


def sheet_header(sheet: Sheet, reading: Reading, header_row: int | None) -> Header:
    head, wanted = [], HEAD_ROWS + (header_row or 0)
    for row in sheet.rows():
        head.append(row)
        wanted += row.count(None) == len(row)
        if len(head) >= wanted:
            break
    texts: list[Sequence[str | None]] = [[read_cell(cell)[0] for cell in row] for row in head]
    header = find_header(texts, reading, header_row)
    merges = [merge for merge in sheet.merges if merge[0] <= len(head)]
    if header.row and len(tiers := header_tiers(head, merges, header.row, is_last=bool(header_row))) > 1:
        texts[tiers[-1] - 1] = joined_header(texts, merges, tiers, reading.key_fields + reading.known_fields)
        header = find_header(texts, reading, tiers[-1])
    if header.row in sheet.faults:
        raise BadInput(f"Row {header.row}, the header, {sheet.faults[header.row][1]}")
    return header


def _is_blank(cell: Any) -> bool:
    return cell is None or (type(cell) is str and not cell.strip())


def _is_item(row: list[Any], header: Header) -> bool:
    """A blank row is no item, and neither is the header where it is repeated."""
    first = row[header.start]
    if header.row and type(first) is str and first.strip() not in ("", header.cells[0]):
        return True
    if all(map(_is_blank, row)):
        return False
    pairs = zip(row[header.start :], header.cells, strict=False)
    return not header.row or any((read_cell(cell)[0] or "").strip() != name for cell, name in pairs)


def _batch(sheet: Sheet, header: Header, numbers: Sequence[int], rows: Sequence[list[Any]]) -> Batch:
    text, kinds = {}, {}
    problems: dict[int, str] = {}

    def report(number: int, column: int, fault: str) -> None:
        field = f"{header.names[column - header.start]}: " if header.start <= column < header.stop else ""
        problems.setdefault(number, f"{field}cell {cell_name(number, column + sheet.first_column)} {fault}")

    for column, values in enumerate(zip(*rows, strict=True)):
        if header.start <= column < header.stop:
            name = header.names[column - header.start]
            text[name], kinds[name] = read_column(values)
            if CellError in set(map(type, values)):
                for number, value in zip(numbers, values, strict=True):
                    if type(value) is CellError:
                        report(number, column, holds_error(value.value))
        elif values.count(None) < len(values):
            for number, value in zip(numbers, values, strict=True):
                if not _is_blank(value):
                    shown = (read_cell(value)[0] or "")[:80]
                    report(number, column, f'holds "{shown}", outside the table. Give its column a header.')
    for number in numbers if sheet.faults else ():
        if number in sheet.faults:
            report(number, *sheet.faults[number])
    found = pl.Series([problems.get(number) for number in numbers], dtype=pl.String) if problems else None
    return Batch.of_columns(text, numbers, kinds=kinds, problems=found)
