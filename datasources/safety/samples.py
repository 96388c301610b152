"""A feed's items as the dataset would get them, for the guards: a sample of them, or all."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import polars as pl

from datasources.models import Field
from datasources.safety.feeds import Feed
from edl.data.batches import Batch
from edl.data.cells import Kind
from edl.data.outcomes import Outcome
from edl.data.shapes import Shape
from edl.engine.error_lines import items_of
from edl.engine.turns import newer_requests
from edl.states import Status
from edl.values import FieldType

_ITEMS, _LINES = 500, 5


@dataclass(frozen=True)
class Part:
    """Some items, typed. `items`, `keys` and `values` leave out the deletions and the rejected."""

    #: How many of the input's items these come from, and which of those would be rejected.
    read: int
    outcome: Outcome
    shape: Shape
    items: Batch
    keys: pl.Series
    values: dict[str, pl.Series]


def typed(feed: Feed, batch: Batch) -> Part:
    shape, items = feed.arriving(batch, outcome := Outcome())
    shape = _widened(shape, items, feed.table.fields)
    keys = shape.keys(items, outcome).filter(~items.deletes)
    items = items.filter(~items.deletes)
    values = {field: shape.parse(items, field, outcome) for field in items.fields if field in shape.declared}
    if not (usable := outcome.accepts(items.positions)).all():
        items, keys = items.filter(usable), keys.filter(usable)
        values = {field: column.filter(usable) for field, column in values.items()}
    return Part(len(batch), outcome, shape, items, keys, values)


def _widened(shape: Shape, items: Batch, fields: Mapping[str, Field]) -> Shape:
    """The load will make room for fractions in a field that only happened to have whole numbers so far."""
    wider = copy(shape)
    wider.declared = shape.declared | {
        name: FieldType.DECIMAL
        for name, field in fields.items()
        if field.may_widen and shape.type(name) == field.type and name in items and name not in shape.key
        if (items.every_kind(name) == Kind.DECIMAL.value).any()
    }
    return wider


def rejects_everything(feed: Feed) -> bool:
    """Whether the Request has items, and is sure to apply none."""
    request = feed.request
    if (
        request.came_back
        and newer_requests(request, feed.table.dataset.target).exclude(started_at=None).exists()
    ):
        return False  # A newer item may have superseded just the bad values.
    batches: Iterable[Batch] = feed.batches()
    if request.started_at:
        batches = chain([items_of(request.lines.filter(single=True, status=Status.INITIAL))[1]], batches)
    rejected = (
        (part.outcome.rejects().height, part.read) for part in (typed(feed, each) for each in batches)
    )
    if request.process.synchronous:
        return any(count for count, _ in rejected)
    return request.read > 0 and all(count == read for count, read in rejected)


class Sample:
    """A few hundred items from Lines that are spread over the input. All guards share it."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        #: How many items the Request's Lines hold.
        self.total = feed.request.read - feed.processor.shape.findings.merged
        self._line_size = feed.request.process.record_size or self.total or 1
        self._lines = max(_LINES, _ITEMS // self._line_size)

    @cached_property
    def batch(self) -> Batch:
        """The items as they are stored."""
        return self._picked(self._lines, min(self.total, self._lines * self._line_size))

    @cached_property
    def part(self) -> Part:
        return typed(self.feed, self.batch)

    @property
    def is_everything(self) -> bool:
        return len(self.batch) == self.total

    @property
    def leaves_lines_out(self) -> bool:
        return self.total > self._lines * self._line_size

    def from_every_line(self) -> Part:
        """For an input whose few known records may all stand in one place."""
        return typed(self.feed, self._picked(None, self.total // 10))

    def everything(self) -> Iterator[Part]:
        return (typed(self.feed, batch) for batch in self.feed.batches())

    def _picked(self, lines: int | None, among: int) -> Batch:
        """Items are picked by a hash of their position, which follows no pattern that a file may have."""
        step = max(among // _ITEMS, 1)
        picked = [
            batch.filter(batch.positions.hash() % step == 0) for batch in self.feed.batches(at_most=lines)
        ]
        return Batch.concat(picked) if picked else Batch.of_items([])
