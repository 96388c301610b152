"""One window of items going through a plan's pipes. Nothing is written or sent here."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from connectors.halving import halving
from connectors.pipes.base import Passing, Step
from connectors.pipes.loading import Loading
from connectors.pipes.reshaping import Explode
from connectors.running.bundles import ROWS, unbundled
from connectors.running.partial_items import Completion
from connectors.running.plans import Place, Plan
from edl import values
from edl.data.batches import Batch
from edl.data.columns import Cells, changed, columns_of, spelling
from edl.data.deletions import is_delete_field, marked_by_field
from edl.data.outcomes import Outcome
from edl.data.shapes import Shape
from edl.errors import Refused
from edl.values import Convention

#: The field in which a retried item carries the names of the fields that newer items have supplied.
SUPERSEDED = "(superseded fields)"


class Flow:
    def __init__(self, plan: Plan, shape: Shape, batch: Batch, after: Place | None = None) -> None:
        """The items are the input's, or else they join the flow `after` a pipe."""
        self.plan, self.shape, self.batch = plan, shape, batch
        #: Every reject so far. Each message names its pipe.
        self.outcome = Outcome()
        self.rejects: dict[Place | None, Outcome] = defaultdict(Outcome)
        self.seconds: dict[Place, float] = defaultdict(float)
        self.inputs: dict[Place, Batch] = {}
        self.outputs: dict[Place, Batch] = {}
        #: What entered each branch, and what is at the end of each line.
        self.branches: dict[str, Batch] = {}
        self.lines = {after.branch: batch} if after else {"": self._entering()}
        for place in plan.places:
            if after and after not in place.upstream():
                continue
            given = self.accepted(self.lines[place.branch])
            with self.working(place) as outcome:
                if any(map(is_delete_field, given.fields)) and place in plan.marking_deletions:
                    given = marked_by_field(given, outcome)
                made, branches = self._through(place, given, outcome)
            # A load's table gets the deletions that its `delete_when` has marked.
            self.inputs[place] = made if isinstance(place.pipe, Loading) else given
            self.outputs[place] = self.lines[place.branch] = self.accepted(made)
            self.lines |= branches
            self.branches |= branches

    def accepted(self, batch: Batch) -> Batch:
        """Without all that stems from an item that any pipe has rejected."""
        return batch.filter(self.outcome.accepts(batch.positions)) if self.outcome.any_rejected else batch

    def reaching(self, place: Place) -> Batch:
        return self.accepted(self.inputs[place])

    def results(self) -> dict[str, Batch]:
        """What is to be kept, by the name of each Keep and branch that the items have come to."""
        return {
            name: self.accepted(self.branches[name] if place.pipe.branches else self.inputs[place])
            for name, place in self.plan.kept()
            if place in self.inputs
        }

    @contextmanager
    def working(self, place: Place) -> Iterator[Outcome]:
        """Book the time, and the rejects, on this pipe."""
        outcome, start = Outcome(), time.perf_counter()
        yield outcome
        if outcome.any_rejected:
            fresh = self.accepted(self.batch).positions
            self.rejects[place].add(outcome, fresh, f' (pipe "{place.label}")')
            self.outcome.add(self.rejects[place])
        self.seconds[place] += time.perf_counter() - start

    def convention(self, place: Place, name: str | None) -> Convention:
        """That of the column or path which the text comes from."""
        shared = self.shape.shared_convention(place.trace(name).names) if name else None
        return shared or self.shape.unclear_convention

    def step(self, place: Place) -> Step:
        explodes = isinstance(place.pipe, Explode)
        return Step(
            lambda name: self.convention(place, name),
            organization=self.plan.organization,
            exploded_later=self.plan.exploded_after(place) if explodes else (),
            later_keys=self.plan.keys_after(place) if explodes else None,
            records=Completion(self, place),
        )

    def mapped(self, batch: Batch, place: Place, after: Place | None) -> Batch | None:
        """Each item as the pipes between `after` and this place would make it, if none were to stop it.

        None if those pipes do not make one item of each.
        """
        way = list(place.upstream(after))[::-1]
        if not all(other.pipe.predictable for other in way):
            return None
        indexes = pl.int_range(len(batch), eager=True)
        made = replace(batch, data=batch.data.with_columns(position=indexes))
        for other in way:
            if not isinstance(other.pipe, Passing):
                made = other.pipe.process_batch(made, replace(self.step(other), records=None))
        rows = indexes.to_frame("position").join(made.data, on="position", how="left", maintain_order="left")
        return replace(made, data=rows.with_columns(batch.positions))

    def unambiguous(self, place: Place, batch: Batch, kept: Collection[str] = ()) -> Batch:
        """For another system: the cells such as `1.250` that only this input explains, as typed values."""
        surveyed, typed = self.shape.findings.surveyed, {}
        for field, cells in columns_of(batch).items() if surveyed else ():
            sources = [found for name in place.trace(field).names if (found := spelling(surveyed, name))]
            if not sources or spelling(kept, field):
                continue
            type, convention = values.FieldType(surveyed[sources[0]]), self.convention(place, field)
            if convention.decimal_mark or convention.date_order:
                meant = values.parse(cells.text, cells.kinds, type, convention).values
                usual = replace(convention, decimal_mark="", date_order="", mixed=False)
                assumed = values.parse(cells.text, cells.kinds, type, usual).values
                if (differs := meant.is_not_null() & meant.ne_missing(assumed)).any():
                    typed[field] = Cells.of_typed(meant, type).where(differs, cells)
        return changed(batch, typed) if typed else batch

    def counts(self) -> dict[str, list[float]]:
        """By label: the items in, out and rejected, and the seconds."""
        return {
            place.label: [
                len(self.inputs[place]),
                len(self.outputs[place]) + sum(len(self.branches[name]) for name in place.pipe.branches),
                self.rejects[place].rejects().height if self.rejects[place].any_rejected else 0,
                round(self.seconds[place], 6),
            ]
            for place in self.plan.places
        }

    def _entering(self) -> Batch:
        batch, outcome, by = self.batch, self.rejects[None], self.plan.group_by
        outcome.reject_items(batch.positions, batch.problems)
        if by and not (
            ROWS in batch and all(spelling(by, f) for f in batch.fields if f not in (ROWS, SUPERSEDED))
        ):
            raise Refused(
                "These items were read before the connector grouped them so. Process all of it again."
            )
        batch = unbundled(changed(batch, {}, [SUPERSEDED]) if SUPERSEDED in batch else batch)
        typed = {}
        for name, type in self.plan.declared.items():
            if field := spelling(batch.fields, name):
                parsed = self.shape.parse(batch, field, outcome)
                typed[field] = Cells.of_typed(parsed, values.FieldType(type)).only(batch.has(field))
        self.outcome.add(outcome)
        return changed(batch, typed) if typed else batch

    def _through(self, place: Place, batch: Batch, outcome: Outcome) -> tuple[Batch, dict[str, Batch]]:
        """Run a pipe. If it raises, the items are halved until the bad ones are found."""
        if batch.data.is_empty() and not place.pipe.predictable:
            return batch, dict.fromkeys(place.pipe.branches, batch)

        def handle(part: Batch) -> tuple[Batch, dict[str, Batch]]:
            step = self.step(place)
            made = place.pipe.process_batch(part, step)
            outcome.add(step.outcome)
            return made, step.branches

        nothing = batch.slice(0, 0)
        parts = halving(batch, handle, outcome) or [(nothing, dict.fromkeys(place.pipe.branches, nothing))]
        branches = {name: Batch.concat([part[1][name] for part in parts]) for name in place.pipe.branches}
        return Batch.concat([part[0] for part in parts]), branches
