"""A loading pipe at work: it hands what reaches it to the one table loader."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import cast

import polars as pl
from django.db import transaction

from connectors.halving import halving
from connectors.pipes.loading import LoadTable
from connectors.running.bundles import unbundled
from connectors.running.flows import Flow
from connectors.running.plans import Place
from datasources.datasets.loading import supplier_for
from datasources.datasets.schema import fit_dataset, types_needed
from datasources.datasets.table import DatasetTable
from datasources.loader.headings import without_headings
from datasources.loader.loader import Loader, Staged
from datasources.loader.processor import rules_of
from datasources.loader.tables import Table
from datasources.models import Field
from datasources.targets.processor import TargetProcessor, violations_rejected
from edl.data.batches import Batch
from edl.data.columns import gathered
from edl.data.findings import FROM_TABLE, Findings
from edl.data.inspection import FieldInspection
from edl.data.names import match_names
from edl.data.outcomes import Fate, Outcome
from edl.data.shapes import UNSURVEYED, Shape
from edl.data.single_cells import single_cells
from edl.engine.superseding import leave_out
from edl.models import Organization, Request
from edl.states import Stage
from edl.values import Convention, FieldType

#: In `Request.pinned`: every item will be rejected, so the datasets' fields stay as they are.
UNFITTED = "unfitted"


class Load:
    def __init__(self, place: Place, organization: Organization, request: Request | None) -> None:
        self.place, self.organization, self.request = place, organization, request

    @cached_property
    def table(self) -> Table:
        if self.is_external:
            return self.place.pipe.open_table(self.organization, self.request)
        return self._own(copy(self.place.pipe.table(self.organization)))

    def _own(self, table: DatasetTable) -> DatasetTable:
        if self.request:
            table.request, table.supplier = (
                self.request.pk,
                supplier_for(self.request, self.place.pipe.options),
            )
        return table

    @property
    def is_dry(self) -> bool:
        return bool(self.request and self.request.dry_run)

    @property
    def _changes_no_field(self) -> bool:
        return self.is_dry or bool(self.request and UNFITTED in self.request.pinned)

    @cached_property
    def target(self) -> str:
        return self.place.pipe.target(self.organization)

    @property
    def types(self) -> dict[str, str]:
        return {field: column.type for field, column in self.table.columns.items()}

    def view(self, flow: Flow, batch: Batch, may_repeat: bool = True) -> tuple[Shape, Batch]:
        """The items in the table's field names, and a shape that reads each as its source column is read."""
        is_unfitted = self.request is None or self.is_dry or self.request.stage != Stage.APPLY
        if is_unfitted and isinstance(self.table, DatasetTable) and self.table.guessed_numbers:
            self.table.imagine_text(self._shape(findings_of([without_single_cells(flow, batch)])))
        types = self.types
        names = match_names(batch.fields, dict.fromkeys((*self.table.key, *types)), self.table.former_names)
        conventions = {
            field: flow.convention(self.place, field).as_dict()
            for field in batch.fields
            if types.get(names.get(field, field), FieldType.TEXT) not in UNSURVEYED
        }
        findings = Findings(
            used={FROM_TABLE: flow.shape.findings.is_table},
            noun=flow.shape.findings.noun,
            fields=list(batch.fields),
            conventions=conventions,
            duplicates=int(may_repeat),
        )
        shape = Shape(findings, types, self.table.key, flow.shape.settings, self.table)
        return shape, shape.view(batch)

    def _shape(self, findings: Findings) -> Shape:
        return Shape(findings, self.types, self.table.key, Convention(), self.table)

    def without_headings(self, flow: Flow, shape: Shape, batch: Batch) -> Batch:
        """Whether a row has a single cell is judged in the input, whatever the pipes have added to it."""
        if not flow.shape.findings.has_stray_cells:
            return batch
        return without_headings(self.loader(shape), batch, _single_cells(flow), Outcome())

    def loader(self, shape: Shape) -> Loader:
        assert self.request is not None
        return Loader(self.table, shape, rules_of(self.place.pipe.options, self.is_dry), self.request.pk)

    def stage(self, shape: Shape, batch: Batch, outcome: Outcome) -> Staged | None:
        """Check the items, whose keys must be good, with no transaction."""
        if batch.data.is_empty():
            return None
        if self.is_external:
            outcome.add(TargetProcessor.stage(self._external(shape), batch).outcome)
            return None
        # Looking ahead may not have seen a field, since what a pipe gives can depend on other data.
        unforeseen = (f not in self.table.columns and batch.text(f).is_not_null().any() for f in batch.fields)
        if self._changes_no_field or any(unforeseen):
            self.fit(findings_of([batch]))
            shape.declared |= {field: FieldType(type) for field, type in self.types.items()}
        staged = self.loader(shape).stage(batch)
        outcome.add(staged.outcome)
        return staged

    @property
    def is_external(self) -> bool:
        return isinstance(self.place.pipe, LoadTable)

    def _external(self, shape: Shape) -> TargetProcessor:
        """The `load-table` processor, seeing the items as if they were its input."""
        processor = self.place.pipe.processor(self.organization, self.request)
        processor.table = self.table
        processor.shape = processor.shape_of(shape.findings)
        return processor

    def write_external(self, shape: Shape, batch: Batch, outcome: Outcome) -> list[tuple[Fate, pl.Series]]:
        """Write to the other database, and return the loader's marks."""

        def write(part: Batch) -> list[tuple[Fate, pl.Series]]:
            with violations_rejected(), transaction.atomic(self.table.alias):
                written = self._external(shape).stage(part)
                # A child that is rejected only now takes its siblings with it.
                transaction.set_rollback(written.any_rejected, self.table.alias)
            if not written.any_rejected:
                return written.marks
            outcome.add(written)
            rest = part.filter(written.accepts(part.positions))
            return write(rest) if len(rest) else []

        return [mark for marks in halving(batch, write, outcome) for mark in marks] if len(batch) else []

    def is_settled(self, name: str) -> bool:
        """Whether no value could change the table's columns."""
        if not isinstance(self.table, DatasetTable):
            return True
        field = self.table.fields.get(
            match_names([name], self.table.fields, self.table.former_names).get(name, name)
        )
        return field is not None and field.typed != Field.Typed.OPEN and not field.is_guessed_number

    def changes_fields(self, findings: Findings) -> bool:
        """Whether a dataset that has its table must gain or widen a field for such items."""
        table = self.table
        has_table = isinstance(table, DatasetTable) and table.name
        return bool(has_table and types_needed(cast(DatasetTable, table).fields, self._shape(findings)))

    def fit(self, findings: Findings) -> None:
        if not isinstance(self.table, DatasetTable):
            return
        if self._changes_no_field:
            self.table.imagine(types_needed(self.table.fields, self._shape(findings)))
        else:
            with transaction.atomic(savepoint=False):
                fit_dataset(self.table.dataset, self._shape(findings))
            self.table = self._own(self.place.pipe.open_table(self.organization, self.request))


