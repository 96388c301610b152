"""The fast path for dates: a column that keeps to one layout of fixed width."""

import re
from functools import cache
from typing import Literal

import polars as pl

from edl.values.conventions import Convention
from edl.values.parsed import keeping, mapped, nulls

# polars also takes leap seconds, short years and the year 0, so a pattern says what it may be given.
_PATTERNS = {
    "%Y": "[1-9][0-9]{3}",
    "%m": "[0-9]{2}",
    "%d": "[0-9]{2}",
    "%H": "[0-9]{2}",
    "%M": "[0-9]{2}",
    "%S": "[0-5][0-9]",
    "%.3f": r"\.[0-9]{3}",
    "%.f": r"(?:\.[0-9]{1,6})?",
    "%.6f": r"\.[0-9]{6}",
    ".": r"\.",
}
_DATES = {
    "": ("%Y-%m-%d", "%Y/%m/%d"),
    "dmy": ("%d.%m.%Y", "%d/%m/%Y", "%d-%m-%Y"),
    "mdy": ("%m/%d/%Y", "%m-%d-%Y"),
}
_TIMES = ("%H:%M:%S", "%H:%M", "%H:%M:%S%.3f", "%H:%M:%S%.6f", "%H:%M:%S%.f")
_OFFSET = "[+-](?:[01][0-9]|2[0-3]):[0-5][0-9]"
_UTC = ("Z", "+00:00", "+00")
_SAMPLES = 5


@cache
def _pattern(layout: str) -> str:
    return re.sub(r"%\.\d?f|%\w|\.", lambda code: _PATTERNS[code[0]], layout)


def _find(sample: str, convention: Convention, dates_only: bool) -> tuple[str, str] | None:
    """A cell's layout, and the zone that follows it."""
    for date in (*_DATES[""], *_DATES.get(convention.date_order or "none", ())):
        if not (found := re.match(_pattern(date), sample)):
            continue
        if not (rest := sample[found.end() :]):
            return date, ""
        if dates_only or rest[0] not in "T ":
            return None
        for time in _TIMES:
            if found := re.fullmatch(f"{_pattern(time)}(Z?|[+]00|{_OFFSET})", rest[1:]):
                return date + rest[0] + time, found[1]
    return None


def read_layout(
    text: pl.Series, convention: Convention, *, dates_only: bool = False
) -> tuple[pl.Series, pl.Series | Literal[0] | None]:
    """The wall clocks of the cells laid out like one of the first, and their offsets in microseconds."""
    samples = (text.drop_nulls() if text.has_nulls() else text).head(_SAMPLES)
    found = next(filter(None, (_find(sample, convention, dates_only) for sample in samples)), None)
    if found is None:
        return nulls(len(text), pl.Datetime("us")), None
    layout, zone = found
    offsets: pl.Series | Literal[0] | None = None
    if zone in _UTC:
        text = keeping(text, text.str.contains(f"^{_pattern(layout)}{re.escape(zone)}$"))
        layout, offsets = layout + zone, 0
    else:
        text = keeping(text, text.str.contains(f"^{_pattern(layout)}{zone and _OFFSET}$"))
        if zone:
            text, offsets = text.str.head(-6), mapped(text.str.tail(6), _microseconds, pl.Int64())
    return text.str.to_datetime(layout, time_unit="us", strict=False, cache=False), offsets


def _microseconds(offset: str) -> int:
    return int(offset[0] + "1") * (int(offset[1:3]) * 60 + int(offset[4:])) * 60 * 10**6
