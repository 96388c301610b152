"""Late feeds, the storages' health, and sources and datasets on the map."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from datasources.models import Dataset, Source, Storage
from datasources.sources.lateness import late_since, with_arrival
from datasources.sources.types import source_types
from edl.monitoring import (
    Column,
    Edge,
    Gauge,
    Node,
    Probe,
    Problem,
    Scope,
    attention,
    health_check,
    map_part,
    metrics,
)
from edl.monitoring.maps import configurations_in, process_node

_EXPECTED = Q(expected_by__isnull=False) | Q(expected_every_minutes__isnull=False)


def dataset_node(client: int, key: str) -> str:
    return f"dataset:{client}:{key}"


def _sources(scope: Scope) -> QuerySet[Any]:
    return with_arrival(scope.owned(Source.objects.all()))


def _moment(time: datetime) -> str:
    return f"{timezone.localtime(time):%Y-%m-%d %H:%M %Z}"


def _path(source: Source) -> str:
    return reverse("admin:datasources_source_change", args=[source.pk])


@attention("datasources.view_source")
def late_feeds(scope: Scope) -> Iterator[Problem]:
    for source in _sources(scope).filter(_EXPECTED):
        if due := late_since(source):
            last = (
                f"The last came {_moment(source.arrived_at)}." if source.arrived_at else "None has ever come."
            )
            title, detail = f"{source}: the feed is late", f"It was expected by {_moment(due)}. {last}"
            yield Problem(
                "late",
                source.origin,
                source.organization_id,
                title,
                detail,
                _path(source),
                due,
                source.origin,
            )


@metrics()
def feeds(scope: Scope) -> Iterator[Gauge]:
    arrived = Gauge("source_last_arrival_timestamp_seconds", "When a source last brought data.")
    late = Gauge("source_late", "1 while a source's feed is late.")
    for source in _sources(scope):
        late.add(source.organization_id, late_since(source) is not None, source=source.key)
        if source.arrived_at:
            arrived.add(source.organization_id, source.arrived_at.timestamp(), source=source.key)
    yield from (arrived, late)


@health_check("datasources.change_storage")
def storages(scope: Scope) -> Iterator[Probe]:
    advice = "Check that its server is up, and its address and credentials under Storages."
    for storage in scope.owned(Storage.objects.select_related("client")):
        yield Probe(f"Storage {storage.key} of {storage.client.key}", storage.test, advice, remote=True)


@map_part("datasources.view_source")
def sources(scope: Scope) -> Iterator[Node | Edge]:
    labels = dict(source_types.choices())
    for source in scope.owned(Source.objects.all()):
        yield Node(source.origin, Column.SOURCES, str(source), labels.get(source.type, ""), _path(source))
        yield Edge(source.origin, process_node(source.client_id, source.process_id))


@map_part("datasources.view_dataset")
def datasets(scope: Scope) -> Iterator[Node | Edge]:
    for dataset in scope.owned(Dataset.objects.all()):
        path = reverse("admin:datasources_dataset_change", args=[dataset.pk])
        note = f"By {', '.join(dataset.key_fields)}"
        yield Node(dataset_node(dataset.client_id, dataset.key), Column.DATASETS, str(dataset), note, path)
    for configuration in configurations_in(scope):
        client, process = configuration.client_id, configuration.process
        if process.processor == "load-dataset":
            key = (process.options | configuration.options).get("dataset", "")
            yield Edge(process_node(client, process.pk), dataset_node(client, key))