def _single_cells(flow: Flow) -> pl.DataFrame:
    return single_cells(flow.shape.findings, unbundled(flow.batch))


def without_single_cells(flow: Flow, batch: Batch) -> Batch:
    """The items that decide a dataset's types. A heading is none of them."""
    if not flow.shape.findings.has_stray_cells:
        return batch
    return batch.filter(~batch.positions.is_in(_single_cells(flow)["position"].implode()))


def inspection() -> FieldInspection:
    """It notes only the fields and their kinds."""
    return FieldInspection(Findings(), lambda found: Shape(found, {}, (), Convention()), Convention(), {})


def findings_of(batches: Iterable[Batch]) -> Findings:
    fields = inspection()
    for batch in batches:
        fields.add(batch)
    return fields.findings


def without(shape: Shape, batch: Batch, supplied: Mapping[str, pl.Series]) -> Batch:
    """Leave out what newer items have supplied. Items are named by index, since they may share a position."""
    if not supplied:
        return batch
    numbered = replace(batch, data=batch.data.with_columns(position=pl.int_range(pl.len())))
    # The items have the table's names already.
    rest, counts = leave_out(Shape(Findings(), {}, shape.key, shape.settings), numbered, supplied)
    return gathered(replace(rest, data=rest.data.with_columns(batch.positions)), counts.arg_true())
