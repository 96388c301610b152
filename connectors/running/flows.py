"""One window of items going through a plan's pipes. Nothing is written or sent here."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from connectors.halving import halving
from connectors.pipes.base import Step
from connectors.running.bundles import ROWS, unbundled
from connectors.running.plans import Place, Plan
from edl import values
from edl.data.batches import Batch
from edl.data.columns import Cells, changed, spelling
from edl.data.outcomes import Outcome
from edl.data.shapes import Shape
from edl.errors import Refused
from edl.values import Convention

#: The field in which a retried item carries the names of the fields that newer items have supplied.
SUPERSEDED = "(superseded fields)"


class Flow:
    def __init__(self, plan: Plan, shape: Shape, batch: Batch) -> None:
        self.plan, self.shape, self.batch = plan, shape, batch
        #: Every reject so far. Each message names its pipe.
        self.outcome = Outcome()
        self.rejects: dict[Place | None, Outcome] = defaultdict(Outcome)
        self.seconds: dict[Place, float] = defaultdict(float)
        self.inputs: dict[Place, Batch] = {}
        self.outputs: dict[Place, Batch] = {}
        #: What entered each branch, and what is at the end of each line.
        self.branches: dict[str, Batch] = {}
        self.lines = {"": self._entering()}
        for place in plan.places:
            given = self.inputs[place] = self.accepted(self.lines[place.branch])
            with self.working(place) as outcome:
                made, branches = self._through(place, given, outcome)
            self.outputs[place] = self.lines[place.branch] = self.accepted(made)
            self.lines |= branches
            self.branches |= branches

    def accepted(self, batch: Batch) -> Batch:
        """Without all that stems from an item that any pipe has rejected."""
        return batch.filter(self.outcome.accepts(batch.positions)) if self.outcome.any_rejected else batch

    def reaching(self, place: Place) -> Batch:
        return self.accepted(self.inputs[place])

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
        """That of the column which the text comes from. Other text must be clear by itself."""
        findings, settings = self.shape.findings, self.shape.settings
        columns = (
            [spelling(findings.conventions, source) for source in place.trace(name).names] if name else []
        )
        found = {Convention(**findings.conventions[column]) for column in columns if column}
        if len(found) == 1:
            return found.pop()
        commas = any(c.get("decimal_mark") == "," or c.get("mixed") for c in findings.conventions.values())
        return replace(settings, mixed=commas or findings.decimal_hint == ",")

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
            step = Step(lambda name: self.convention(place, name), organization=self.plan.organization)
            made = place.pipe.process_batch(part, step)
            outcome.add(step.outcome)
            return made, step.branches

        nothing = batch.slice(0, 0)
        parts = halving(batch, handle, outcome) or [(nothing, dict.fromkeys(place.pipe.branches, nothing))]
        branches = {name: Batch.concat([part[1][name] for part in parts]) for name in place.pipe.branches}
        return Batch.concat([part[0] for part in parts]), branches
