"""What a type of listener provides, and the message that it hands over."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import msgspec

from edl.registry import Extension, Registry
from scheduler.models import Listener

#: The header, attribute or field of a dead letter that holds its token.
TOKEN = "loadbay-token"


class Message(msgspec.Struct, array_like=True):
    #: The same in every delivery of the message.
    id: str
    body: bytes
    #: Messages with the same key keep their order.
    key: str = ""
    #: The value of TOKEN, on a dead letter that has been moved back to the queue.
    token: str = ""
    #: Whatever `acknowledge` needs. It is not stored.
    handle: Any = None


class ListenerType(Extension, ABC):
    """One connection to a broker, used by one thread. After any exception it is closed and made anew."""

    #: Seconds that a pull may block. A longer `poll-wait` is spent in several, so that a stop is noticed.
    longest_wait: ClassVar[float] = 0.5

    def __init__(self, listener: Listener, queue: str) -> None:
        super().__init__(listener.connection)
        self.listener, self.queue = listener, queue
        self.dead_letter_queue = queue + listener.dlq_suffix

    @abstractmethod
    def connect(self) -> None:
        """Get ready to pull, from the oldest message that has not been acknowledged."""

    @abstractmethod
    def pull(self, most: int, wait: float) -> list[Message]:
        """Return the next messages in order, waiting so many seconds for the first."""

    @abstractmethod
    def acknowledge(self, messages: Sequence[Message]) -> None:
        """Called with all that was pulled since the last call, once it is committed."""

    @abstractmethod
    def bury(self, message: Message, notes: Mapping[str, str]) -> str:
        """Put the message and the notes in the dead-letter queue, and return the copy's id."""

    def remove_buried(self, copies: Sequence[str]) -> None:
        """Take these copies out of the dead-letter queue, if the broker allows that."""

    def release(self, messages: Sequence[Message]) -> None:
        """Hand back messages that were pulled and will not be stored, if they would otherwise be delayed."""

    def close(self) -> None:
        """Called also after a `connect` that failed."""


listener_types = Registry(ListenerType, "listener type")  # type: ignore[type-abstract]


def as_text(value: bytes | None) -> str:
    """A key or header as text that any database stores."""
    return (value or b"").decode(errors="backslashreplace").replace("\0", "\\x00")
