"""What the processors on the table loader share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import polars as pl
from django import forms

from datasources.loader.deleting import marked_when, require_fields
from datasources.loader.headings import without_headings
from datasources.loader.loader import Loader, Rules, Staged
from datasources.loader.tables import Table
from edl.data.batches import Batch
from edl.data.findings import Findings
from edl.data.outcomes import Outcome
from edl.data.shapes import Shape
from edl.data.single_cells import single_cells
from edl.data.targets import Target
from edl.expressions.fields import ExpressionField
from edl.expressions.trees import BOOLEAN
from edl.options import OptionsForm
from edl.processor import Processor
from edl.suppliers import column_sets
from edl.values import FieldType


class LoadOptions(OptionsForm):
    mode = forms.ChoiceField(
        choices=[
            ("upsert", "Create and update"),
            ("update-only", "Only update"),
            ("create-only", "Only create"),
        ],
        initial="upsert",
        required=False,
        help_text="Items that the mode rules out are counted as skipped.",
    )
    empty_keeps_value = forms.BooleanField(
        required=False,
        initial=False,
        help_text="An empty cell leaves the stored value, instead of clearing it.",
    )
    delete_when = ExpressionField(
        BOOLEAN,
        required=False,
        initial="",
        help_text="An item deletes its record if this is true, such as status = 'D'.",
    )


def rules_of(options: Mapping[str, Any], dry: bool = False) -> Rules:
    mode = options["mode"]
    return Rules(mode != "update-only", mode != "create-only", bool(options["empty_keeps_value"]), dry)


class TableProcessor(Processor):
    Options: type[OptionsForm] = LoadOptions  # type: ignore[misc]
    parallel = True
    rehearses = True
    applies_edits = True

    def open_table(self) -> Table:
        raise NotImplementedError

    @cached_property
    def table(self) -> Table:
        return self.open_table()

    @property
    def key(self) -> Sequence[str]:  # type: ignore[override]
        return self.table.key

    @property
    def fields(self) -> Mapping[str, str]:  # type: ignore[override]
        return {field: column.type for field, column in self.table.columns.items()}

    @property
    def needs_key(self) -> bool:  # type: ignore[override]
        """A heading needs none. Where there may be some, `records_in` checks the keys."""
        return not self.shape.findings.has_stray_cells

    def shape_of(self, findings: Findings) -> Shape:
        return Shape(findings, self.fields, self.key, self.convention, self.shape_target())

    def shape_target(self) -> Target:
        return self.table

    @cached_property
    def loader(self) -> Loader:
        rules = replace(rules_of(self.options, self.request.dry_run), edits=self.applies_edits)
        return Loader(self.table, self.shape, rules, self.request.pk)

    def edits_list(self, field: str) -> bool:
        return self.applies_edits and self.fields.get(field, FieldType.JSON) == FieldType.JSON

    @property
    def deletion_rule(self) -> Callable[[Shape, Batch], Batch] | None:
        return partial(marked_when, condition) if (condition := self.options["delete_when"]) else None

    def look_ahead(self) -> None:
        if self.options["delete_when"] and self.request.read:
            sent = chain(self.shape.findings.fields, *column_sets(self.request.remembered))
            require_fields(self.options["delete_when"], list(sent))

    def stage(self, batch: Batch) -> Staged:
        batch = self.records_in(batch, others := Outcome())
        staged = self.loader.stage(batch)
        staged.outcome.add(others)
        staged.outcome.marks += others.marks
        return staged

    def records_in(self, batch: Batch, outcome: Outcome) -> Batch:
        """Without the headings, which are skipped, and the items that have no usable key."""
        if self.needs_key:
            return batch
        batch = without_headings(self.loader, batch, single_cells(self.shape.findings, batch), outcome)
        self.shape.keys(batch, outcome)
        return batch.filter(outcome.accepts(batch.positions))

    def process_batch(self, batch: Staged) -> Outcome:
        return self.loader.apply(batch)

    def supplied(self, applied: Batch) -> Iterable[tuple[Batch, pl.Series]]:
        return super().supplied(self.loader.supplied(applied))
