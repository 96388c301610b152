"""Stalled streams, their metrics, and connectors and destinations on the map."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from django.db.models import Count, OuterRef, QuerySet, Subquery, Sum
from django.urls import reverse

from connectors.descriptors import flat_pipes
from connectors.models import Capture, Connector, Stream, Undelivered, Waiting
from connectors.models.streams import PROCESSOR
from connectors.outbound import clock
from connectors.outbound.destinations.types import destinations
from connectors.outbound.status import Condition
from datasources.monitors import dataset_node
from edl.engine import readiness
from edl.models.requests import in_queue
from edl.monitoring import Column, Edge, Gauge, Node, Problem, Scope, attention, map_part, metrics
from edl.monitoring.failed_requests import watched_elsewhere
from edl.monitoring.maps import process_node
from edl.monitoring.origins import newest_from
from edl.states import Stage

#: A stream is stalled when changes have been due, and none of its Requests has ended, for this long.
STALLED_AFTER_MS = 300_000

watched_elsewhere.add(PROCESSOR)


def _first(rows: QuerySet, name: str) -> Subquery:
    return Subquery(rows.values(name)[:1])


def _streams(scope: Scope) -> QuerySet[Any]:
    own = {"stream": OuterRef("pk")}
    under_way = in_queue().filter(process=OuterRef("process")).order_by("pk")
    return scope.owned(Stream.objects.select_related("state")).annotate(
        captured=_first(Capture.objects.filter(**own).order_by("pk"), "at"),
        first_due=_first(Waiting.objects.filter(**own).order_by("due"), "due"),
        sending_since=_first(under_way, "requested_at"),
        last_end=_first(newest_from("stream").filter(stage=Stage.DONE), "executed_at"),
    )


def _due_since(stream: Any) -> int | None:
    """When the oldest of what is unsent should have gone. A stream that waits for a job owes nothing yet."""
    times = [int(stream.sending_since.timestamp() * 1000)] if stream.sending_since else []
    release = stream.setting("batch_release_timeout_ms")
    if stream.continuous and stream.captured is not None:
        times.append(stream.captured + stream.setting("grouping_timeout_ms") + release)
    if stream.continuous and stream.first_due is not None:
        times.append(stream.first_due + release)
    return min(times, default=None)


def _stalled_since(stream: Any, now: int) -> datetime | None:
    if (due := _due_since(stream)) is None or not hasattr(stream, "state"):
        return None
    since = max(due, int(stream.last_end.timestamp() * 1000) if stream.last_end else 0)
    return datetime.fromtimestamp(since / 1000, UTC) if now - since > STALLED_AFTER_MS else None


def _node(stream: Stream) -> str:
    """It takes the place of its Process, and so is marked by that one's failed Requests."""
    return process_node(stream.client_id, stream.process_id)


def _path(row: Stream | Connector) -> str:
    return reverse(f"admin:connectors_{row._meta.model_name}_change", args=[row.pk])


@attention("connectors.view_stream")
def stalled_streams(scope: Scope) -> Iterator[Problem]:
    paused = readiness.unfinished_lines().filter(request__process=OuterRef("process"), pauses__gt=0)
    now = clock.now()
    for stream in _streams(scope).annotate(cause=_first(paused, "error")):
        if since := _stalled_since(stream, now):
            if stream.state.paused:
                kind, title, detail = "paused", "the stream is paused", "Changes wait until it is resumed."
            else:
                kind, title = "stalled", "the stream has stalled"
                detail = stream.cause or "Changes are due, and nothing goes out. Its page says why."
            place = (_path(stream), since, _node(stream))
            title, alerts = f"{stream}: {title}", kind == "stalled"
            yield Problem(kind, stream.origin, stream.organization_id, title, detail, *place, alerts=alerts)


@attention("connectors.view_stream")
def restored_streams(scope: Scope) -> Iterator[Problem]:
    for stream in scope.owned(Stream.objects.select_related("state")).filter(
        state__restored_at__isnull=False
    ):
        title, detail = f"{stream}: check the destination after the restore", Condition.RESTORED.value[1]
        place = (_path(stream), stream.state.restored_at, _node(stream))
        yield Problem("restored", stream.origin, stream.organization_id, title, detail, *place)


@metrics()
def streams(scope: Scope) -> Iterator[Gauge]:
    backlog = Gauge("stream_backlog", "Changes that wait for a Request of their stream.")
    stalled = Gauge("stream_stalled", "1 while a stream that is not paused sends nothing of what is due.")
    undelivered = Gauge("stream_undelivered", "Records that a stream has failed to deliver.")
    rows, now = list(_streams(scope)), clock.now()
    own = {"stream__in": [stream.pk for stream in rows]}
    captured = dict(Capture.objects.filter(**own).values_list("stream").annotate(Sum("size")))
    waiting = dict(Waiting.objects.filter(**own, since__lte=now).values_list("stream").annotate(Count("key")))
    failed = dict(Undelivered.objects.filter(**own).values_list("stream").annotate(Count("key")))
    for stream in rows:
        owner = stream.organization_id
        undelivered.add(owner, failed.get(stream.pk, 0), stream=stream.key)
        backlog.add(owner, captured.get(stream.pk, 0) + waiting.get(stream.pk, 0), stream=stream.key)
        stalled.add(owner, bool(_stalled_since(stream, now)) and not stream.state.paused, stream=stream.key)
    yield from (backlog, stalled, undelivered)


_SENDING = {"Send": "Sends", "Index": "Search index", "LoadTable": "Table"}


@map_part("connectors.view_connector")
def connectors(scope: Scope) -> Iterator[Node | Edge]:
    for connector in scope.owned(Connector.objects.select_related("revision")):
        id, path = process_node(connector.client_id, connector.process_id), _path(connector)
        note = "Connector" if connector.enabled else "Connector, disabled"
        yield Node(id, Column.PROCESSES, str(connector), note, path)
        for number, pipe in enumerate(flat_pipes(connector.revision.descriptor.get("pipes", ()))):
            options = pipe.get("options", {})
            if pipe["name"] == "LoadDataset":
                yield Edge(id, dataset_node(connector.client_id, options["dataset"]))
            elif pipe["name"] in _SENDING:
                names = (pipe.get("label"), *map(options.get, ("index", "table", "type")), pipe["name"])
                title = str(next(filter(None, names)))
                yield Node(f"{id}:{number}", Column.DESTINATIONS, title, _SENDING[pipe["name"]], path)
                yield Edge(id, f"{id}:{number}")


@map_part("connectors.view_stream")
def streams_on_the_map(scope: Scope) -> Iterator[Node | Edge]:
    labels = dict(destinations.choices())
    for stream in scope.owned(Stream.objects.select_related("dataset").prefetch_related("children__dataset")):
        note = labels.get(stream.destination_type, "")
        id = _node(stream)
        yield Node(id, Column.DESTINATIONS, str(stream), note, _path(stream))
        for dataset in filter(None, [stream.dataset, *(child.dataset for child in stream.children.all())]):
            yield Edge(dataset_node(stream.client_id, dataset.key), id)
