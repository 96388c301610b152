"""The `jobs` section."""

from contextlib import suppress
from copy import copy
from graphlib import CycleError, TopologicalSorter
from typing import Any

from edl.config import Context, Entry, ModelSection
from edl.errors import NotFound
from edl.registry import register
from scheduler.jobs.date_ranges import read_moment
from scheduler.jobs.documents import change_settings
from scheduler.models import Job, Route
from scheduler.models.jobs import ACTIONS
from scheduler.settings.nesting import holder_of

_SPELLINGS = {
    "job-name": "name",
    "fluent-account": "client",
    "fluent-retailer": "organization",
    "timezone": "time_zone",
}


@register("jobs")
class Jobs(ModelSection):
    """Runs and people change the settings document, so a file touches only what it names of it."""

    model = Job
    named_by = "name"
    after = ("organizations", "processes", "sources", "connectors", "streams", "routes")
    fields = (*ACTIONS, "cron", "time_zone", "after_source", "after_job", "paused")
    extra_keys = ("props", "previousEndDate")

    def entries_in(self, document: Entry) -> list[Entry]:
        return [_respelt(entry) for entry in super().entries_in(holder_of(self.search_key, document))]

    def apply(self, entries: list[Entry], context: Context) -> None:
        """A job is applied after the one that it follows, wherever that stands in the file."""
        by_name = {self.identity(entry): entry for entry in entries}
        graph = {name: [(name[0], entry.text("after_job", ""))] for name, entry in by_name.items()}
        try:
            order = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            circle = error.args[1][::-1]
            names = " after ".join(name for _, name in circle)
            message = f"These jobs would start each other for ever: {names}."
            raise by_name[circle[0]].fault(message, "after_job") from None
        super().apply([by_name[name] for name in order if name in by_name], context)

    def prepare(self, row: Job, entry: Entry, context: Context) -> None:
        """A job that names nothing to run takes the route of its own name."""
        for name in (row.key, f"fc.connect.{row.key}"):
            if not row.action:
                with suppress(NotFound):
                    row.route = Route.objects.named(name, row.organization).key
        if row.process and hasattr(row.process, "connector"):
            row.connector, row.process = row.process.connector, None

    def save(self, row: Job, entry: Entry, context: Context, changed: list[str]) -> None:
        super().save(row, entry, context, changed)
        before = row.props, row.previous_end
        if "props" in entry:
            with entry.blame("props"):
                change_settings(row, {"props": None})
                change_settings(row, {"props": entry["props"]})
        if start := entry.text("previousEndDate", ""):
            if read_moment(start) is None:
                raise entry.fault("Write a time in UTC, such as 2026-04-22T00:00:00.", "previousEndDate")
            # It says where the first run starts. Applying the file again must not turn the job back.
            if row.previous_end is None:
                change_settings(row, {"previousEndDate": start})
        row.refresh_from_db()
        now = row.props, row.previous_end
        changed += [name for name, old, new in zip(self.extra_keys, before, now, strict=True) if old != new]

    def describe(self, row: Job, context: Context) -> dict[str, Any]:
        return super().describe(row, context) | ({"props": row.props} if row.props else {})


def _respelt(entry: Entry) -> Entry:
    respelt = copy(entry)
    respelt.places = dict(entry.places)
    for spelling, key in _SPELLINGS.items():
        if spelling in entry:
            if key in entry:
                raise entry.fault(f'This says the same as "{key}". Keep one of them.', spelling)
            respelt[key], respelt.places[key] = respelt.pop(spelling), entry.places[spelling]
    return respelt
