"""Taking a window's items to their destinations, so that a rejected item reaches none of the tables."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from connectors.models import KeptBatch, WindowLog
from connectors.pipes.base import Sending
from connectors.pipes.routing import Keep
from connectors.running.flows import SUPERSEDED, Flow
from connectors.running.history import changed_since
from connectors.running.loads import Load, without
from connectors.running.overtaking import supplied_since
from connectors.running.plans import Place
from connectors.running.stale_results import reject_stale
from datasources.datasets.table import DatasetTable
from datasources.loader.loader import Staged
from edl.data.batches import Batch
from edl.data.cells import from_json
from edl.data.columns import deletions_marked, spelling
from edl.data.deletions import DELETE
from edl.data.findings import Findings
from edl.data.names import folded
from edl.data.outcomes import Fate, Outcome
from edl.data.shapes import Shape
from edl.engine.superseding import EVERYTHING, PRESENCE

if TYPE_CHECKING:
    from connectors.running.processor import ConnectorProcessor

#: An item whose children or destinations fare differently counts as the first of these that applies.
_PRECEDENCE = (Fate.CREATED, Fate.UPDATED, Fate.DELETED, Fate.PROCESSED, Fate.UNCHANGED, Fate.MERGED)


@dataclass(frozen=True)
class _Ready:
    shape: Shape
    #: What reached the load, and what of it is to be applied.
    arrived: Batch
    batch: Batch
    staged: Staged | None


class Window:
    """Making one does all that needs no transaction: the pipes, the tables' checks, and then the calls."""

    def __init__(self, processor: "ConnectorProcessor", batch: Batch) -> None:
        self.processor, self.plan, self.request = processor, processor.plan, processor.request
        self.flow = Flow(self.plan, processor.shape, batch)
        self.superseded = superseded_in(batch)
        self.ready: dict[Load, _Ready] = {}
        self.fates: dict[Fate, list[pl.Series]] = defaultdict(list)
        self._stage_loads()
        external = {load.place: load for load in processor.loads if load.is_external}
        for place in self.plan.places:
            if place in external:
                self._write_external(external[place])
            elif isinstance(place.pipe, Sending):
                self._send(place)
        self._stage_loads()

    def _send(self, place: Place) -> None:
        items = self.flow.reaching(place)
        if place is self.processor.keyed and place.pipe.stored.get("merge"):
            key = [spelling(items.fields, field) or field for field in place.pipe.key]
            items = self._not_superseded(Shape(Findings(), {}, key, self.flow.shape.settings), items)
        elif place.pipe.key:
            items = items.filter(~items.positions.is_in(self._overtaken))
        elif self.superseded and self.processor.keyed:
            items = self._as_loaded(place, items)
        with self.flow.working(place) as outcome:
            if len(items) and not self.request.dry_run:
                sent = self.flow.unambiguous(place, items, kept=place.pipe.key)
                place.pipe.send(sent, outcome, self.request, place.label)
        self.flow.outputs[place] = self.flow.accepted(items)
        self.fates[Fate.PROCESSED].append(items.positions)

    def _as_loaded(self, place: Place, items: Batch) -> Batch:
        """A retry sends only what it loads: no field that a newer item has supplied, under any name."""
        keyed, of_key = self.processor.keyed, self.processor.key
        assert keyed is not None
        sources = {field: place.rests_on(field) for field in items.fields}
        key = [field for field, names in sources.items() if all(spelling(of_key, name) for name in names)]
        marked: dict[str, pl.Series] = {}
        for name, positions in self.superseded.items():
            indexes = items.positions.is_in(positions.implode()).arg_true()
            newer = {folded(source) for source in keyed.rests_on(name)}
            stale = [f for f in items.fields if f not in key and newer & set(map(folded, sources[f]))]
            for field in [name] if name in (PRESENCE, EVERYTHING) else stale:
                marked[field] = pl.concat([marked.get(field, indexes.clear()), indexes])
        return without(Shape(Findings(), {}, key, self.flow.shape.settings), items, marked)

    @property
    def _overtaken(self) -> list[int]:
        """The items with whose key a newer one has come."""
        return [at for mark in (PRESENCE, EVERYTHING) for at in self.superseded.get(mark, ())]

    def _write_external(self, load: Load) -> None:
        ready = self.ready[load]
        with self.flow.working(load.place) as outcome:
            self._note(load.write_external(ready.shape, self.flow.accepted(ready.batch), outcome), ready)
        self.flow.outputs[load.place] = self.flow.accepted(ready.arrived)

    def _note(self, marks: list[tuple[Fate, pl.Series]], ready: _Ready) -> None:
        for fate, positions in _settled(marks, ready.batch.positions):
            self.fates[fate].append(positions)

    def _not_superseded(self, shape: Shape, batch: Batch) -> Batch:
        return without(shape, batch, self._superseded_in(batch))

    def _superseded_in(self, batch: Batch) -> dict[str, pl.Series]:
        return {
            field: batch.positions.is_in(at.implode()).arg_true() for field, at in self.superseded.items()
        }

    def _stage_loads(self) -> None:
        """Stage each load until none holds an item that was rejected after it."""
        while stale := [load for load in self.processor.loads if not self._is_ready(load)]:
            for load in stale:
                self._stage(load)

    def _is_ready(self, load: Load) -> bool:
        if (ready := self.ready.get(load)) is None or not self.flow.outcome.any_rejected:
            return ready is not None
        return len(self.flow.accepted(ready.arrived)) == len(ready.arrived)

    def _stage(self, load: Load) -> None:
        flow, processor = self.flow, self.processor
        with flow.working(load.place) as outcome:
            repeats = load.place is not processor.keyed or processor.shape.findings.duplicates > 0
            shape, arrived = load.view(flow, flow.reaching(load.place), repeats)
            arrived = load.without_headings(flow, shape, arrived)
            shape.keys(arrived, outcome)
            batch = arrived.filter(outcome.accepts(arrived.positions))
            if len(batch) and self.request.came_back:
                batch = self._not_overtaken(load, shape, batch, outcome)
                batch = batch.filter(outcome.accepts(batch.positions))
            if load.place is processor.keyed and isinstance(load.table, DatasetTable):
                load.table.scan_for(self.request, processor.line)
            staged = load.stage(shape, batch, outcome)
        # The loader has left out what it rejected itself.
        arrived = flow.outputs[load.place] = flow.accepted(arrived)
        self.ready[load] = _Ready(shape, arrived, batch, staged)

    def _not_overtaken(self, load: Load, shape: Shape, batch: Batch, outcome: Outcome) -> Batch:
        if children := self.processor.children.get(load):
            batch = batch.filter(~children.overtaken(children.parents(shape, batch), batch.positions))
        if load.place is self.processor.keyed:
            reject_stale(load, shape, batch, self._superseded_in(batch), outcome)
            batch = self._not_superseded(shape, batch)
        if batch.data.is_empty():
            return batch
        keys = shape.keys(batch)
        newer: dict[str, list[pl.Series]] = defaultdict(list)
        if load.place is not self.processor.keyed:
            newer |= supplied_since(self.processor, load, keys, batch.positions)
        if isinstance(load.table, DatasetTable):
            for field, indexes in changed_since(load.table, self.request, keys, batch.positions).items():
                newer[field].append(indexes)
        supplied = {field: pl.concat(parts) for field, parts in newer.items()}
        reject_stale(load, shape, batch, supplied, outcome)
        return without(shape, batch, supplied)

    def apply(self) -> Outcome:
        """Write, inside the window's transaction."""
        flow, fates, notes = self.flow, self.fates, []
        for load, ready in self.ready.items():
            with flow.working(load.place):
                if ready.staged:
                    loaded = load.loader(ready.shape).apply(ready.staged)
                    self._note(loaded.marks, ready)
                    notes += loaded.results
                if children := self.processor.children.get(load):
                    note = children.arrived(flow, ready.shape, ready.arrived)
                    KeptBatch.keep(self.request, children.name, note)
                    childless = note.filter(~note.positions.is_in(ready.arrived.positions.implode()))
                    fates[Fate.UNCHANGED].append(childless.positions)
        kept = {place.pipe.options["name"]: flow.inputs[place] for place in self.plan.of(Keep)}
        ends = kept if self.plan.destinations else flow.lines
        for name, batch in () if self.request.dry_run else flow.results().items():
            KeptBatch.keep(self.request, name, batch)
        WindowLog.objects.create(request=self.request, revision=self.processor.revision, pipes=flow.counts())
        outcome = Outcome()
        outcome.add(flow.outcome)
        for fate in _PRECEDENCE:
            if fates[fate]:
                outcome.mark(fate, pl.concat(fates[fate]))
        for batch in ends.values():
            outcome.mark(Fate.PROCESSED, batch.positions)
        outcome.mark(Fate.SKIPPED, flow.batch.positions)
        if self.request.dry_run:
            outcome.results = notes
        elif self.request.process.has_output or self.request.process.synchronous:
            results = flow.unambiguous(self.plan.exit, flow.accepted(flow.lines[""]))
            outcome.results = list(deletions_marked(results, DELETE).items())
        return outcome


def superseded_in(batch: Batch) -> dict[str, pl.Series]:
    """For each of the target's fields, the positions at which newer items have supplied it."""
    found = defaultdict(list)
    if SUPERSEDED in batch:
        for position, text in zip(batch.positions, batch.text(SUPERSEDED), strict=True):
            for field in from_json(text or "[]"):
                found[field].append(position)
    return {field: pl.Series(positions) for field, positions in found.items()}


def _settled(marks: list[tuple[Fate, pl.Series]], positions: pl.Series) -> list[tuple[Fate, pl.Series]]:
    """The loader's first mark on an item counts. Children share a position, so all of theirs stand."""
    merged = [found for fate, found in marks if fate in (Fate.MERGED, Fate.SKIPPED)]
    if not merged:
        return marks
    alone = positions.filter(positions.is_unique())
    passed = alone.filter(alone.is_in(pl.concat(merged).implode())).implode()
    return [
        (fate, found if fate in (Fate.MERGED, Fate.SKIPPED) else found.filter(~found.is_in(passed)))
        for fate, found in marks
    ]
