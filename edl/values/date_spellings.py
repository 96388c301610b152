"""The ways in which people write dates and times, and what each says about the date order."""

import datetime as dt
import re
from functools import lru_cache
from typing import NamedTuple

import polars as pl

# A year of two digits is in the 1900s from here on, and in the 2000s below.
PIVOT = 69

# English, German, French, Spanish, Italian, Dutch and Portuguese.
_MONTH_NAMES = (
    "jan january januar jänner jän janvier janv enero ene gennaio gen januari janeiro",
    "feb february februar février fevrier févr fevr fév febrero febbraio februari fevereiro fev",
    "mar march märz maerz mär mrz mars marzo maart mrt março",
    "apr april avril avr abril abr aprile",
    "may mai mayo maggio mag mei maio",
    "jun june juni juin junio giugno giu junho",
    "jul july juli juillet juil julio luglio lug julho",
    "aug august août aout agosto ago augustus",
    "sep sept september septembre septiembre settembre set setembro",
    "oct october oktober okt octobre octubre ottobre ott outubro out",
    "nov november novembre noviembre novembro",
    "dec december dezember dez décembre decembre déc diciembre dic dicembre dezembro",
)
_MONTHS = {
    name: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in (*names.split(), str(number), f"{number:02}")
}

# Whatever fails this is no date, and needs no closer look.
DATE_LIKE = r"(?s)^.{0,40}[0-9].{0,40}[0-9].{0,40}$"
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? )?"
_PART = r"([0-9]{1,4}|[^\W\d_]+)(?:(?<=[0-9])(?:st|nd|rd|th|er))?"
_GAP = r"( (?:of|de) |[-/ ]|[.,] ?|\.-)"
_DATE = re.compile(rf"{_WEEKDAY}{_PART}{_GAP}{_PART}{_GAP}([0-9]{{1,4}})\.?")
_COMPACT_DATE = re.compile(r"([1-9][0-9]{3})()([0-9]{2})()([0-9]{2})|([0-9]{1,2})()([a-z]+)()([0-9]+)")

_TIME = (
    r"^(?<hour>[0-9]{1,2})(?::(?<minute>[0-9]{2})(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)?)?"
    r" ?(?:(?<half>[ap])\.?m\.?|uhr)? ?(?<utc>z|utc|gmt)?"
    r"(?: ?(?<sign>[+-])(?<hours>[0-9]{1,2}?)(?::?(?<minutes>[0-5][0-9])(?::(?<seconds>[0-5][0-9]))?)?)?$"
)
_TIME_START = r"(?:t|,? (?:at |um |à )?)([0-9]{1,2}(?::| ?[ap]\.?m\b))"
_COMPACT_TIME = r"^([0-9]{8})[t ]?([0-9]{2})([0-9]{2})([0-9]{2})([^0-9]|$)"
_ZONED_DATE = r"^([0-9]{4}-[0-9]{2}-[0-9]{2})(z|[+-][0-9]{2}:[0-9]{2})$"  # as in XML


def split_time(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The date and the time of trimmed cells, in lower case. The time is null where there is none."""
    text = text.str.to_lowercase()
    for pattern, replacement in (
        (r"\s\s+|[\s&&[^ ]]", " "),
        ("−", "-"),
        (_COMPACT_TIME, "${1} ${2}:${3}:${4}${5}"),
        (_ZONED_DATE, "${1} 00:00${2}"),
    ):
        if text.str.contains(pattern).any():
            text = text.str.replace_all(pattern, replacement)
    date, time = text.str.replace(_TIME_START, "\n${1}").str.splitn("\n", 2).struct.unnest()
    return date, time


def time_parts(time: pl.Series) -> pl.DataFrame:
    """Each time's `clock` and `offset` in microseconds, and whether it is `finer` than those.

    The clock is null for what is not a time, and the offset where none is written.
    """

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    hour, half, fraction = number("hour"), pl.col("half"), pl.col("fraction").fill_null("")
    real = pl.col("hour").is_not_null() & pl.when(half.is_null()).then(hour < 24).otherwise(hour <= 12)
    real &= (hour > 0) | half.ne_missing("p")
    real &= (number("minute") < 60) & (number("second") < 60) & (number("hours") < 24)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "p").cast(pl.Int64) * 12)
    seconds = hour * 3600 + number("minute") * 60 + number("second")
    offset = (number("hours") * 3600 + number("minutes") * 60 + number("seconds")) * 10**6
    return (
        time.str.extract_groups(_TIME)
        .struct.unnest()
        .select(
            clock=pl.when(real).then(
                seconds * 10**6 + fraction.str.head(6).str.pad_end(6, "0").cast(pl.Int64)
            ),
            offset=pl.when(pl.col("sign") == "-")
            .then(-offset)
            .when(pl.col("sign").is_not_null() | pl.col("utc").is_not_null())
            .then(offset),
            finer=fraction.str.slice(6).str.contains("[1-9]"),
        )
    )


class Readings(NamedTuple):
    """A date as read in each order, None where that gives no real day.

    A spelling that shows its own order, by a month's name or a leading year, is the same in all three.
    """

    dmy: dt.date | None = None
    mdy: dt.date | None = None
    ymd: dt.date | None = None
    dotted: bool = False  # 03.04.2026
    short: bool = False  # 26-04-03, which may well begin with its year


# Even a huge file holds few distinct days, so each is worked out once.
@lru_cache(maxsize=2**16)
def date_readings(date: str) -> Readings:
    if not (found := _DATE.fullmatch(date) or _COMPACT_DATE.fullmatch(date)):
        return Readings()
    first, gap, second, other_gap, third = (part for part in found.groups() if part is not None)
    dmy, mdy, ymd = _day(third, second, first), _day(third, first, second), _day(first, second, third)
    if not first.isdigit():
        return Readings(mdy, mdy, mdy) if second.isdigit() else Readings()
    if second.isdigit() and (gap.strip() != other_gap.strip() or gap.startswith(",")):
        return Readings()
    if len(first) == 4:
        return Readings(ymd, ymd, ymd)
    if not second.isdigit():
        return Readings(dmy, dmy, ymd or dmy)
    return Readings(dmy, mdy, ymd, dotted=gap.startswith("."), short=gap == "-" and ymd is not None)


def _day(year: str, month: str, day: str) -> dt.date | None:
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    try:
        century = 0 if len(year) == 4 else 1900 if int(year) >= PIVOT else 2000
        return dt.date(century + int(year), _MONTHS[month], int(day))
    except (KeyError, ValueError):
        return None


def date_evidence(text: pl.Series) -> set[str]:
    """What trimmed cells show.

    "dmy" and "mdy" stand for a date that needs this order; "dotted" for an ambiguous one with dots, and
    "dotted mdy" for one with dots that needs the month first.
    """
    seen = set()
    for date in split_time(text.filter(text.str.contains(DATE_LIKE)))[0].unique().to_list():
        dmy, mdy, _, dotted, short = date_readings(date)
        if dmy == mdy or short:
            continue
        if dmy and mdy:
            seen |= {"dotted"} if dotted else set()
        elif dmy:
            seen.add("dmy")
        else:
            seen |= {"mdy", "dotted mdy"} if dotted else {"mdy"}
    return seen
