"""What became of each item of a window."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import polars as pl

_REJECT_COLUMNS = {
    "position": pl.Int64,
    "field": pl.String,
    "value": pl.String,
    "cause": pl.String,
    "detail": pl.String,
}
_SHOWN = 200

Positions = pl.Series | Sequence[int]


class Fate(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    DELETED = "deleted"
    PROCESSED = "processed"
    #: Filtered out: it supplied nothing.
    SKIPPED = "skipped"
    #: Accepted, but one with another item of the same key, which is counted for both. Counts as skipped.
    MERGED = "merged"


class Outcome:
    """Items are named by position. One that is neither marked nor rejected counts as processed."""

    def __init__(self) -> None:
        #: Values that can be written as JSON, for the response and the outputs.
        self.results: list[Any] = []
        self.marks: list[tuple[Fate, pl.Series]] = []
        self._rejects: list[pl.DataFrame] = []
        self._single_rejects: list[tuple] = []

    def mark(self, fate: Fate, positions: Positions) -> None:
        """Say what became of these items. Of two marks on one item, the first counts."""
        if len(positions):
            self.marks.append((fate, pl.Series("position", positions, dtype=pl.Int64)))

    def reject(self, position: int, message: str, *, field: str = "", value: str | None = None) -> None:
        """Reject one item with a sentence, naming the field and value at fault where there are any."""
        value = None if value is None else _shown(pl.Series([value]))[0]
        named = "" if not field else f", {field}" if value is None else f', {field} ("{value}")'
        self._single_rejects.append((position, field, value or "", message, f"{named}: {message}"))

    def reject_items(self, positions: pl.Series, sentences: pl.Series | str, field: str = "") -> None:
        """Reject the items whose sentence is not null."""
        self._add(positions, field, "", sentences, (f", {field}: " if field else ": ") + pl.col("cause"))

    def reject_values(
        self, positions: pl.Series, field: str, values: pl.Series, causes: pl.Series | str
    ) -> None:
        """Reject the items whose cause is not null. A cause follows its value: `is not a number.`"""
        detail = pl.concat_str(pl.lit(f', {field}: "'), "value", pl.lit('" '), "cause")
        self._add(positions, field, values, causes, detail)

    def _add(
        self,
        positions: pl.Series,
        field: str,
        value: pl.Series | str,
        cause: pl.Series | str,
        detail: pl.Expr,
    ) -> None:
        if positions.is_empty() or (isinstance(cause, pl.Series) and cause.null_count() == len(cause)):
            return
        given = pl.DataFrame({"position": positions, "field": field, "value": value, "cause": cause})
        found = given.drop_nulls("cause")
        found = found.with_columns(value=_shown(found.get_column("value").fill_null("")))
        self._rejects.append(found.with_columns(detail=detail))

    def add(self, other: "Outcome", within: pl.Series | None = None, note: str = "") -> None:
        """Take over another outcome's rejects; with `within`, only those there. `note` ends each message."""
        if other.any_rejected:
            rejects = other.rejects()
            if within is not None:
                rejects = rejects.filter(pl.col("position").is_in(within.implode()))
            if note:
                rejects = rejects.with_columns(pl.col("cause", "detail") + pl.lit(note))
            if rejects.height:
                self._rejects.append(rejects)

    @property
    def any_rejected(self) -> bool:
        return bool(self._rejects or self._single_rejects)

    def rejects(self) -> pl.DataFrame:
        """One row for each rejected item, with its first cause. `detail` follows "Row 7" in a message."""
        if self._single_rejects or len(self._rejects) != 1:
            singles = pl.DataFrame(self._single_rejects, schema=_REJECT_COLUMNS, orient="row")
            if not self.any_rejected:
                return singles
            self._rejects, self._single_rejects = [pl.concat([*self._rejects, singles])], []
        return self._rejects[0].unique("position", keep="first").sort("position")

    def accepts(self, positions: pl.Series) -> pl.Series:
        """Which of these items are not rejected."""
        if not self.any_rejected:
            return positions.is_not_null()
        return ~positions.is_in(self.rejects().get_column("position").implode())


def _shown(values: pl.Series) -> pl.Series:
    """Values as a message can hold them: short, and with no NUL, which PostgreSQL cannot store."""
    short = values.str.slice(0, _SHOWN).str.replace_all("\0", "␀", literal=True)
    return (short + "…").zip_with(values.str.len_chars() > _SHOWN, short)
