"""What a column can hold exactly. A database would round or cut some values, so they are checked first."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from django.core.exceptions import ValidationError

from edl import values
from edl.data.names import quoted
from edl.values import FieldType

#: SQLite keeps a number with a fraction as a float.
SQLITE_DIGITS = 15


@dataclass(frozen=True)
class Bounds:
    nullable: bool = True
    #: Whether an empty cell is stored as an empty string, in a column that takes no null.
    blank: bool = False
    #: Whether a new row needs a value, because the column has no default.
    required: bool = False
    length: int | None = None
    #: Of a decimal: in all, after the point, and significant ones.
    digits: int | None = None
    places: int | None = None
    significant: int | None = None
    range: tuple[int, int] | None = None
    single_precision: bool = False
    #: Of a time's seconds.
    fraction_digits: int = 6
    #: As `values.normalised` spells them.
    choices: Sequence[str] = ()
    validators: Sequence[Callable[[Any], Any]] = ()

    def faults(self, column: pl.Series, type: FieldType) -> Iterator[tuple[pl.Series, str]]:
        """Each kind of fault: which values have it, and the words that follow such a value."""
        if self.length is not None:
            yield column.str.len_chars() > self.length, f"is longer than {self.length:,} characters."
        if type == FieldType.DECIMAL:
            yield from self._decimal_faults(values.normalised(column, type).str.strip_prefix("-"))
        if self.range:
            low, high = self.range
            yield (column < low) | (column > high), f"is not between {low:,} and {high:,}."
        if self.single_precision:
            kept = column.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
            yield kept != column, "has more digits than this single-precision column keeps."
        if self.fraction_digits < 6:
            finer = column.cast(pl.Int64) % 10 ** (6 - self.fraction_digits) != 0
            yield finer, f"has more than {self.fraction_digits} decimal places in its seconds."
        if self.choices:
            chosen = values.normalised(column, type).is_in([*self.choices, ""])
            yield ~chosen, f"is not one of {quoted(self.choices)}."

    def _decimal_faults(self, text: pl.Series) -> Iterator[tuple[pl.Series, str]]:
        parts = text.str.split_exact(".", 1).struct.unnest()
        whole, fraction = parts.to_series(0).str.strip_chars_start("0"), parts.to_series(1).fill_null("")
        if self.digits is not None and self.places is not None:
            yield fraction.str.len_bytes() > self.places, f"has more than {self.places} decimal places."
            most = self.digits - self.places
            yield whole.str.len_bytes() > most, f"has more than {most} digits before the decimal point."
        if self.significant:
            used = (whole + fraction).str.strip_chars("0").str.len_bytes()
            yield used > self.significant, f"has more than the {self.significant} digits that SQLite keeps."

    def invalid(self, column: pl.Series, type: FieldType) -> pl.Series:
        """For each value, what the validators have against it. Each distinct value is tried once."""
        distinct = column.drop_nulls().unique()
        causes = pl.Series(map(self._objection, values.to_python(distinct, type)), dtype=pl.String)
        return column.replace_strict(distinct, causes, default=None, return_dtype=pl.String)

    def _objection(self, value: Any) -> str | None:
        try:
            for validator in self.validators if value != "" else ():
                validator(value)
        except ValidationError as error:
            return f"is not valid: {error.messages[0]}"
        return None


def uuids(text: pl.Series, *, dashes: bool) -> pl.Series:
    """UUIDs as the database spells them, and null for anything else."""

    def spelt(cell: str | None) -> str | None:
        try:
            return str(uuid.UUID(cell)) if dashes else uuid.UUID(cell).hex
        except (ValueError, TypeError):
            return None

    return pl.Series(map(spelt, text), dtype=pl.String)
