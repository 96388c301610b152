"""Metrics, read from the database when they are asked for, so that every web process gives the same."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, Max, Min, Sum
from django.utils import timezone

from edl.models import Organization, Process, Request
from edl.models.requests import FATES
from edl.monitoring.problems import KINDS, problems_in
from edl.monitoring.pulses import Pulses
from edl.monitoring.scopes import Monitors, Scope
from edl.states import UNFINISHED, Status


@dataclass
class Gauge:
    """Its name gets the prefix `loadbay_`. Retries and purges lower counts, so there are no counters."""

    name: str
    help: str
    samples: list[tuple[int | None, dict[str, str], float]] = field(default_factory=list)

    def add(self, organization: int | None, value: float, **labels: str) -> None:
        """The organization's id becomes the labels `client` and `organization`."""
        self.samples.append((organization, labels, float(value)))


metrics = Monitors[Gauge]()


def exposition(scope: Scope) -> bytes:
    """Prometheus's text format."""
    from prometheus_client import Metric, generate_latest

    gauges = list(metrics.collect(scope))
    keys = scope.owned(Organization.objects.all(), "pk").values_list("pk", "client__key", "key")
    owners: dict[int | None, dict[str, str]] = {None: {}}
    owners |= {pk: {"client": client, "organization": key} for pk, client, key in keys}

    class Collector:
        def collect(self) -> Iterator[Metric]:
            for gauge in gauges:
                metric = Metric(f"loadbay_{gauge.name}", gauge.help, "gauge")
                for organization, labels, value in gauge.samples:
                    metric.add_sample(metric.name, owners[organization] | labels, value)
                yield metric

    return generate_latest(Collector())


@metrics()
def requests(scope: Scope) -> Iterator[Gauge]:
    number = Gauge("requests", "Requests, by Process and status.")
    items = Gauge("items", "Items, by Process and by what became of them.")
    oldest = Gauge("oldest_unfinished_request_seconds", "The age of the oldest unfinished Request.")
    success = Gauge("last_success_timestamp_seconds", "When a Request last ended in Success.")
    sums = {f"all_{name}": Sum(name) for name in ("read", *FATES)}
    grouped = scope.owned(Request.objects.filter(dry_run=False)).values("organization", "process", "status")
    rows = list(grouped.annotate(n=Count("pk"), first=Min("requested_at"), last=Max("executed_at"), **sums))
    keys = dict(Process.objects.filter(pk__in={row["process"] for row in rows}).values_list("pk", "key"))
    # A generated Process may have the key of one written by hand, and a series must come only once.
    groups: dict[tuple[int, str], list[Any]] = {}
    for row in rows:
        groups.setdefault((row["organization"], keys[row["process"]]), []).append(row)
    now = timezone.now()
    for (organization, process), own in groups.items():
        for status in Status:
            total = sum(row["n"] for row in own if row["status"] == status)
            number.add(organization, total, process=process, status=status.value)
        fates = {fate: sum(row[f"all_{fate}"] for row in own) for fate in FATES}
        fates["pending"] = sum(row["all_read"] for row in own) - sum(fates.values())
        for fate, total in fates.items():
            items.add(organization, total, process=process, outcome=fate)
        first = min((row["first"] for row in own if row["status"] in UNFINISHED), default=now)
        oldest.add(organization, (now - first).total_seconds(), process=process)
        if ends := [row["last"] for row in own if row["status"] == Status.SUCCESS and row["last"]]:
            success.add(organization, max(ends).timestamp(), process=process)
    yield from (number, items, oldest, success)


@metrics()
def standing(scope: Scope) -> Iterator[Gauge]:
    working = Gauge("working", "1 while workers, beat and the sweep all run.")
    working.add(None, not Pulses.read().stoppage)
    problems = Gauge("problems", "What needs attention, by kind.")
    found = Counter(problem.kind for problem in problems_in(scope) if not problem.mending)
    for kind in dict.fromkeys([*KINDS, *found]):
        problems.add(None, found[kind], kind=kind)
    yield from (working, problems)
