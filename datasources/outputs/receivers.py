"""How outputs hear of changes that no item of theirs has made. Every process imports this."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from django.dispatch import receiver

from datasources.models import Dataset
from datasources.signals import records_changed
from edl.models import Request
from edl.signals import request_ended

if TYPE_CHECKING:
    import polars as pl

#: For each write, the records' keys and the fields that were set.
Changes = list[tuple["pl.Series", list[str]]]

_collecting: ContextVar[tuple[int, Changes] | None] = ContextVar("collecting", default=None)


@contextmanager
def collecting_changes(dataset: Dataset) -> Iterator[Changes]:
    """Collect what this thread changes in the dataset."""
    changes: Changes = []
    token = _collecting.set((dataset.pk, changes))
    try:
        yield changes
    finally:
        _collecting.reset(token)


@receiver(records_changed)
def collect(dataset: Dataset, keys: Any, deleted: bool, before: Any = None, **_: Any) -> None:
    if (collecting := _collecting.get()) and collecting[0] == dataset.pk:
        collecting[1].append((keys, [] if deleted else list(before or ())))


@receiver(request_ended)
def follow_corrections(request: Request, **_: Any) -> None:
    if not request.pinned.keys().isdisjoint(("undo", "edit", "retype")):
        from datasources.outputs.corrections import send_correction

        send_correction(request)
