import datetime as dt
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edl.values import Convention
from tests.edl.values.columns import Bad, outcomes, read, read_values, strings

THIRD_OF_APRIL = [
    *("2026-04-03", "2026/4/3", "2026.04.03", "20260403", "03.04.2026", "3.4.26", "3. 4. 2026", "3 Apr 2026"),
    *("03-APR-26", "03APR2026", "April 3rd, 2026", "Apr. 3 2026", "Friday, 3 April 2026", "3. April 2026"),
    *("3 avril 2026", "3 de abril de 2026", "3rd of April, 2026", "2026-Apr-03", " 2026-04-03\u00a0"),
    *("2026-04-03T00:00:00", "2026-04-03 00:00:00.000+02:00", "3 Apr 2026 12:00 AM", "2026-04-03+02:00"),
]
MOMENTS = {
    "2026-01-02T03:04:05Z": "2026-01-02T03:04:05+00:00",
    "2026-01-02 03:04": "2026-01-02T03:04:00+00:00",
    "2026-01-02": "2026-01-02T00:00:00+00:00",
    "2026-01-02T03:04:05-00:30": "2026-01-02T03:34:05+00:00",
    "2026-01-02 03:04:05 +0130": "2026-01-02T01:34:05+00:00",
    "2026-01-02 03:04:05,5+01": "2026-01-02T02:04:05.500000+00:00",
    "2026-01-02T03:04:05.123456000Z": "2026-01-02T03:04:05.123456+00:00",
    "20260102T030405Z": "2026-01-02T03:04:05+00:00",
    "20260102030405": "2026-01-02T03:04:05+00:00",
    "Fri, 02 Jan 2026 03:04:05 GMT": "2026-01-02T03:04:05+00:00",
    "1/13/2026 12:30\u202fAM": "2026-01-13T00:30:00+00:00",
    "Jan 2, 2026 at 5 p.m.": "2026-01-02T17:00:00+00:00",
    "02.01.2026, 15:04 Uhr": "2026-01-02T15:04:00+00:00",
    "0001-01-01T00:00:00Z": "0001-01-01T00:00:00+00:00",
    "9999-12-31T23:59:59.999999Z": "9999-12-31T23:59:59.999999+00:00",
    "2026-01-02T03:04:05.1234567Z": Bad("microsecond"),
    "9999-12-31T23:00:00-02:00": Bad("9999"),
    "0001-01-01T00:00:00+02:00": Bad("9999"),
}
NO_DATES = [
    *("2026-02-30", "0000-01-01", "2026-13-01", "126-01-02", "1/2/3", "2026-04", "April 2026", "46115", "x"),
    *("13/13/2026", "2026-04/03", "2026-01-02T23:59:60Z", "2026-01-02 24:00:00", "2026-01-02 13:00 PM"),
    *("2026-01-02 03:60", "2026-01-02T03:04:05+24:00", "2026-01-02 03:04 CST", "2026-01-02T", "03:04:05"),
]


@pytest.mark.parametrize("cell", THIRD_OF_APRIL)
def test_a_date_is_read_as_people_write_it(cell):
    assert read("date", [cell, None, ""]) == ["2026-04-03", None, None]


@pytest.mark.parametrize(("cell", "value"), MOMENTS.items())
def test_a_time_is_read_as_people_write_it(cell, value):
    assert read("datetime", [cell, None, "x"]) == [value, None, Bad()]


@pytest.mark.parametrize("type", ["date", "datetime"])
def test_what_is_no_date_is_rejected(type):
    assert [read(type, [cell])[0] for cell in NO_DATES] == [Bad("is not a date")] * len(NO_DATES)


def test_a_date_does_not_drop_a_time_of_day():
    assert read("date", ["2026-04-03 10:00", "2026-04-03T00:00:00.0000001"]) == [Bad("time of day")] * 2


def test_short_years_turn_at_69():
    assert read("date", ["31.12.68", "01.01.69"]) == ["2068-12-31", "1969-01-01"]


