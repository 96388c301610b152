"""What higher apps add to a trail. They register a `TrailPart` in their `processors.py`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from datasources.models import Dataset
from edl.models import Request
from edl.registry import Extension, Registry


@dataclass(frozen=True)
class Sent:
    """One delivery of a record."""

    at: datetime
    stream: str
    #: None for a stream that watches a model.
    dataset: str | None
    key: str
    deleted: bool
    answer: str
    reply: str
    request: int
    #: The Output Content with the whole call, while it is kept.
    output: int | None


class TrailPart(Extension):
    def made_by(self, request: Request) -> str:
        """What shaped the Request's items, such as a connector's revision."""
        return ""

    def deliveries(self, dataset: Dataset, key: str, limit: int) -> Iterable[Sent]:
        """A record's deliveries, the newest first."""
        return ()

    def last_deliveries(self, organizations: Sequence[int], key: str) -> Iterable[Sent]:
        """The last delivery of this key by each stream of these organizations."""
        return ()


trail_parts = Registry(TrailPart, "part of the trail")
