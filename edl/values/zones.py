"""From wall clocks to UTC. Clocks and offsets are counted in microseconds.

The rules are Python's, since polars knows no summer time after 2099 and carries its own, ageing, copy.
"""

import datetime as dt
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo

import polars as pl

from edl.values.parsed import Parsed, mapped

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)
_DAY = 86_400 * 10**6
_FIRST, _LAST = ((moment - _EPOCH) // _MICROSECOND for moment in (dt.datetime.min, dt.datetime.max))


def in_utc(clocks: Parsed, offsets: pl.Series | Literal[0] | None, zone: str) -> Parsed:
    """Turn clocks into moments. A clock with no offset is in the zone."""
    local, result = clocks.values, clocks
    if isinstance(offsets, pl.Series):
        result = Parsed(local - offsets.fill_null(0), clocks.causes)
    if zone not in ("UTC", "") and not isinstance(offsets, int):
        naive = local.is_not_null() if offsets is None else local.is_not_null() & offsets.is_null()
        result = result.rereading(naive, local, lambda cells: _from_zone(cells, zone))
    outside = (result.values < _FIRST) | (result.values > _LAST)
    result = result.rejecting(outside, "is outside the years 1 to 9999 in UTC.")
    return Parsed(result.values.cast(pl.Datetime("us", "UTC")), result.causes)


def _from_zone(clocks: pl.Series, zone: str) -> Parsed:
    offsets = mapped(clocks // _DAY, lambda day: _steady_offset(day, zone), pl.Int64())
    return Parsed(clocks - offsets).rereading(
        offsets.is_null(), clocks, lambda cells: _near_change(cells, zone)
    )


def _near_change(clocks: pl.Series, zone: str) -> Parsed:
    before = mapped(clocks, lambda clock: _offset(clock, zone, fold=0), pl.Int64())
    after = mapped(clocks, lambda clock: _offset(clock, zone, fold=1), pl.Int64())
    return (
        Parsed(clocks - before)
        .rejecting(before < after, f"does not exist in {zone}, as the clocks went forward. Add its offset.")
        .rejecting(before > after, f"happens twice in {zone}, as the clocks went back. Add its offset.")
    )


@lru_cache(maxsize=2**16)
def _steady_offset(day: int, zone: str) -> int | None:
    """The offset that holds for all of a day, or None if the clocks change on it."""
    first = _offset(day * _DAY, zone, fold=0)
    return first if first == _offset((day + 1) * _DAY - 1, zone, fold=1) else None


def _offset(clock: int, zone: str, fold: int) -> int:
    wall = (_EPOCH + clock * _MICROSECOND).replace(fold=fold)
    return (ZoneInfo(zone).utcoffset(wall) or dt.timedelta()) // _MICROSECOND