def test_a_dashed_date_that_could_begin_with_its_year_needs_an_order():
    assert read("date", ["26-04-03"]) == [Bad("date_order")]
    assert read("date", ["26-04-03", "26-Apr-03"], date_order="ymd") == ["2026-04-03"] * 2
    assert read("date", ["26-04-03"], date_order="dmy") == ["2003-04-26"]


def test_a_time_that_the_clocks_skip_or_repeat_is_rejected():
    cells = ["2026-03-29 02:30", "2026-10-25 02:30", "2026-10-25 02:30+01:00", "2026-03-29 03:00"]
    assert read("datetime", cells, time_zone="Europe/Berlin") == [
        *(Bad("does not exist"), Bad("twice")),
        *("2026-10-25T01:30:00+00:00", "2026-03-29T01:00:00+00:00"),
    ]


def test_dates_of_other_kinds_ignore_the_order_but_not_the_zone():
    values = [dt.date(2026, 4, 3), dt.datetime(2026, 4, 3), "04/03/2026"]
    found = read_values("datetime", values, date_order="mdy", time_zone="Asia/Tokyo")
    assert found == ["2026-04-02T15:00:00+00:00"] * 3


clocks = st.datetimes(dt.datetime(1, 1, 3), dt.datetime(9999, 12, 29))
offsets = st.integers(-1439, 1439).map(lambda minutes: dt.timezone(dt.timedelta(minutes=minutes)))


@given(st.lists(st.tuples(clocks, offsets), max_size=10), st.sampled_from("T "))
def test_offsets_agree_with_python(pairs, separator):
    moments = [clock.replace(tzinfo=offset) for clock, offset in pairs]
    found = read("datetime", [moment.isoformat(separator) for moment in moments], time_zone="Asia/Tokyo")
    assert found == [moment.astimezone(dt.UTC).isoformat() for moment in moments]


@given(
    st.lists(clocks | st.datetimes(dt.datetime(2026, 10, 3), dt.datetime(2026, 10, 5)), max_size=10),
    st.sampled_from(["Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia"]),
)
def test_zones_agree_with_python(walls, zone):
    def expected(wall):
        first, second = (wall.replace(tzinfo=ZoneInfo(zone), fold=fold).astimezone(dt.UTC) for fold in (0, 1))
        return first.isoformat() if first == second else Bad(zone)

    assert read("datetime", [wall.isoformat() for wall in walls], time_zone=zone) == list(
        map(expected, walls)
    )


@given(
    st.lists(st.dates(dt.date(1000, 1, 1)), max_size=10),
    st.sampled_from([("%d/%m/%Y", "dmy"), ("%m-%d-%Y", "mdy"), ("%m.%d.%Y", "mdy"), ("%d %B %Y", "mdy")]),
)
def test_dates_agree_with_python_and_are_never_guessed(days, spelling):
    layout, order = spelling
    cells, expected = [day.strftime(layout) for day in days], [day.isoformat() for day in days]
    assert read("date", cells, date_order=order) == expected
    if "." not in layout:
        for outcome, day in zip(read("date", cells), expected, strict=True):
            assert outcome in (day, Bad("date_order"))


@given(
    st.lists(
        st.from_regex(
            r"([0-9]{4}-[01][0-9]-[0-3][0-9]|[0-3][0-9]/[01][0-9]/20[0-9]{2})"
            r"(T[0-2][0-9]:[0-6][0-9]:[0-6][0-9](\.[0-9]{1,7})?(Z|[+-][0-2][0-9]:[03]0)?)?",
            fullmatch=True,
        ),
        max_size=6,
    ),
    st.sampled_from(["date", "datetime"]),
    st.sampled_from([Convention(), Convention(date_order="dmy", time_zone="America/New_York")]),
)
def test_the_fast_path_agrees_with_the_general_one(cells, type, convention):
    padded = strings([f" {cell}" for cell in cells])
    assert outcomes(strings(cells), None, type, convention) == outcomes(padded, None, type, convention)


@pytest.mark.parametrize("type", ["date", "datetime"])
def test_a_spreadsheets_day_number_is_named_as_one(type):
    assert read(type, ["46095", "46095,5"]) == read_values(type, [46095, 46095.5]) == [Bad("day number")] * 2
    assert "day number" in read(type, ["46095"])[0].words
