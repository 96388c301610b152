"""Shorthands for tests of jobs."""

from contextlib import contextmanager
from datetime import UTC, datetime
from unittest import mock

from edl.models import Organization
from scheduler.jobs.inline import finish_run
from scheduler.jobs.runs import trigger
from scheduler.models import Job


def make_job(key="sync", **fields):
    """Unless told otherwise, it calls the handler of the fixture `calls`."""
    job = Job(**{"organization": Organization.objects.named(), "key": key, **fields})
    job.handler = job.handler if job.action else "noting"
    job.full_clean(["client"])
    job.save()
    return job


def finish(job):
    """Work on the job's open run to its end."""
    run = finish_run(job.runs.open().get(), timeout=20)
    assert run.ended_at, run.request.error
    return run


def run_job(job):
    trigger(job, "test")
    return finish(job)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@contextmanager
def at(text):
    """Set the clock by which runs start and end."""
    with mock.patch("scheduler.jobs.runs.timezone", now=lambda: utc(text)):
        yield
