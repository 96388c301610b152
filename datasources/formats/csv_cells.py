"""Parses a block of well-quoted CSV rows into a frame of text, with one row for each, empty or not."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

import polars as pl

from edl.data import limits
from edl.data.text import count_byte

#: The column that has a row's first cell beyond those asked for, unless they are all blank.
SURPLUS = "surplus"

# The fast parser needs a column for every cell, so it is given spare ones, and more if rows overflow.
_SPARES = (0, 2, 8, 32)


def rows_of(data: bytes, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))  # Rows have a stated limit of their own.
    return csv.reader(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), delimiter=separator)


class CellParser:
    """Gives frames with the columns "0", "1" and so on, and SURPLUS. An empty cell is null."""

    def __init__(self, separator: str, width: int) -> None:
        self.separator = separator
        self.width = width
        self.spares = list(_SPARES)

    def frames(self, data: bytes) -> Iterator[pl.DataFrame]:
        # Short rows are padded, so a block's size does not bound its frame's.
        too_many = count_byte(data, b"\n") * (self.width + self.spares[0]) > limits.BATCH_CELLS
        if too_many and (middle := _row_end(data, len(data) // 2)) < len(data):
            yield from self.frames(data[:middle])
            yield from self.frames(data[middle:])
        elif (frame := self.fast(data, self.spares[0])) is not None:
            yield frame
        elif len(self.spares) > 1:
            del self.spares[0]
            yield from self.frames(data)
        else:
            yield from self.general(data)

    def fast(self, data: bytes, spare: int) -> pl.DataFrame | None:
        """None if a row has more surplus cells than there are spare columns."""
        names = [str(number) for number in range(self.width + spare)]
        try:
            # Our own first line keeps polars from skipping empty rows or looking for magic numbers.
            frame = pl.read_csv(
                self.separator.join(names).encode() + b"\n" + data,
                separator=self.separator,
                schema=dict.fromkeys(names, pl.String),
                null_values="",
                truncate_ragged_lines=False,
            )
        except pl.exceptions.PolarsError:
            return None
        beyond = [pl.col(name) for name in names[self.width :] if frame[name].null_count() < len(frame)]
        filled = [pl.when(cell.str.strip_chars() != "").then(cell) for cell in beyond]
        surplus = pl.coalesce(*filled, pl.lit(None, pl.String)).alias(SURPLUS)
        return frame.with_columns(surplus).drop(names[self.width :])

    def general(self, data: bytes) -> Iterator[pl.DataFrame]:
        rows = rows_of(data, self.separator)
        names = [*map(str, range(self.width)), SURPLUS]
        while part := list(map(self._fitted, islice(rows, limits.batch_size(10_000, self.width)))):
            columns = ([cell or None for cell in column] for column in zip(*part, strict=True))
            yield pl.DataFrame(dict(zip(names, columns, strict=True)), dict.fromkeys(names, pl.String))

    def _fitted(self, row: list[str]) -> list[str]:
        surplus = next(filter(str.strip, row[self.width :]), "")
        return [*row[: self.width], *[""] * (self.width - len(row)), surplus]


def _row_end(data: bytes, at: int) -> int:
    """The end of the row before the one that `at` is in or, if that is the first, the end of that row."""
    for step, limit in ((-1, 0), (1, len(data))):
        end, quotes = at, data.count(b'"', 0, at)
        while end != limit:
            line = data.rfind(b"\n", 0, end - 1) + 1 if step < 0 else data.index(b"\n", end) + 1
            quotes, end = quotes + data.count(b'"', min(line, end), max(line, end)), line
            if end and quotes % 2 == 0:
                return end
    return len(data)
