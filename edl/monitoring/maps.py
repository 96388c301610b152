"""The map of where data comes from and goes to."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from django.urls import reverse

from edl.models import Configuration, Organization
from edl.monitoring.scopes import Monitors, Scope


class Column(Enum):
    SOURCES = "Sources"
    PROCESSES = "Connectors and Processes"
    DATASETS = "Datasets"
    DESTINATIONS = "Destinations"


@dataclass(frozen=True)
class Node:
    id: str
    column: Column
    title: str
    note: str = ""
    path: str = ""
    #: It is left out if nothing leads to or from it, and gives way to another node with its id.
    minor: bool = False


@dataclass(frozen=True)
class Edge:
    """It is drawn only if the viewer may see both ends."""

    start: str
    end: str


map_part = Monitors[Node | Edge]()


def process_node(client: int, process: int) -> str:
    """A Process written by hand serves several clients, and may do something else for each."""
    return f"process:{client}:{process}"


def map_of(scope: Scope) -> tuple[list[Node], list[Edge]]:
    parts = list(map_part.collect(scope))
    found = [part for part in parts if isinstance(part, Node)]
    nodes = {node.id: node for node in sorted(found, key=lambda node: not node.minor)}
    edges = [e for e in dict.fromkeys(parts) if isinstance(e, Edge) and e.start in nodes and e.end in nodes]
    linked = {end for edge in edges for end in (edge.start, edge.end)}
    return [node for node in nodes.values() if not node.minor or node.id in linked], edges


def configurations_in(scope: Scope) -> list[Configuration]:
    """With their Processes: those of the scope's organizations, and those written by hand."""
    rows = Configuration.objects.select_related("process")
    if scope.system:
        return list(rows)
    clients = scope.owned(Organization.objects.all(), "pk").values("client")
    return list(
        rows.filter(process__client=None, client__in=clients) | scope.owned(rows, "process__organization")
    )


@map_part("edl.view_process")
def processes(scope: Scope) -> Iterator[Node]:
    for configuration in configurations_in(scope):
        process = configuration.process
        path = reverse("admin:edl_process_change", args=[process.pk])
        id = process_node(configuration.client_id, process.pk)
        yield Node(id, Column.PROCESSES, str(process), "Process", path, minor=True)
