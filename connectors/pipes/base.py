"""What a pipe is, and what it is told about its place in a run."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Protocol

import polars as pl

from edl.data.batches import Batch, Item
from edl.data.cell_readers import CellReader
from edl.data.columns import Cells, cells_of, repeated
from edl.data.outcomes import Outcome
from edl.engine.failures import explain, hits_every_item
from edl.expressions.evaluation import Evaluation
from edl.expressions.trees import Node, fields_needed_by
from edl.models import Organization, Request
from edl.options import OptionsForm
from edl.registry import Extension, Registry


@dataclass(frozen=True)
class Trace:
    """The incoming fields or paths whose text may end up in a field, and whether it is simply the one."""

    names: tuple[str, ...] = ()
    unchanged: bool = False
    #: Whether a pipe gives the field by itself, whatever comes in.
    made: bool = False

    def __or__(self, other: "Trace") -> "Trace":
        """For a field that may come either way."""
        if Trace() in (self, other):
            return other if self == Trace() else self
        return Trace(tuple(dict.fromkeys(self.names + other.names)), made=self.made or other.made)


@dataclass(frozen=True)
class Need:
    """A field that a pipe names in one of its properties."""

    option: str
    name: str
    #: Whether the pipe is meant to do without it, so that only a mistaken name is a fault.
    optional: bool = False


def needs_of(option: str, trees: Iterable[Node]) -> list[Need]:
    return [Need(option, name) for tree in trees for name in fields_needed_by(tree)]


@dataclass(frozen=True)
class Completed:
    """Items with the fields that they lacked, as far as those are known."""

    batch: Batch
    #: The items that brought some of the fields. One that still lacks another cannot be worked on.
    partial: pl.Series
    #: Those that were given a null only because they have no stored record.
    new: pl.Series
    #: The fields that are not stored, and that only some of the input's items have.
    optional: Collection[str] = ()


class StoredRecords(Protocol):
    """The records that a pipe's items are on their way to update."""

    def completed(self, batch: Batch, names: Collection[str]) -> Completed:
        """Give the items that have some of these fields the stored values of the others."""

    def recalled(
        self, batch: Batch, names: Collection[str], wanted: pl.Series, branch: str | None
    ) -> tuple[Batch, pl.Series]:
        """Give the wanted items, which have none of these fields, their stored values.

        Also return which of them update a record. With `branch`, only that branch's datasets count.
        """


@dataclass(kw_only=True)
class Step(CellReader):
    """One pipe at work on one window."""

    organization: Organization
    #: Where it puts the items that leave for a branch.
    branches: dict[str, Batch] = field(default_factory=dict)
    #: The fields that later pipes explode.
    exploded_later: Collection[str] = ()
    #: The fields that the keys of the later destinations are made of, if any of those has a key.
    later_keys: Collection[str] | None = None
    records: StoredRecords | None = None

    def completed(self, batch: Batch, names: Collection[str]) -> Completed:
        if self.records:
            return self.records.completed(batch, names)
        nobody = repeated(False, len(batch), pl.Boolean)
        return Completed(batch, nobody, nobody)

    def reject_lacking(self, batch: Batch, names: Collection[str], rejected: pl.Series, user: str) -> None:
        for name in names if rejected.any() else ():
            sentence = f"The item lacks this field, which {user} needs, and no stored value can stand in."
            lacking = rejected & ~cells_of(batch, name).present
            self.outcome.reject_items(batch.positions.filter(lacking), sentence, name)

    def cells(self, batch: Batch, tree: Node, name: str) -> Cells:
        """An expression's results for the field `name`, absent for items with none of its fields."""
        items = self.completed(batch, names := fields_needed_by(tree))
        cells = Evaluation(items.batch, self, name).cells(tree)
        if items.partial.any():
            user = f'the expression for "{name}"'
            self.reject_lacking(items.batch, names, items.partial & ~cells.present, user)
            self.reject_lacking(batch, names, items.new & cells.text.is_null(), user)
        return cells

    def verdicts(self, batch: Batch, tree: Node) -> tuple[pl.Series, pl.Series]:
        """A condition's verdicts, which may be null, and the items that have none of the fields to tell."""
        items = self.completed(batch, names := fields_needed_by(tree))
        evaluation = Evaluation(items.batch, self)
        verdict = evaluation.whole(tree)
        undecided = verdict.is_null() & evaluation.lacking
        needed = [name for name in names if name not in items.optional]
        self.reject_lacking(items.batch, needed, undecided & items.partial, "the condition")
        return verdict, undecided & ~items.partial

    def passes(self, batch: Batch, tree: Node, branch: str | None = None) -> tuple[pl.Series, pl.Series]:
        """The items that meet a condition, and the deletions that lack the fields to tell.

        An update with none of the condition's fields, such as one of stock alone, goes where its record went.
        """
        verdict, undecided = self.verdicts(batch, tree)
        if self.records and (wanted := undecided & ~batch.deletes).any():
            items, updates = self.records.recalled(batch, names := fields_needed_by(tree), wanted, branch)
            evaluation = Evaluation(items := items.filter(updates), self)
            by_record = evaluation.whole(tree)
            self.reject_lacking(items, names, by_record.is_null() & evaluation.lacking, "the condition")
            verdict = verdict.clone().scatter(updates.arg_true(), by_record)
        return verdict.fill_null(False), undecided & batch.deletes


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

    def needs(self, organization: Organization) -> Sequence[Need]:
        """The incoming fields without which it cannot do its work. A run fails if one has never come."""
        return ()

    def waits_for(self, organization: Organization) -> Sequence[str]:
        """The targets that it reads or changes. A run takes its turn in each."""
        return ()

    def trace(self, name: str) -> Trace:
        return Trace((name,))

    def rests_on(self, name: str) -> Collection[str]:
        """The incoming fields that a field's value may depend on."""
        return self.trace(name).names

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
