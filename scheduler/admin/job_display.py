"""How the windows show a job's times, settings and runs."""

import json
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.utils.html import format_html, format_html_join

from edl.admin import badge, facts
from edl.engine.summaries import waiting_for
from scheduler.jobs.date_ranges import written
from scheduler.models import Job, JobRun, Setup

_TONES = {"SUCCESSFUL": "good", "FAILED": "bad", "RUNNING": "busy"}


def runtime_facts(job: Any) -> str:
    custom, last = job.marks.custom, job.last_run
    shown = {
        "Previous end date": in_utc(written(job.previous_end)) if job.previous_end else "None: from 1970",
        "Custom date range": custom and _span(written(custom.start), written(custom.end)),
        "Execution start": job.execution_start and in_utc(written(job.execution_start)),
        "Props": props_list(job.props),
        "Last run": last
        and format_html("{} {}", status_badge(last["status"]), _span(last["jobStart"], last["jobsEnd"])),
        "Its date range": last and _span(last["param"]["start"], last["param"]["end"]),
        "Key": Setup.current().job_key(job.key),
    }
    return facts({name: value for name, value in shown.items() if value})


def status_badge(status: str) -> str:
    return badge(status.capitalize(), _TONES[status]) if status else badge("Never run")


def outcome_of(run: JobRun) -> str:
    return (run.response if run.ended_at else waiting_for(run.request))[:500]


def range_of(run: JobRun) -> str:
    return format_html("{}{}", _span(written(run.start), written(run.end)), ", custom" if run.custom else "")


def _span(start: str, end: str) -> str:
    return format_html("{} to {}", _unbroken(start.replace("T", " ")), in_utc(end))


def in_utc(text: str) -> str:
    return _unbroken(f"{text.replace('T', ' ')} UTC") if text else "-"


def in_zone(tick: datetime, job: Job) -> str:
    return _unbroken(f"{tick.astimezone(ZoneInfo(job.time_zone)):%a %Y-%m-%d %H:%M %Z}")


def _unbroken(time: str) -> str:
    """A browser would break a date at its hyphens."""
    return format_html('<span class="whitespace-nowrap">{}</span>', time)


def props_list(props: dict[str, Any]) -> str:
    return (
        line_by_line(f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in props.items())
        or "None"
    )


def line_by_line(lines: Any) -> str:
    return format_html_join("", "<div>{}</div>", ((line,) for line in lines))
