"""Finding the rows of a table that have only one cell, as headings and closing lines do."""

import polars as pl

from edl.data.batches import Batch
from edl.data.findings import Findings

_NONE = pl.DataFrame(schema={"position": pl.Int64, "text": pl.String, "in_first_column": pl.Boolean})


def filled_cells(batch: Batch) -> pl.Series:
    """How many of each item's cells are not blank. Counting stops once every item has two."""
    counts = pl.zeros(len(batch), pl.UInt32, eager=True)
    for field in batch.fields:
        counts += (batch.text(field).str.strip_chars_start() != "").fill_null(False)
        if (counts > 1).all():
            break
    return counts


def single_cells(findings: Findings, batch: Batch) -> pl.DataFrame:
    """The `position` and `text` of each such row, and whether that is `in_first_column`.

    A list of keys alone has none, and a deletion is none.
    """
    if not findings.has_stray_cells or not batch.fields:
        return _NONE
    single = (filled_cells(batch) == 1) & ~batch.deletes
    for field in batch.fields:  # A retry lacks the cells that newer items have supplied.
        single &= batch.has(field)
    rows = batch.filter(single)
    cells = [rows.text(field).str.strip_chars().replace("", None) for field in rows.fields]
    text = pl.select(pl.coalesce(cells)).to_series()
    found = pl.DataFrame(
        {"position": rows.positions, "text": text, "in_first_column": cells[0].is_not_null()}
    )
    # The rows of a group share a position.
    return found.filter(~rows.positions.is_in(batch.positions.filter(~single).implode()))


def headings(cells: pl.DataFrame) -> pl.Series:
    """The positions of those single cells that need no key. Any other may be a record that has lost its."""
    return cells.filter("in_first_column").get_column("position")


def holds_whole_row(cells: pl.DataFrame, columns: int) -> bool:
    """Whether a single cell has enough separators to be a record that was not split, such as `B2;Pen;5`."""
    if cells.is_empty() or columns < 3:
        return False
    return any((cells["text"].str.count_matches(mark, literal=True) >= columns - 1).any() for mark in "\t;|,")
