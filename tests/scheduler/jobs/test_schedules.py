from itertools import islice

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from scheduler.jobs.date_ranges import written
from scheduler.jobs.runs import trigger_due_jobs
from scheduler.jobs.schedules import in_words, ticks, validate_cron, validate_zone
from scheduler.models import Job
from tests.jobs import at, finish, make_job, utc


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0 3 * * *", "2026-03-28T00:00", ["03-28T02:00", "03-29T01:00", "03-30T01:00"]),
        # 02:00 and 02:30 do not exist on 29 March. They fire once, at 03:00.
        ("0,30 2 * * *", "2026-03-28T12:00", ["03-29T01:00", "03-30T00:00", "03-30T00:30"]),
        # 02:30 comes twice on 25 October. It fires once, even when asked between the two.
        ("30 2 * * *", "2026-10-24T12:00", ["10-25T00:30", "10-26T01:30"]),
        ("30 2 * * *", "2026-10-25T01:10", ["10-26T01:30"]),
        ("30 * * * *", "2026-10-25T00:00", ["10-25T00:30", "10-25T01:30", "10-25T02:30"]),
        ("@monthly", "2026-01-15T00:00", ["01-31T23:00"]),
    ],
)
def test_a_schedule_follows_the_clocks_of_its_zone(cron, after, expected):
    found = islice(ticks(cron, "Europe/Berlin", utc(after)), len(expected))
    assert [written(tick)[5:16] for tick in found] == expected


def test_a_schedule_is_said_in_words():
    assert in_words("0 3 * * *") == "At 03:00 every day"


@pytest.mark.parametrize("cron", ["61 * * * *", "daily", "0 0 3 * * *", "0 0 30 2 *", "0 0 * * MON#2/2", " "])
def test_a_bad_cron_line_is_refused_by_name(cron):
    with pytest.raises(ValidationError) as refusal:
        validate_cron(cron)
    assert refusal.value.message.startswith(f'"{cron}" is not a cron line.')


@pytest.mark.parametrize("zone", ["Mars/Olympus", "Europe", "../UTC", "zone.tab"])
def test_a_bad_time_zone_is_refused(zone):
    with pytest.raises(ValidationError, match="is not a time zone"):
        validate_zone(zone)


def test_missed_ticks_make_one_run(db, calls):
    job = make_job(cron="*/5 * * * *")
    job.store(due_at=utc("2026-01-01T00:00"))
    with at("2026-01-03T10:02"):
        trigger_due_jobs()
        trigger_due_jobs()
        assert finish(job).trigger == "Schedule"
    job.refresh_from_db()
    assert (job.runs.count(), job.due_at) == (1, utc("2026-01-03T10:05"))


def test_only_a_changed_schedule_moves_the_due_time(db, calls):
    job = make_job(cron="0 3 * * *")
    Job.objects.update(due_at=utc("2026-01-01T03:00"), props={"edited": True})
    job.save()
    assert Job.objects.values_list("due_at", "props").get() == (utc("2026-01-01T03:00"), {"edited": True})
    job.paused = True
    job.save()
    assert Job.objects.get().due_at is None
    job.paused, job.cron = False, "0 4 * * *"
    job.save()
    assert Job.objects.get().due_at.hour == 4


def test_a_thousand_idle_jobs_cost_one_indexed_query(db, calls):
    first = make_job(cron="0 0 1 1 *")
    same = {name: getattr(first, name) for name in ("client", "organization", "handler", "cron", "due_at")}
    Job.objects.bulk_create(Job(key=f"job-{number}", **same) for number in range(999))
    with CaptureQueriesContext(connection) as queries:
        trigger_due_jobs()
    (query,) = queries
    assert "INDEX job_due" in str(
        connection.cursor().execute(f"EXPLAIN QUERY PLAN {query['sql']}").fetchall()
    )
