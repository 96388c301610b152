"""The stored records that a Request's outputs describe, where its target keeps any."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from functools import singledispatch
from itertools import chain
from typing import Any

from edl.models import ConfigurationOutput
from edl.processor import Processor


class OutputRecords(ABC):
    #: The name of their target.
    target: str
    #: Whether the outputs' items are the records as they were loaded, and not something made from them.
    sent_as_loaded: bool

    @abstractmethod
    def corrected(self, items: list[Any], output: ConfigurationOutput, *, overtaken: bool) -> list[Any]:
        """The items, without the values that the target did not take. If `overtaken`, as they stand now."""

    @abstractmethod
    def queuing_changes(self) -> AbstractContextManager[None]:
        """Queue content for the records that the Request changes within this block."""


def field_names(items: list[Any]) -> list[str]:
    """Most items have the same fields, so each list of names is looked at once."""
    return list(dict.fromkeys(chain.from_iterable(dict.fromkeys(map(tuple, items)))))


@singledispatch
def records_of(processor: Processor) -> OutputRecords | None:
    """An app registers the classes of its processors here."""
    return None


def queuing_removals(processor: Processor) -> AbstractContextManager[None]:
    """For the end of a turn, when a processor removes the records that no item has named."""
    request = processor.request
    records = records_of(processor) if request.process.has_output and not request.dry_run else None
    return records.queuing_changes() if records else nullcontext()
