"""Reading dates, and moments in time."""

import datetime as dt
import re

import polars as pl

from edl.values.conventions import Convention
from edl.values.date_layouts import read_layout
from edl.values.date_spellings import DATE_LIKE, date_readings, split_time, time_parts
from edl.values.parsed import Parsed, keeping, mapped
from edl.values.zones import in_utc

_NO_DATE = "is not a date."
_NO_DATETIME = "is not a date and time."
_AMBIGUOUS = "could be more than one date. Set date_order to dmy, mdy or ymd."
_HAS_TIME = "has a time of day, which a date cannot hold. Make the field a datetime."
_DAY_NUMBER = (
    "is not a date, but looks like a spreadsheet's day number, which counts from 1900 or 1904."
    " Format the column as dates, and save the file again."
)
# From 1927 to 2173. A fraction is the time of day.
_DAY_NUMBER_LIKE = r"[1-9][0-9]{4}(?:[.,][0-9]+)?"


def read_dates(text: pl.Series, convention: Convention) -> Parsed:
    def general(rest: pl.Series) -> Parsed:
        days, times = _read(rest, convention, _NO_DATE)
        return days if times is None else days.rejecting((times["clock"] != 0) | times["finer"], _HAS_TIME)

    clocks, _ = read_layout(text, convention, dates_only=True)
    return Parsed(clocks.cast(pl.Date)).finishing(text, general, DATE_LIKE, _NO_DATE)


def read_datetimes(text: pl.Series, convention: Convention) -> Parsed:
    def general(rest: pl.Series) -> Parsed:
        days, times = _read(rest, convention, _NO_DATETIME)
        midnights = days.values.cast(pl.Datetime("us")).cast(pl.Int64)
        if times is None:
            return in_utc(Parsed(midnights, days.causes), None, convention.time_zone)
        local = Parsed(midnights + times["clock"].fill_null(0), days.causes)
        local = local.rejecting(times["finer"], "is more precise than a microsecond.")
        return in_utc(local, times["offset"], convention.time_zone)

    clocks, offsets = read_layout(text, convention)
    fast = in_utc(Parsed(clocks.cast(pl.Int64)), offsets, convention.time_zone)
    # The general path finds the cause again for whatever was rejected here.
    return Parsed(fast.values).finishing(text, general, DATE_LIKE, _NO_DATETIME)


def _read(text: pl.Series, convention: Convention, cause: str) -> tuple[Parsed, pl.DataFrame | None]:
    """The days, and the parts of the times if a good day has one."""
    date, time = split_time(text)
    values = mapped(date, lambda cell: _day(cell, convention), pl.Date())
    days = Parsed(values)
    if values.has_nulls():
        bad = keeping(date, values.is_null())
        days = Parsed(values, mapped(bad, lambda cell: _doubt(cell, convention) or cause, pl.String()))
    if len(text) in (time.null_count(), days.values.null_count()):
        return days, None
    times = time_parts(time)
    return days.rejecting(time.is_not_null() & times["clock"].is_null(), cause), times


def _day(date: str, convention: Convention) -> dt.date | None:
    readings = date_readings(date)
    if convention.date_order:
        return getattr(readings, convention.date_order)
    dmy, mdy, _, dotted, short = readings
    ambiguous = dmy and mdy and dmy != mdy and (convention.mixed or not dotted)
    return None if ambiguous or short else dmy or mdy


def _doubt(date: str, convention: Convention) -> str | None:
    """Why a date was not read, if it is a day number or another order would have read it."""
    if re.fullmatch(_DAY_NUMBER_LIKE, date):
        return _DAY_NUMBER
    dmy, mdy, _, _, short = date_readings(date)
    if not (dmy or mdy or short):
        return None
    return (
        f"is not a date when date_order is {convention.date_order}." if convention.date_order else _AMBIGUOUS
    )
