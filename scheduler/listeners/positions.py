"""A listener's position in a stream or topic. It commits with the messages, whatever the broker remembers."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from django.db.models import Q

from scheduler.listeners.brokers.logs import LogListenerType, Offset
from scheduler.listeners.brokers.types import Message
from scheduler.listeners.leases import ReadingLease
from scheduler.models import Listener, ListenerPosition
from scheduler.routes.handlers import handlers

_HANDLER = "handler:"


class _Last(NamedTuple):
    """The last message that was stored from a partition."""

    offset: Offset
    #: Tells it from a message at the same offset of another queue. Empty if only the offset is known.
    digest: str = ""


class Position:
    def __init__(self, broker: LogListenerType, lease: ReadingLease) -> None:
        """Find the position, and have the broker go on from there."""
        self.broker, listener = broker, broker.listener
        self.lasts: dict[str, _Last] = {}
        for row in _known_positions(listener, broker.queue):
            for partition, last in self._recognised(row).items():
                self.lasts[partition] = max(last, self.lasts.get(partition, last))
        broker.resume_after({partition: last.offset for partition, last in self.lasts.items()})
        self.lasts = {partition: _Last(at) for partition, at in broker.acknowledged().items()} | self.lasts
        with lease.transaction():
            self.row, _ = ListenerPosition.objects.update_or_create(
                listener=listener,
                type=listener.type,
                server=broker.server(),
                queue=broker.queue,
                defaults={
                    "organization": listener.organization,
                    "destination": _destination(listener),
                    "partitions": self.lasts,
                },
            )

    def advance(self, messages: Sequence[Message]) -> None:
        """Called in the transaction that stores the messages."""
        latest = {self.broker.offset_of(message)[0]: message for message in messages}
        for partition, message in latest.items():
            self.lasts[partition] = _Last(self.broker.offset_of(message)[1], _digest(message))
        ListenerPosition.objects.filter(pk=self.row.pk).update(partitions=self.lasts)

    def _recognised(self, row: ListenerPosition) -> dict[str, _Last]:
        """Leave out what was read from another broker, or from a queue that has since been made anew."""
        lasts = {partition: _Last(tuple(at), digest) for partition, (at, digest) in row.partitions.items()}
        if not lasts:
            return {}
        found = self.broker.messages_at({partition: last.offset for partition, last in lasts.items()})
        matches = {
            partition: _digest(message) == lasts[partition].digest
            for partition, message in found.items()
            if message and lasts[partition].digest
        }
        same_queue = all(matches.values()) if matches else row.server == self.broker.server()
        return {partition: lasts[partition] for partition in found if matches.get(partition, same_queue)}


def _known_positions(listener: Listener, queue: str) -> list[ListenerPosition]:
    """Its own, and those of listeners with the same destination: in YAML, renaming one makes a new one."""
    rows = ListenerPosition.objects.filter(type=listener.type, queue=queue)
    rows = rows.filter(Q(listener=listener) | Q(organization=listener.organization_id))
    destination, is_new = _destination(listener), not rows.filter(listener=listener).exists()

    def was_renamed_with_its_handler(row: ListenerPosition) -> bool:
        both = destination.startswith(_HANDLER) and row.destination.startswith(_HANDLER)
        return is_new and both and not _is_handler(row.destination.removeprefix(_HANDLER))

    return [
        row
        for row in rows
        if row.listener_id == listener.pk
        or row.destination == destination
        or was_renamed_with_its_handler(row)
    ]


def _destination(listener: Listener) -> str:
    if process := listener.props.get("process"):
        return f"process:{process}"
    return _HANDLER + listener.key if _is_handler(listener.key) else "routes"


def _is_handler(key: str) -> bool:
    return any(handler.search_key == key for handler in handlers)


def _digest(message: Message) -> str:
    return blake2b(f"{message.id}\0".encode() + message.body, digest_size=16).hexdigest()
