"""Keeping the links between connectors sound: each reads a result that exists, and none is in a cycle."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from connectors.models import Connector
from connectors.running.plans import Plan
from datasources.models import Source
from edl.data.names import quoted
from edl.errors import Refused
from edl.models import Organization

TYPE = "operation"
_postponed = ContextVar("postponed", default=False)


def readers_of(organization: Organization | int, key: str) -> QuerySet[Source]:
    return Source.objects.filter(organization=organization, type=TYPE, options__connector=key)


@transaction.atomic
def check_source(source: Source) -> None:
    _lock(source.organization)
    connector = Connector.objects.named(source.options["connector"], source.organization)
    plan, name = Plan(connector.revision.descriptor, source.organization), source.options.get("result")
    if name and name not in plan.kept_names:
        is_destination = any(place.label == name for place in plan.destinations)
        raise Refused(
            f'The connector "{connector.key}" keeps no result "{name}".'
            + (" A destination cannot be read." if is_destination else "")
            + f" It keeps: {quoted(plan.kept_names) or 'none'}. Add a Keep, or name none to read its source."
        )
    if cycle := _way(source, source.process.key, connector.key):
        raise Refused(f"This would make a cycle: {' → '.join([connector.key, *cycle])}.")


def check_connector(connector: Connector, descriptor: Mapping[str, Any] | None) -> None:
    """Refuse to take away what a source reads. No descriptor means that the connector is being deleted."""
    if _postponed.get():
        return
    _lock(connector.organization)
    for source in readers_of(connector.organization, connector.key):
        name = source.options.get("result")
        if descriptor is None or (name and name not in Plan(descriptor, connector.organization).kept_names):
            what = f'the result "{name}" of' if name else "from"
            raise Refused(f'The source "{source.key}" reads {what} this connector. Change that source first.')


@contextmanager
def checked_later() -> Iterator[None]:
    """For a caller that changes the sources too, and then calls `check_connector` itself."""
    token = _postponed.set(True)
    try:
        yield
    finally:
        _postponed.reset(token)


def _lock(organization: Organization) -> None:
    """Two changes that are each sound must not make a cycle together."""
    Organization.objects.select_for_update(no_key=True).get(pk=organization.pk)


def _way(source: Source, start: str, goal: str) -> list[str]:
    """The Processes through which the other sources lead from one to another, or nothing."""
    feeds = defaultdict(list)
    others = Source.objects.filter(organization=source.organization, type=TYPE).exclude(pk=source.pk)
    for options, process in others.values_list("options", "process__key"):
        feeds[options.get("connector")].append(process)
    ways, waiting = {start: [start]}, [start]
    for key in waiting:
        for following in feeds[key]:
            if following not in ways:
                ways[following] = [*ways[key], following]
                waiting.append(following)
    return ways.get(goal, [])
