"""Typed items, by column, on their way into a table."""

from dataclasses import dataclass, fields
from typing import Any, Self

import polars as pl


@dataclass(frozen=True)
class Records:
    keys: pl.Series
    positions: pl.Series
    deletes: pl.Series
    #: By field, the key's included.
    values: dict[str, pl.Series]
    #: Which records have a field. It lists only the fields that some lack.
    has: dict[str, pl.Series]
    digests: pl.Series
    #: False for a record that the table is thought to lack.
    expected: pl.Series

    def __len__(self) -> int:
        return len(self.keys)

    def filter(self, mask: pl.Series) -> Self:
        return self if mask.all() else self.take(mask.arg_true())

    def take(self, indexes: pl.Series) -> Self:
        # As one frame, since each call into polars costs more than a column's own work.
        parts: list[Any] = [getattr(self, part.name) for part in fields(self)]
        columns = [
            column for part in parts for column in (part.values() if isinstance(part, dict) else [part])
        ]
        taken: Any = iter(
            pl.DataFrame({str(number): column for number, column in enumerate(columns)})[indexes]
        )
        parts = [{field: next(taken) for field in p} if isinstance(p, dict) else next(taken) for p in parts]
        return type(self)(*parts)


@dataclass(frozen=True)
class Stored:
    """The rows that a table has for some records, in those records' order."""

    values: dict[str, pl.Series]
    #: Any bookkeeping that the table wants back when the rows are changed.
    marks: pl.DataFrame

    def held(self) -> dict[str, pl.Series]:
        """For each field, which rows have a value."""
        return {field: column.is_not_null() for field, column in self.values.items()}

    def filter(self, mask: pl.Series) -> "Stored":
        if mask.all():
            return self
        return Stored(
            {field: column.filter(mask) for field, column in self.values.items()}, self.marks.filter(mask)
        )
