"""A job's runtime settings document: showing it, and changing it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from edl.engine.transactions import brief_transaction
from edl.errors import Refused
from scheduler.jobs.date_ranges import DateRange, Marks, read_moment, written
from scheduler.models import Job, JobRun

_EDITABLE = ("previousEndDate", "customDateRange", "props")
#: Only runs write these. They are passed over, so that a document can be read, edited and sent back.
_READ_ONLY = ("executionStart", "lastRun")


def settings_document(job: Job) -> dict[str, Any]:
    return as_document(Job.objects.with_execution_start().get(pk=job.pk))


def as_document(job: Any) -> dict[str, Any]:
    """For a job that was read `with_execution_start`."""
    custom = job.marks.custom
    return {
        **({"customDateRange": _dates(custom)} if custom else {}),
        "previousEndDate": written(job.previous_end),
        **({"executionStart": written(job.execution_start)} if job.execution_start else {}),
        "props": job.props,
        **({"lastRun": job.last_run} if job.last_run else {}),
    }


def last_run_of(run: JobRun) -> dict[str, Any]:
    return {
        "param": {**_dates(DateRange(run.start, run.end)), "props": run.props},
        "jobStart": written(run.started_at),
        "jobsEnd": written(run.ended_at),
        "status": run.status,
    }


def change_settings(job: Job, changes: Any, *, replace: bool = False) -> None:
    """Change the properties and the props that are named. None removes one. `replace` removes the rest."""
    _allow(changes, "The settings document", (*_EDITABLE, *_READ_ONLY))
    if replace:
        changes = dict.fromkeys(_EDITABLE) | changes
    with brief_transaction():
        job = Job.objects.locked(job.pk)
        previous_end, custom = job.previous_end, job.marks.custom
        if "previousEndDate" in changes:
            previous_end = _moment(changes["previousEndDate"], previous_end)
        if "customDateRange" in changes:
            custom = _custom_range(changes["customDateRange"], custom)
        job.store_marks(Marks(previous_end, custom))
        if "props" in changes:
            job.store(props=_props(changes["props"], {} if replace else job.props))


def _dates(dates: DateRange) -> dict[str, str]:
    return {"start": written(dates.start), "end": written(dates.end)}


def _allow(given: Any, what: str, known: tuple[str, ...]) -> None:
    if not isinstance(given, dict):
        raise Refused(f"{what} is an object with the properties: {', '.join(known)}.")
    if unknown := [name for name in given if name not in known]:
        raise Refused(f'{what} has no property "{unknown[0]}". It has: {", ".join(known)}.')


def _moment(given: Any, stored: datetime | None) -> datetime | None:
    """The document shows whole seconds. Sending back what it shows is no edit."""
    return stored if given == written(stored) else read_moment(given)


def _custom_range(given: Any, stored: DateRange | None) -> DateRange | None:
    if given is None or given == {}:
        return None
    _allow(given, "customDateRange", ("start", "end"))
    dates = {}
    for name in ("start", "end"):
        old = getattr(stored, name, None)
        if (moment := _moment(given.get(name, written(old)), old)) is None:
            raise Refused(f"customDateRange.{name} needs a time in UTC, such as 2026-04-22T00:00:00.")
        dates[name] = moment
    if dates["start"] > dates["end"]:
        raise Refused(
            f"customDateRange ends ({written(dates['end'])}) before it starts ({written(dates['start'])})."
        )
    return DateRange(**dates)


def _props(given: Any, stored: Mapping[str, Any]) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, dict):
        raise Refused('props is a mapping of names to values, such as {"page-size": 500}.')
    return {name: value for name, value in {**stored, **given}.items() if value is not None}
