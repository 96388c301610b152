"""The result of reading a column, and the steps by which the readers build it.

A step in polars costs about as much for one cell as for thousands, so readers skip the steps no cell needs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass(frozen=True, eq=False)
class Parsed:
    """`values` is null where a cell is null, absent or bad.

    `causes` is None when all cells are good. Otherwise it is null for the good ones, and for the others
    completes a sentence such as `Row 812, price: "12,3,4" is not a number.`
    """

    values: pl.Series
    causes: pl.Series | None = None

    def rejecting(self, bad: pl.Series, cause: str) -> "Parsed":
        """Reject the marked cells too. A cell keeps its first cause."""
        if not bad.any():
            return self
        rows = (bad if self.causes is None else bad & self.causes.is_null()).arg_true()
        return Parsed(self.values.clone().scatter(rows, None), self._causes().scatter(rows, cause))

    def rereading(self, cells: pl.Series, text: pl.Series, read: Callable[[pl.Series], "Parsed"]) -> "Parsed":
        """Put in what `read` makes of the marked cells, none of which has a cause yet."""
        if not cells.any():
            return self
        if cells.all(ignore_nulls=False):
            return read(text)
        rows = cells.arg_true()
        part = read(text.gather(rows))
        causes = self.causes if part.causes is None else self._causes().scatter(rows, part.causes)
        return Parsed(self.values.clone().scatter(rows, part.values), causes)

    def finishing(
        self, text: pl.Series, read: Callable[[pl.Series], "Parsed"], hopeful: str, cause: str
    ) -> "Parsed":
        """Settle the cells for which a fast path found no value.

        Blank ones are null, `read` gets those that match `hopeful`, trimmed, and the others get `cause`.
        """
        if self.values.null_count() == text.null_count():
            return self

        def settle(rest: pl.Series) -> Parsed:
            rest = trimmed(rest)
            matches = rest.str.contains(hopeful)
            hopeless = Parsed(nulls(len(rest), self.values.dtype)).rejecting(~matches, cause)
            return hopeless.rereading(matches, rest, read)

        missing = self.values.is_null()
        return self.rereading(missing & text.is_not_null() if text.has_nulls() else missing, text, settle)

    def _causes(self) -> pl.Series:
        return nulls(len(self.values), pl.String()) if self.causes is None else self.causes.clone()


def nulls(size: int, dtype: pl.DataType) -> pl.Series:
    return pl.Series([None], dtype=dtype).new_from_index(0, size)


def keeping(values: pl.Series, good: pl.Series) -> pl.Series:
    """The values, with nulls in place of those that are not good."""
    return values if good.all() else values.set(~good, None)


def mapped(cells: pl.Series, convert: Callable[[Any], Any], dtype: pl.DataType) -> pl.Series:
    """Call `convert` once for each distinct cell, for columns that hold few."""
    distinct = cells.unique().drop_nulls()
    converted = pl.Series([convert(cell) for cell in distinct.to_list()], dtype=dtype)
    if not cells.has_nulls() and len(distinct) == 1:
        return converted.new_from_index(0, len(cells))
    if converted.null_count() == len(converted):
        return nulls(len(cells), dtype)
    return cells.replace_strict(distinct, converted, default=None, return_dtype=dtype)


def trimmed(text: pl.Series) -> pl.Series:
    """The text without white space around it, and null where nothing else is there."""
    text = text.str.strip_chars()
    return keeping(text, text != "")
