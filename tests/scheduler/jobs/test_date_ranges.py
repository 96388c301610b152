from datetime import UTC, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scheduler.jobs.date_ranges import EPOCH, DateRange, Marks, read_moment, written
from tests.jobs import utc

moments = st.integers(0, 4 * 10**15).map(lambda n: EPOCH + timedelta(microseconds=n))
ranges = st.lists(moments, min_size=2, max_size=2).map(lambda ends: DateRange(*sorted(ends)))


@given(st.lists(st.tuples(moments, st.booleans(), st.none() | ranges)))
def test_successful_ranges_have_no_gap_and_no_overlap_whatever_the_clock_failures_and_custom_ranges(runs):
    marks, reached = Marks(), EPOCH
    for now, successful, custom in runs:
        marks = Marks(marks.previous_end, custom or marks.custom)
        used, is_custom = marks.next_range(now), marks.custom is not None
        if is_custom:
            assert used == marks.custom
        else:
            assert used.start == reached <= used.end <= max(now, reached)
            assert now - used.end < timedelta(milliseconds=1)
        if successful:
            marks = marks.after_success(used, custom=is_custom)
            reached = reached if is_custom else used.end
            assert marks.custom is None
        assert (marks.previous_end or EPOCH) == reached


@given(ranges, ranges, st.booleans())
def test_marks_that_were_edited_during_a_run_stay(used, other, custom):
    edited = Marks(used.start + timedelta(seconds=1), DateRange(other.start, used.end + timedelta(days=1)))
    assert edited.after_success(used, custom=custom) == edited


@given(st.datetimes(timezones=st.just(UTC)))
def test_a_written_time_reads_back_to_the_second(moment):
    assert read_moment(written(moment)) == moment.replace(microsecond=0)


def test_an_offset_is_turned_into_utc():
    assert read_moment("2026-03-01T01:30:00+02:00") == utc("2026-02-28T23:30:00")


@pytest.mark.parametrize("value", ["", "soon", "2026-02-30T00:00:00", "0001-01-01T00:00+09:00", 17, None, []])
def test_anything_else_is_no_time(value):
    assert read_moment(value) is None
