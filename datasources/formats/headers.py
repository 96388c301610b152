"""Finds a table's header under its title rows, and names its columns. Works on plain rows of cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django import forms

from edl.data import limits
from edl.data.names import folded
from edl.data.options import ReadingOptions
from edl.data.types import Reading
from edl.errors import BadInput

#: How many rows `find_header` wants to see, from the first or, if that is set, from the header row.
HEAD_ROWS = 100

Row = Sequence[Any]
NUMERIC = re.compile(r"[\d\s.,:/+%€$£-]+")


class TableOptions(ReadingOptions):
    header_row = forms.IntegerField(
        required=False,
        min_value=0,
        max_value=10_000,
        help_text="The number of the row that names the columns, or 0 for none. Unless set, it is found.",
    )


@dataclass(frozen=True)
class Header:
    #: The header's row number, from 1, or 0 where the table has none. Items start below it.
    row: int
    #: The index of the first column. Cells before it, and after the last named one, are surplus.
    start: int
    names: tuple[str, ...]
    #: The named columns' header cells, trimmed. A later row that has just these is no item.
    cells: tuple[str, ...] = ()

    @property
    def stop(self) -> int:
        return self.start + len(self.names)


def find_header(rows: Sequence[Row], reading: Reading, header_row: int | None = None) -> Header:
    """Find the header among a table's first rows, empty ones included, and record it on `reading`."""
    texts = [["" if cell is None else trimmed(str(cell)) for cell in row] for row in rows]
    if header_row and not (header_row <= len(texts) and any(texts[header_row - 1])):
        raise BadInput(f"Row {header_row} is set as the header, but it is empty. Check the header row.")
    if header_row == 0 or not any(map(any, texts)):
        width = max(map(_extent if header_row is None else len, texts), default=0)
        limits.FIELDS.check(width)
        header = Header(0, 0, column_names([""] * width))
    else:
        number = header_row or (_by_names(texts, reading) or _by_shape(texts))
        header = _header(number, texts[number - 1], [row for row in texts[number:] if any(row)])
    limits.FIELDS.check(len(header.names))
    reading.noun, reading.header, reading.used["header_row"] = "Row", header.names, header.row
    return header


def column_names(cells: Sequence[str]) -> tuple[str, ...]:
    """Name a blank header `column_3`, after its place, and a repeated one `price_2`."""
    taken, names = set(cells), dict[str, None]()
    counts: dict[str, int] = {}
    for place, cell in enumerate(cells, 1):
        name = stem = cell or f"column_{place}"
        while name in names or (name != cell and name in taken):
            counts[stem] = counts.get(stem, 1) + 1
            name = f"{stem}_{counts[stem]}"
        names[name] = None
    return tuple(names)


def trimmed(cell: str) -> str:
    return cell.replace("\ufeff", "").replace("\u200b", "").strip()


def _header(number: int, cells: list[str], body: list[list[str]]) -> Header:
    def filled(column: int) -> int:
        return sum(1 for row in body if column < len(row) and row[column])

    limits.FIELDS.check(_extent(cells))
    cells = cells[: min(max(map(_extent, [cells, *body])), limits.FIELDS.value + 1)]
    start = next(column for column, cell in enumerate(cells) if cell or filled(column))
    # A column with no name at the end counts if most rows use it. A lone value there is a surplus cell.
    stop = 1 + max(column for column, cell in enumerate(cells) if cell or 2 * filled(column) > len(body))
    return Header(number, start, column_names(cells[start:stop]), tuple(cells[start:stop]))


def _by_names(rows: list[list[str]], reading: Reading) -> int | None:
    """The first row with most of the expected names that any has: a key field at least, or two others."""
    keys = set(map(folded, reading.key_fields))
    known = set(map(folded, reading.expected_names))
    scores = []
    for row in rows:
        found = known.intersection(map(folded, filter(None, row))) if known else set()
        scores.append(len(found) if found & keys or len(found) > 1 else 0)
    best = max(scores)
    return next((number for number, score in enumerate(scores, 1) if 2 * score > best), None)


def _by_shape(rows: list[list[str]]) -> int:
    """The first row as wide as the table, if all above it look like titles. Otherwise the first row."""
    used = [index for index, row in enumerate(rows) if any(row)]
    start = min(len(rows[index]) - _extent(rows[index][::-1]) for index in used[len(used) // 2 :])
    widths = sorted(_extent(rows[index]) - start for index in used[len(used) // 2 :])
    width = widths[len(widths) * 3 // 4]
    for place, index in enumerate(used):
        if not _is_title(rows[index], width, rows[index + 1 : index + 6]):
            # Where in doubt take the first row: a wrong header shows, and a skipped item does not.
            body = [rows[below] for below in used[place + 1 :]]
            return (index if _heads(rows[index], body) else used[0]) + 1
    return used[0] + 1


def _heads(row: list[str], body: list[list[str]]) -> bool:
    starts_with_word = not NUMERIC.fullmatch(next(filter(None, row)))
    return starts_with_word and 2 * sum(sum(map(bool, below)) > 1 for below in body) >= max(len(body), 1)


def _is_title(row: list[str], width: int, below: list[list[str]]) -> bool:
    cells = [cell for cell in row if cell]
    # A table of two columns may leave the first without a name.
    if width == 1 or (width == len(row) == 2 and not row[0]):
        return False
    if len(cells) == 1 or cells[0].startswith("# ") or (len(cells) == 2 and cells[0].endswith(":")):
        return True
    if len(cells) >= width:
        return False
    # A narrow row is a title if the table's first row, further down, is all words and a gap lies between.
    first = next((index for index, later in enumerate(below) if sum(map(bool, later)) >= width), None)
    if first is None or any(NUMERIC.fullmatch(cell) for cell in below[first]):
        return False
    return 2 * len(cells) <= width or not all(map(any, below[:first]))


def _extent(row: list[str]) -> int:
    return next((len(row) - index for index, cell in enumerate(reversed(row)) if cell), 0)
