"""What a pipe is, and what it is told about its place in a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from edl.data.batches import Batch, Item
from edl.data.cell_readers import CellReader
from edl.data.outcomes import Outcome
from edl.engine.failures import explain, hits_every_item
from edl.models import Organization, Request
from edl.options import OptionsForm
from edl.registry import Extension, Registry


@dataclass(frozen=True)
class Trace:
    """The incoming fields whose text may end up in a field, and whether it is simply the one of them."""

    names: tuple[str, ...] = ()
    unchanged: bool = False


@dataclass(kw_only=True)
class Step(CellReader):
    """One pipe at work on one window."""

    organization: Organization
    #: Where it puts the items that leave for a branch.
    branches: dict[str, Batch] = field(default_factory=dict)


class Pipe(Extension):
    """Write `process_item`, or `process_batch`. It may run again on the same items, so it changes nothing."""

    #: Raise it when the pipe's behaviour changes, and register the old class as "Name@1".
    version: ClassVar[int] = 1
    #: Whether it gives the same fields for an empty batch as for any other, and no item more than once.
    predictable: ClassVar[bool] = False

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        self.stored = dict(options or {})

    @cached_property
    def options(self) -> dict[str, Any]:  # type: ignore[override]
        """Loaded on first use, so that only a pipe at work needs its secrets."""
        return self.form(self.stored).load(self.stored)

    @classmethod
    def form(cls, options: Mapping[str, Any]) -> type[OptionsForm]:
        """The form of its properties, which may depend on one of them."""
        return cls.Options

    @property
    def branches(self) -> Sequence[str]:
        return ()

    def check(self, organization: Organization) -> None:
        """Raise Refused, starting with the property, if one names what the organization does not have."""

    def reads(self, organization: Organization) -> Mapping[str, str]:
        """The incoming fields that it names, each with the type that it reads it as."""
        return {}

    def waits_for(self, organization: Organization) -> Sequence[str]:
        """The targets whose earlier Requests must have ended before it runs."""
        return ()

    def trace(self, name: str) -> Trace:
        return Trace((name,))

    def process_item(self, item: Item) -> Mapping[str, Any] | Sequence[Mapping[str, Any]] | None:
        """Return the item, several, or None to filter it out. Raise Reject to refuse it."""
        raise NotImplementedError(f"{type(self).__name__} needs a process_item or a process_batch method.")

    def process_batch(self, batch: Batch, step: Step) -> Batch:
        """Return the items that go on, in order, each with the position of the one that it came from."""
        made: list[tuple[Mapping[str, Any], Item]] = []
        for item in batch.items():
            try:
                result = self.process_item(item)
            except BaseException as error:
                if hits_every_item(error):
                    raise
                step.outcome.reject(item.position, explain(error), field=str(getattr(error, "field", "")))
            else:
                made += [(new, item) for new in ([result] if isinstance(result, Mapping) else result or ())]
        positions, deletes = [item.position for _, item in made], [item.delete for _, item in made]
        return Batch.of_items([new for new, _ in made], positions, deletes=deletes)


class Passing(Pipe):
    """A pipe that changes no field."""

    predictable = True

    def trace(self, name: str) -> Trace:
        return Trace((name,), unchanged=True)

    def process_batch(self, batch: Batch, step: Step) -> Batch:
        return batch


class Sending(Passing):
    """A destination in another system. It is called outside any transaction, and perhaps again."""

    @property
    def key(self) -> Sequence[str]:
        """The fields by which the other system replaces what it has."""
        return ()

    def send(self, batch: Batch, outcome: Outcome, request: Request, label: str) -> None:
        """Reject in `outcome` what the other system refuses. Raise Unavailable if it is down."""
        raise NotImplementedError


pipes = Registry(Pipe, "pipe")
