"""Output types: the places to which a Line's content can be sent."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from edl.registry import Extension, Registry

#: The options that an Output Type's Requires flags stand for.
REQUIRABLE = ("user", "password", "path", "filename", "method")


@dataclass(frozen=True)
class Delivery:
    """One content to send. Every field is the same on each try."""

    content: str
    content_type: str
    idempotency_key: str
    client: str
    organization: str
    process: str
    request: int
    line: int
    requested_at: datetime


class OutputType(Extension, ABC):
    #: Whether Output Content keeps what was sent.
    stores_content: ClassVar[bool] = False

    @classmethod
    def requires(cls) -> dict[str, bool]:
        return {name: name in cls.Options.base_fields for name in REQUIRABLE}

    @abstractmethod
    def send(self, delivery: Delivery) -> str | None:
        """Send the content, outside any transaction, and return the reply if there is one.

        `Unavailable` has it tried again later. Any other exception ends this output in Error.
        """


output_types = Registry(OutputType, "output type")  # type: ignore[type-abstract]
