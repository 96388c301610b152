from datetime import UTC, datetime, time, timedelta

import pytest
from django.utils import timezone

from datasources.models import Source
from datasources.sources.lateness import missed_time
from tests.monitoring import titles
from tests.sources import make_source, send


def march(day, hour):
    """2 March 2026 is a Monday."""
    return datetime(2026, 3, day, hour, tzinfo=UTC)


@pytest.mark.parametrize(
    ("days", "last", "now", "missed"),
    [
        ("daily", march(3, 5), march(3, 7), None),
        ("daily", march(2, 23), march(3, 7), None),
        ("daily", march(2, 7), march(3, 5), None),
        ("daily", march(2, 7), march(3, 7), march(3, 6)),
        ("daily", march(2, 7), march(4, 1), march(3, 6)),
        ("daily", None, march(2, 5), None),
        ("mon-fri", march(6, 5), march(8, 9), None),
        ("mon-fri", march(6, 5), march(9, 7), march(9, 6)),
    ],
)
def test_a_feed_is_late_once_its_time_has_passed_without_it(days, last, now, missed):
    assert missed_time(time(6), days, last, march(1, 12), now) == missed


def test_a_source_is_late_until_data_comes_and_a_new_expectation_starts_afresh(database):
    source = make_source("push")
    long_ago = timezone.now() - timedelta(hours=2)
    Source.objects.update(expected_every_minutes=60, expected_since=long_ago)
    assert titles("late") == ["acme: the feed is late"]
    source.refresh_from_db()
    source.expected_every_minutes = 30
    source.save()
    assert titles("late") == []
    Source.objects.update(expected_since=long_ago)
    send(source, "READY_TO_PROCESS", [{"sku": "a"}])
    assert titles("late") == titles("unchecked") == []


def test_the_expected_time_is_written_in_yaml_as_on_a_clock(apply, dump):
    make_source("push")
    text = (
        "sources: [{key: acme, type: push, process: load-products, expected_by: 16:30, expected_on: mon-fri}]"
    )
    apply(text)
    source = Source.objects.get()
    assert source.expected_by == time(16, 30)
    apply(dump())
    assert Source.objects.get().expected_since == source.expected_since
