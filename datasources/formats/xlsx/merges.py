"""Merged cells: a header in several tiers, and a value that stands for several rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from datasources.formats.headers import trimmed

#: A range's first and last row, from 1, and its first and last column, from 0.
Merge = tuple[int, int, int, int]
Rows = Sequence[Sequence[Any]]


def header_tiers(rows: Rows, merges: Sequence[Merge], found: int, *, is_last: bool) -> range:
    """The rows of the header that the row `found` belongs to."""
    top = bottom = found
    while top > 1 and _heads_next_row(rows, merges, top - 1):
        top -= 1
    while not is_last and bottom < len(rows) and _heads_next_row(rows, merges, bottom):
        bottom += 1
    return range(top, bottom + 1)


def _heads_next_row(rows: Rows, merges: Sequence[Merge], number: int) -> bool:
    """Whether a row's merged cells name groups of columns that the next row names one by one."""
    upper, lower = rows[number - 1], rows[number]
    groups = [
        left
        for top, bottom, left, right in merges
        if bottom == number and rows[top - 1][left] and sum(map(bool, lower[left : right + 1])) > 1
    ]
    if not groups or not all(cell is None or isinstance(cell, str) for cell in lower):
        return False
    if any(top <= number < bottom for top, bottom, _, _ in merges):
        return True
    # A lone merged cell is a title, and a plain cell with text below it is a header over its first item.
    used = [column for column, cell in enumerate(upper) if cell is not None]
    return len(used) > 1 and all(column in groups or not lower[column] for column in used)


def joined_header(rows: Rows, merges: Sequence[Merge], tiers: range, known: Iterable[str]) -> list[str]:
    """The last tier where it tells all columns apart, and else each one's tiers joined, as in "Price net".

    A name that the Process expects stays alone.
    """
    grid = {number: [trimmed(str(cell or "")) for cell in rows[number - 1]] for number in tiers}
    for top, _, left, right in merges:
        if top in tiers[:-1]:
            for column in range(left, min(right + 1, len(grid[top]))):
                grid[top][column] = grid[top][left]
    last = [cell.casefold() for cell in grid[tiers[-1]]]
    named = [name for name, *cells in zip(last, *grid.values(), strict=True) if any(cells)]
    if all(named) and len(set(named)) == len(named):
        return grid[tiers[-1]]
    alone = {name.casefold() for name in known if last.count(name.casefold()) == 1}
    return [
        cells[-1] if cells[-1].casefold() in alone else " ".join(filter(None, cells))
        for cells in zip(*grid.values(), strict=True)
    ]


def filled_down(
    rows: Iterable[tuple[int, list[Any]]], merges: Iterable[Merge]
) -> Iterator[tuple[int, list[Any]]]:
    """Give a cell that is merged down a column to each of the rows that it covers."""
    starts = defaultdict(list)
    for top, bottom, left, _ in merges:
        if bottom > top:
            starts[top].append((left, bottom))
    running: dict[int, tuple[int, Any]] = {}
    for number, row in rows:
        if running:
            running = {column: merge for column, merge in running.items() if merge[0] >= number}
            for column, (_, value) in running.items():
                row[column] = value
        for column, bottom in starts.get(number, ()):
            running[column] = bottom, row[column]
        yield number, row
