"""The ways in which people write dates and times, and what each says about the date order."""

import polars as pl

from edl.values.parsed import keeping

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
_MONTH_CODES = {
    name: f"-{number:02}-"
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in (*names.split(), str(number), f"{number:02}")
}

_TIME = (
    r"^(?<hour>[0-9]{1,2})(?::(?<minute>[0-9]{2})(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)?)?"
    r" ?(?:(?<half>[ap])\.?m\.?|uhr)? ?(?<utc>z|utc|gmt)?"
    r"(?: ?(?<sign>[+-])(?<hours>[0-9]{1,2}?)(?::?(?<minutes>[0-5][0-9])(?::(?<seconds>[0-5][0-9]))?)?)?$"
)
_TIME_START = r"(?:t|,? (?:at |um |à )?)([0-9]{1,2}(?::| ?[ap]\.?m\b))"
_WEEKDAY = r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? "
_COMPACT_TIME = r"^([0-9]{8})[t ]?([0-9]{2})([0-9]{2})([0-9]{2})([^0-9]|$)"


def split_time(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The date and the time of trimmed cells, in lower case. The time is null where there is none."""
    text = text.str.to_lowercase()
    for pattern, replacement in (
        (r"\s\s+|[\s&&[^ ]]", " "),
        ("−", "-"),
        (_COMPACT_TIME, "${1} ${2}:${3}:${4}${5}"),
        (_TIME_START, "\n${1}"),
    ):
        if text.str.contains(pattern).any():
            text = text.str.replace_all(pattern, replacement)
    date, time = text.str.splitn("\n", 2).struct.unnest()
    return date, time


def time_parts(time: pl.Series) -> pl.DataFrame:
    """Each time's `clock` and `offset` in microseconds, and whether it is `finer` than those.

    The clock is null for what is not a time, and the offset where none is written.
    """

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    hour, half, fraction = number("hour"), pl.col("half"), pl.col("fraction").fill_null("")
    real = pl.col("hour").is_not_null() & pl.when(half.is_null()).then(hour < 24).otherwise(hour <= 12)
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


def date_readings(date: pl.Series) -> pl.DataFrame:
    """Each date as read in the orders `dmy`, `mdy` and `ymd`, null where that gives no real day.

    A spelling that shows its own order, by a month's name or a leading year, is the same in all three.
    `dotted` marks 03.04.2026, and `short` marks 26-04-03, which may well begin with its year.
    """
    for pattern, replacement in (
        (r"^([1-9][0-9]{3})([0-9]{2})([0-9]{2})$", "${1}-${2}-${3}"),
        (_WEEKDAY, ""),
        (r"([0-9])(?:st|nd|rd|th|er)\b", "${1}"),
        (r" (?:of|de) ", " "),
        (r"^([0-9]{1,2})(\p{L}+)([0-9]+)$", "${1} ${2} ${3}"),
    ):
        if date.str.contains(pattern).any():
            date = date.str.replace_all(pattern, replacement)
    token, gap = r"[0-9]{1,4}|\p{L}+", r"[-/ ]|[.,] ?|\.-"
    parts = date.str.extract_groups(
        f"^(?<a>{token})(?<gap>{gap})(?<b>{token})(?<gap2>{gap})(?<c>[0-9]{{1,4}})\\.?$"
    )
    frame = parts.struct.unnest()
    a, b, c = (frame[name] for name in "abc")
    named_a, named_b = (part.str.contains(r"^\p{L}") for part in (a, b))
    year_first = (a.str.len_bytes() == 4) & ~named_a
    numeric = ~named_a & ~named_b
    even = ~numeric | ((frame["gap"] == frame["gap2"]) & ~frame["gap"].str.starts_with(","))
    dmy, mdy, ymd = (keeping(day, even) for day in (_day(c, b, a), _day(c, a, b), _day(a, b, c)))
    shown = ymd.zip_with(year_first, mdy.zip_with(named_a, dmy))
    free = numeric & ~year_first
    return pl.DataFrame(
        {
            "dmy": dmy.zip_with(free, shown),
            "mdy": mdy.zip_with(free, shown),
            "ymd": ymd.zip_with(free, shown),
            "dotted": (free & frame["gap"].str.starts_with(".")).fill_null(False),
            "short": (free & (frame["gap"] == "-") & ymd.is_not_null()).fill_null(False),
        }
    )


def _day(year: pl.Series, month: pl.Series, day: pl.Series) -> pl.Series:
    y, m, d = pl.col("y"), pl.col("m"), pl.col("d")
    years = y.cast(pl.Int32, strict=False)
    century = (
        pl.when(y.str.len_bytes() == 4)
        .then(0)
        .when(y.str.len_bytes() == 2)
        .then(2000 - (years >= PIVOT) * 100)
    )
    months = m.replace_strict(_MONTH_CODES, default=None, return_dtype=pl.String)
    full = (years + century).cast(pl.String).str.zfill(4)
    iso = pl.when((full != "0000") & d.str.contains("^[0-9]{1,2}$")).then(full + months + d.str.zfill(2))
    frame = pl.DataFrame({"y": year, "m": month, "d": day})
    return frame.select(iso.str.to_date("%Y-%m-%d", strict=False, cache=False)).to_series()


def date_evidence(text: pl.Series) -> set[str]:
    """What trimmed cells show: "dmy" or "mdy" for a date that needs this order, "dotted" for an ambiguous
    one with dots, and "dotted mdy" for one that has dots and needs the month first."""
    dmy, mdy, _, dotted, short = date_readings(split_time(text)[0].unique())
    month_first = mdy.is_not_null() & dmy.is_null() & ~short
    found = {
        "dmy": dmy.is_not_null() & mdy.is_null() & ~short,
        "mdy": month_first,
        "dotted": dotted & dmy.is_not_null() & (dmy != mdy),
        "dotted mdy": dotted & month_first,
    }
    return {name for name, cells in found.items() if cells.any()}
