"""The processor behind every connector's Process."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl
from django.db.models import F

from connectors.models import Connector, KeptBatch, Revision, SeenFields, WindowLog
from connectors.pipes.base import Sending
from connectors.pipes.loading import Loading
from connectors.pipes.paths import path_key, roots
from connectors.running import DISABLED, PINNED, PROCESSOR
from connectors.running.bundles import bundled, unbundled
from connectors.running.children import Children
from connectors.running.edits import applies_edits
from connectors.running.feeds import PipedFeed
from connectors.running.flows import SUPERSEDED, Flow
from connectors.running.foresight import findings_ahead, flows_ahead, input_batches
from connectors.running.loads import UNFITTED, Load
from connectors.running.missing_fields import FieldCheck
from connectors.running.nested import survey
from connectors.running.plans import Place, Plan
from connectors.running.removals import keeping_removals, unsent_removals
from connectors.running.windows import Window, superseded_in
from datasources.datasets.loading import note_written
from datasources.datasets.table import DatasetTable
from datasources.safety.feeding import Feeding
from datasources.safety.samples import rejects_everything
from edl.data.batches import Batch
from edl.data.columns import Cells, cells_of, changed, spelling
from edl.data.findings import Findings
from edl.data.outcomes import Outcome
from edl.data.shapes import Shape, key_text
from edl.data.targets import unpadded
from edl.data.types import Input
from edl.engine.steering import park
from edl.engine.superseding import leave_out, require_newer_lines
from edl.engine.turns import newer_requests
from edl.errors import Refused
from edl.registry import register
from edl.states import Stage
from edl.values import FieldType


@register(PROCESSOR)
class ConnectorProcessor(Feeding):
    label = "Run a connector"
    selectable = False
    needs_key = False  # A Filter may yet take the item out.
    #: Only spares `supplied` from running the pipes again.
    _flow: Flow | None = None
    #: From `look_ahead`, for `prepare`.
    _findings: Mapping[Load, Findings] = {}
    _fields_checked: FieldCheck | None = None

    @cached_property
    def connector(self) -> Connector | None:
        own = Connector.objects.filter(process=self.request.process_id)
        return own.select_related("revision", "process__seen_fields__unexamined").first()

    @cached_property
    def revision(self) -> Revision:
        pinned = self.request.pinned
        retrying = pinned.get("ended") and self.request.stage in (Stage.READ, Stage.WAIT)
        if (retrying or PINNED not in pinned) and self.connector:
            return self.connector.revision
        if found := Revision.objects.filter(
            process=self.request.process_id, number=pinned.get(PINNED, 0)
        ).first():
            return found
        raise Refused(f'There is no connector "{self.request.process.key}".')

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.revision.descriptor, self.request.organization)

    @cached_property
    def loads(self) -> list[Load]:
        return [Load(place, self.request.organization, self.request) for place in self.plan.of(Loading)]

    @cached_property
    def feeds(self) -> list[PipedFeed]:
        return [PipedFeed(self, load) for load in self.loads if not load.is_external]

    @cached_property
    def children(self) -> dict[Load, Children]:
        replacing = [load for load in self.loads if load.place.pipe.options.get("replace_children_of")]
        return {load: Children(load, self.request) for load in replacing}

    @property
    def _is_disabled(self) -> bool:
        return self.connector is not None and not self.connector.enabled and not self.request.dry_run

    def accept(self, data: Any) -> Any:
        self.request.pinned.pop(PINNED, None)
        self.request.pinned[PINNED] = self.revision.number
        if self._is_disabled:
            self.request.parked = DISABLED
        return data

    @property
    def target(self) -> str | None:
        return self.loads[0].target if self.loads else super().target

    @property
    def further_targets(self) -> Sequence[str]:
        """Also the datasets that it only looks in, so that no later load changes them under it."""
        used = (place.pipe.waits_for(self.plan.organization) for place in self.plan.places)
        return sorted({target for targets in used for target in targets if target != self._queue})

    @cached_property
    def _queue(self) -> str | None:
        """Where it takes its turns. That stays, though a retry's revision may load something else."""
        return self.request.target.name if self.request.target else self.target

    @cached_property
    def _main(self) -> tuple[Place, dict[str, str]] | None:
        """The destination that the queue is for, and the types of its key fields."""
        for load in self.loads:
            if load.target == self._queue:
                return load.place, {field: load.types.get(field, "text") for field in load.table.key}
        indexes = [place for place in self.plan.of(Sending) if place.pipe.key]
        if indexes and not self.loads and self._queue == self.target:
            return indexes[0], dict.fromkeys(indexes[0].pipe.key, "text")
        return None

    @cached_property
    def _key(self) -> dict[str, str]:
        return self.plan.key_in_input(*self._main) if self._main else {}

    @property
    def keyed(self) -> Place | None:
        """The destination whose key the input has."""
        return self._main[0] if self._main and self._key else None

    @property
    def key(self) -> Sequence[str]:  # type: ignore[override]
        return tuple(self._key)

    @property
    def fields(self) -> Mapping[str, str]:  # type: ignore[override]
        return self.plan.fields | self._key

    def shape_of(self, findings: Findings) -> Shape:
        table = next((load.table for load in self.loads if load.place is self.keyed), None)
        return self.plan.shape(findings, self._key, self.convention, table)

    @property
    def parallel(self) -> bool:  # type: ignore[override]
        """Only where the key orders all that two items could both touch."""
        writing = self.plan.of((Loading, Sending))
        rereads = sum(
            self._queue in place.pipe.waits_for(self.plan.organization) for place in self.plan.places
        )
        external = any(load.is_external for load in self.loads)  # Its constraints may tie rows together.
        return not writing or (writing == [self.keyed] and rereads <= 1 and not external)

    def load_context(self, source: Input) -> Mapping[str, Any]:
        if self.request.pinned.get("ended"):  # It starts over.
            KeptBatch.objects.filter(request=self.request).delete()
            WindowLog.objects.filter(request=self.request).delete()
        return {}

    def edits_list(self, field: str) -> bool:
        return applies_edits(self.plan, field)

    def regroup(self, batches: Iterator[Batch], size: int) -> Iterator[Batch]:
        return bundled(batches, self.plan.group_by, size) if self.plan.group_by else batches

    def look_ahead(self) -> None:
        if self._is_disabled:
            park(self.request, DISABLED)  # This ends the lease, and so the turn.
            return
        if self.request.came_back and self.request.pending:
            self._refuse_blind_retry()
        self._fields_checked = self._check_fields(self._survey_nested_values())
        self._findings = findings_ahead(self.request, self.plan, self.shape, self.loads)

    def _survey_nested_values(self) -> set[str]:
        """Decide the conventions of the paths that pipes read, and return the paths that the input has."""
        request, findings, uses = self.request, self.shape.findings, self.plan.uses
        if not uses.opened(findings.fields):
            return set()
        # The Lines were put in order by their keys, and a retry reads a value as the first turn did.
        settled = {self.shape.spellings.get(field, field) for field in self.shape.key}
        if request.started_at:
            settled |= uses.settled_in(findings)
        paths = survey(findings, uses, input_batches(request), self.convention, request.remembered, settled)
        lists = set(map(path_key, uses.exploded))
        findings.members = sorted(path for path in paths if any(root in lists for root in roots(path)))
        request.reading = findings.as_dict()
        return paths

    def _check_fields(self, paths: set[str]) -> FieldCheck:
        request, fields = self.request, self.shape.findings.fields
        check = FieldCheck(self.plan, SeenFields.of(self.connector, request.process_id), fields, paths)
        missing = []
        if request.read:
            missing = check.missing(flows_ahead(request, self.plan, self.shape), reached_only=True)
        elif fields:
            check.check_header()
            missing = check.missing((), reached_only=False)
        if missing:
            raise missing[0].refusal
        return check

    def _refuse_blind_retry(self) -> None:
        """Refuse where nothing tells what newer items have given a destination."""
        for load in self.loads:
            if load.place is not self.keyed:
                require_newer_lines(self.request, load.target)
        if self.keyed or not (indexes := [place for place in self.plan.of(Sending) if place.pipe.key]):
            return
        newer = newer_requests(self.request).exclude(started_at=None)
        if first := newer.filter(read__gt=F("skipped") + F("rejected")).first():
            raise Refused(
                f"{first} has run since, and these items could overwrite what it sent to"
                f' "{indexes[0].label}". Submit them again if that is what you want.'
            )

    def prepare(self) -> None:
        self.request.pinned = {**self.request.pinned, PINNED: self.revision.number, "ended": False}
        for warning in self.plan.lacking(self.shape.spellings) if self.request.read else ():
            WindowLog.objects.get_or_create(request=self.request, revision=self.revision, message=warning)
        if self._fields_checked and not self.request.dry_run:
            self._fields_checked.remember()
        self._fit_datasets()
        for load in self.loads:
            if isinstance(load.table, DatasetTable):
                note_written(self.request, load.table.dataset)
        for children in () if self.request.dry_run else self.children.values():
            children.add_index()
        if not self.parallel:  # The Lines may have been read for a revision that was.
            self.request.lines.filter(single=False, ordered=False).update(ordered=True)

    def _fit_datasets(self) -> None:
        """A run that loads nothing changes no field and no type."""
        request = self.request
        request.pinned.pop(UNFITTED, None)
        changing = any(load.changes_fields(findings) for load, findings in self._findings.items())
        if changing and not request.dry_run and any(map(rejects_everything, self.feeds)):
            request.pinned[UNFITTED] = True
            return
        for load, findings in self._findings.items():
            load.fit(findings)

    def stage(self, batch: Batch) -> Window:
        return Window(self, batch)

    def process_batch(self, batch: Window) -> Outcome:
        self._flow = batch.flow
        return batch.apply()

    @property
    def _removing(self) -> list[Load]:
        """The loads that remove the records which do not arrive."""
        return [feed.load for feed in self.feeds if feed.is_full or feed.load in self.children]

    def finish(self) -> None:
        with keeping_removals(self.request, self.plan, self.shape, self._removing):
            for children in self.children.values():
                children.remove_others(self.shape, self.revision.pk)
            super().finish()

    def remark(self, results: Iterator[Any]) -> str:
        unsent = unsent_removals(self.plan, self._removing) if self.request.removed else ""
        return " ".join(filter(None, [super().remark(results), unsent]))

    def supplied(self, applied: Batch) -> Iterable[tuple[Batch, pl.Series]]:
        return self.supplied_to(self._queue or "", applied)

    def supplied_to(self, target: str, applied: Batch) -> Iterable[tuple[Batch, pl.Series]]:
        def reaching(place: Place) -> tuple[Flow, Batch]:
            flow = self._flow or Flow(self.plan, self.shape, applied)
            batch = flow.reaching(place)
            return flow, batch.filter(batch.positions.is_in(applied.positions.implode()))

        for load in self.loads:
            if load.target == target:
                shape, batch = load.view(*reaching(load.place))
                return [(load.loader(shape).supplied(batch), shape.keys(batch))]
        if self._main is None or target != self._queue:
            return []
        key, (_, batch) = self._main[1], reaching(self._main[0])
        return [(batch, key_text([(unpadded(cells_of(batch, field).text), FieldType.TEXT) for field in key]))]

    @property
    def mendable(self) -> bool:
        return True

    def input_field(self, field: str) -> str | None:
        ends = [self._main[0]] if self._main else []
        for place in (*ends, *reversed(self.plan.places)):
            found = {spelling(self.shape.spellings, name) for name in place.trace(field).names} - {None}
            if len(found) == 1:
                return found.pop()
        return None

    def as_they_came(self, batch: Batch) -> Batch:
        return unbundled(changed(batch, {}, [SUPERSEDED]) if SUPERSEDED in batch else batch)

    def obsolete(self, batch: Batch, supplied: Mapping[str, pl.Series]) -> pl.Series:
        """Newer items are known only by what they gave one destination, so it must be the only one."""
        if len(self.plan.destinations) != 1 or not self.keyed or self.children or self.plan.group_by:
            return batch.positions.is_null()
        # What the pipes reject or filter out is judged by the input's fields, and the rest by what they make.
        by_input = {self.input_field(field) or field: positions for field, positions in supplied.items()}
        gone = ~leave_out(self.shape, batch, by_input)[1]
        for made, _ in self.supplied(batch):
            plain = Shape(Findings(), {}, list(self._main[1]) if self._main else (), self.convention)
            left = made.positions.filter(leave_out(plain, made, supplied)[1])
            passed = batch.positions.is_in(made.positions.implode())
            gone = (~batch.positions.is_in(left.implode())).zip_with(passed, gone)
        return gone

    def note_superseded(self, batch: Batch, supplied: Mapping[str, pl.Series]) -> Batch:
        """The pipes get the item whole. What is superseded is left out of what they make of it."""
        names = defaultdict(set)
        for field, positions in (*superseded_in(batch).items(), *supplied.items()):
            for position in positions:
                names[position].add(field)
        if not names:
            return batch
        return changed(batch, {SUPERSEDED: Cells.of_values([sorted(names[at]) for at in batch.positions])})
