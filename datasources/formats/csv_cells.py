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
        frame = self.fast(data)
        return self.general(data) if frame is None else iter([frame])

    def fast(self, data: bytes) -> pl.DataFrame | None:
        lines = count_byte(data, b"\n")
        for spare in tuple(self.spares):
            names = [str(number) for number in range(self.width + spare)]
            if lines * len(names) > 4 * limits.BATCH_CELLS:
                return None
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
                self.spares = self.spares[1:] or self.spares
                continue
            beyond = [pl.col(name) for name in names[self.width :] if frame[name].null_count() < len(frame)]
            filled = [pl.when(cell.str.strip_chars() != "").then(cell) for cell in beyond]
            surplus = pl.coalesce(*filled, pl.lit(None, pl.String)).alias(SURPLUS)
            return frame.with_columns(surplus).drop(names[self.width :])
        return None

    def general(self, data: bytes) -> Iterator[pl.DataFrame]:
        rows = rows_of(data, self.separator)
        names = [*map(str, range(self.width)), SURPLUS]
        while part := list(map(self._fitted, islice(rows, limits.batch_size(10_000, self.width)))):
            columns = ([cell or None for cell in column] for column in zip(*part, strict=True))
            yield pl.DataFrame(dict(zip(names, columns, strict=True)), dict.fromkeys(names, pl.String))

    def _fitted(self, row: list[str]) -> list[str]:
        surplus = next(filter(str.strip, row[self.width :]), "")
        return [*row[: self.width], *[""] * (self.width - len(row)), surplus]
