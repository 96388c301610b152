"""A fingerprint of everything, apart from the records, that decides what a stream's destination holds."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from connectors.models import Stream
from connectors.outbound.destinations.types import destinations
from connectors.running.lookups import looked_up_by
from datasources.models import Field


@dataclass(frozen=True)
class Setup:
    #: A digest of what turns records into payloads.
    content: str = ""
    #: A digest of where they go.
    address: str = ""
    #: The ids of all the datasets that it reads, and of those among them that its connector looks up.
    datasets: list[int] = field(default_factory=list)
    looked_up: list[int] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def setup_of(stream: Stream) -> Setup:
    """Raise Refused if the stream names something that is gone."""
    connector = stream.connector
    looked_up = sorted(looked_up_by(connector)) if connector else []
    children = list(stream.children.values_list("name", "dataset", "by"))
    datasets = sorted(filter(None, {stream.dataset_id, *looked_up, *(child[1] for child in children)}))
    fields = Field.objects.filter(dataset__in=datasets).values_list("pk", "name", "type", "retyped_at")
    content = [
        [stream.filter, stream.info_expression, stream.send_deletions, stream.send_existing],
        connector and connector.revision_id,
        children,
        list(fields),
        _migrations() if stream.model else None,
    ]
    address = [stream.destination_type, destinations[stream.destination_type].address(stream)]
    return Setup(_digest(content), _digest(address), datasets, looked_up)


def _migrations() -> list[int]:
    """A migration may change a model's fields, and on SQLite its rows, without firing a trigger."""
    return sorted(MigrationRecorder(connection).migration_qs.values_list("pk", flat=True))


def _digest(document: Any) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True, default=str).encode()).hexdigest()
