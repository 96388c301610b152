"""Reading dates, and moments in time."""

import datetime as dt
from zoneinfo import ZoneInfo

import polars as pl

from edl.values.conventions import Convention
from edl.values.date_layouts import read_layout
from edl.values.date_spellings import date_readings, split_time, time_parts
from edl.values.parsed import Parsed, nulls

NAIVE = pl.Datetime("us")
UTC = pl.Datetime("us", "UTC")

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)
_FIRST, _LAST = ((moment - _EPOCH) // _MICROSECOND for moment in (dt.datetime.min, dt.datetime.max))
# polars knows no summer time after 2099, and its early history need not be Python's.
_TABULATED = (0, (dt.datetime(2099, 1, 1) - _EPOCH) // _MICROSECOND)

_AMBIGUOUS = "could be more than one date. Set date_order to dmy, mdy or ymd."
_HAS_TIME = "has a time of day, which a date cannot hold. Make the field a datetime."


def read_dates(text: pl.Series, convention: Convention) -> Parsed:
    def general(rest: pl.Series) -> Parsed:
        days, times = _read(rest, convention, "is not a date.")
        return days if times is None else days.rejecting((times["clock"] != 0) | times["finer"], _HAS_TIME)

    clocks, _ = read_layout(text, convention, dates_only=True)
    return Parsed(clocks.cast(pl.Date)).finishing(text, general)


def read_datetimes(text: pl.Series, convention: Convention) -> Parsed:
    def general(rest: pl.Series) -> Parsed:
        days, times = _read(rest, convention, "is not a date and time.")
        clocks, offsets = days.values.cast(NAIVE).cast(pl.Int64), None
        if times is not None:
            clocks, offsets = clocks + times["clock"].fill_null(0), times["offset"]
        moments = _in_utc(clocks, offsets, convention.time_zone)
        moments = Parsed(moments.values, _either(days.causes, moments.causes))
        if times is None:
            return moments
        return moments.rejecting(times["finer"], "is more precise than a microsecond.")

    clocks, offsets = read_layout(text, convention)
    fast = _in_utc(clocks.cast(pl.Int64), offsets, convention.time_zone)
    # The general path finds the cause again for whatever has none here.
    return Parsed(fast.values).finishing(text, general)


def _either(first: pl.Series | None, second: pl.Series | None) -> pl.Series | None:
    if first is None or second is None:
        return second if first is None else first
    return first.fill_null(second)


def _read(text: pl.Series, convention: Convention, cause: str) -> tuple[Parsed, pl.DataFrame | None]:
    """The days, and the parts of the times if any cell has one."""
    hopeful = text.str.contains("[0-9].*[0-9].*[0-9]|\n")
    if not hopeful.any():
        return Parsed(nulls(len(text), pl.Date())).rejecting(text.is_not_null(), cause), None
    date, time = split_time(text)
    days = _days(date, convention)
    bad = days.values.is_null() & text.is_not_null()
    if time.null_count() == len(time):
        return days.rejecting(bad, cause), None
    times = time_parts(time)
    return days.rejecting(bad | (time.is_not_null() & times["clock"].is_null()), cause), times


def _days(date: pl.Series, convention: Convention) -> Parsed:
    readings = date_readings(date)
    dmy, mdy, _, dotted, short = readings
    either = dmy.fill_null(mdy)
    if order := convention.date_order:
        contrary = readings[order].is_null() & either.is_not_null()
        return Parsed(readings[order]).rejecting(contrary, f"is not a date when date_order is {order}.")
    ambiguous = dmy != mdy if convention.mixed else (dmy != mdy) & ~dotted
    return Parsed(either).rejecting(ambiguous | short, _AMBIGUOUS)


def _in_utc(clocks: pl.Series, offsets: pl.Series | None, zone: str) -> Parsed:
    """Moments from wall clocks and their offsets, both in microseconds. No offset means the zone's."""
    result = Parsed(clocks if offsets is None else clocks - offsets.fill_null(0))
    if zone not in ("UTC", ""):
        naive = clocks.is_not_null() if offsets is None else clocks.is_not_null() & offsets.is_null()
        result = result.rereading(naive, clocks, lambda local: _from_zone(local, zone))
    result = result.rejecting(
        (result.values < _FIRST) | (result.values > _LAST), "is outside the years 1 to 9999 in UTC."
    )
    return Parsed(result.values.cast(UTC), result.causes)


def _from_zone(clocks: pl.Series, zone: str) -> Parsed:
    info = ZoneInfo(zone)

    def by_rule(rest: pl.Series) -> Parsed:
        distinct = rest.unique()
        walls = [_EPOCH + clock * _MICROSECOND for clock in distinct]
        before, after = (
            rest.replace_strict(
                distinct,
                [
                    (info.utcoffset(wall.replace(fold=fold)) or dt.timedelta()) // _MICROSECOND
                    for wall in walls
                ],
            )
            for fold in (0, 1)
        )
        return (
            Parsed(rest - before)
            .rejecting(
                before < after, f"does not exist in {zone}, as the clocks went forward. Add its offset."
            )
            .rejecting(before > after, f"happens twice in {zone}, as the clocks went back. Add its offset.")
        )

    usual = clocks.set(~clocks.is_between(*_TABULATED), None).cast(NAIVE)
    try:
        moments = usual.dt.replace_time_zone(zone, ambiguous="null", non_existent="null").cast(pl.Int64)
    except pl.exceptions.ComputeError:  # a zone that only Python knows
        return by_rule(clocks)
    return Parsed(moments).rereading(moments.is_null(), clocks, by_rule)
