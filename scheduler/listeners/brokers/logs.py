"""Brokers that keep a message after it has been acknowledged, and so could hand it out again."""

from abc import abstractmethod
from collections.abc import Mapping

from scheduler.listeners.brokers.types import ListenerType, Message

#: Where a message stands in its partition. Later messages have greater offsets.
Offset = tuple[int, ...]


class LogListenerType(ListenerType):
    """Its listener's position is kept in the database. All of these are called after `connect`."""

    @abstractmethod
    def server(self) -> str:
        """What tells this broker from another that has a queue of the same name."""

    @abstractmethod
    def offset_of(self, message: Message) -> tuple[str, Offset]:
        """The message's partition, and its offset there."""

    @abstractmethod
    def messages_at(self, offsets: Mapping[str, Offset]) -> dict[str, Message | None]:
        """By partition, the message at its offset, or None if that has been removed.

        A partition that has not come as far as its offset is left out.
        """

    @abstractmethod
    def acknowledged(self) -> dict[str, Offset]:
        """By partition, the offset up to which the broker itself counts all messages as acknowledged."""

    @abstractmethod
    def resume_after(self, offsets: Mapping[str, Offset]) -> None:
        """Have the pulls from these partitions go on after these offsets."""
