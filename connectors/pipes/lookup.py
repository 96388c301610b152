"""The Lookup pipe."""

from collections.abc import Mapping, Sequence

import polars as pl
from django import forms

from connectors.pipes.base import Pipe, Step, Trace
from connectors.pipes.datasets import dataset_named
from connectors.rows import rows_by_key
from datasources.datasets.records import has_records
from datasources.datasets.table import DatasetTable
from edl import values
from edl.data.batches import Batch
from edl.data.cells import ABSENT
from edl.data.columns import Cells, cells_of, changed, repeated, spelling
from edl.data.names import quoted
from edl.data.shapes import key_text
from edl.errors import Refused
from edl.models import Organization
from edl.options import NamesField, OptionsForm
from edl.registry import register


@register("Lookup")
class Lookup(Pipe):
    label = "Add fields from a dataset"
    predictable = True
    #: As it was when first asked for.
    table: DatasetTable | None = None

    class Options(OptionsForm):
        dataset = forms.CharField(help_text="The search key of the dataset to look in.")
        by = NamesField(
            required=False,
            help_text="The item's fields that hold the dataset's key, if they have other names.",
        )
        fields = NamesField(required=False, help_text="The dataset's fields to add to the item.")  # type: ignore[assignment]
        prefix = forms.CharField(  # type: ignore[assignment]
            required=False, initial="", strip=False, help_text="Put before their names."
        )
        missing = forms.ChoiceField(
            choices=[("reject", "Reject the item"), ("keep", "Go on without"), ("skip", "Skip the item")],
            initial="reject",
            required=False,
            help_text="What happens if the dataset has no such record.",
        )

    def _table(self, organization: Organization) -> DatasetTable:
        if self.table is None:
            self.table = DatasetTable(dataset_named(self.options["dataset"], organization))
        return self.table

    def _by(self, table: DatasetTable) -> dict[str, str]:
        return dict(zip(table.key, self.options["by"] or table.key, strict=False))

    def check(self, organization: Organization) -> None:
        table = self._table(organization)
        if len(self.options["by"]) not in (0, len(table.key)):
            raise Refused(f"by: Name one field for each of {quoted(table.key)}.")
        # A dataset that has never been loaded may yet get the fields.
        unknown = [name for name in self.options["fields"] if not spelling(table.columns, name)]
        if unknown and has_records(table.dataset):
            raise Refused(f"fields: The dataset has no {quoted(unknown)}. It has: {quoted(table.columns)}.")

    def waits_for(self, organization: Organization) -> Sequence[str]:
        return [self._table(organization).dataset.target]

    def reads(self, organization: Organization) -> Mapping[str, str]:
        table = self._table(organization)
        return {
            name: table.columns[key].type for key, name in self._by(table).items() if key in table.columns
        }

    def trace(self, name: str) -> Trace:
        added = [self.options["prefix"] + field for field in self.options["fields"]]
        return Trace((name,), unchanged=not spelling(added, name))

    def process_batch(self, batch: Batch, step: Step) -> Batch:
        table = self._table(step.organization)
        by = self._by(table)
        named = repeated(True, len(batch), pl.Boolean)
        for name in by.values():
            named = named & (cells_of(batch, name).text.fill_null("") != "")
        rows, stored = self._find(table, batch, step)
        found = rows.is_not_null()
        missing = named & ~found & ~batch.deletes
        if self.options["missing"] == "reject" and missing.any():
            name, cause = next(iter(by.values())), f'is not in the dataset "{table.dataset.key}".'
            shown = cells_of(batch, name).text.filter(missing)
            step.outcome.reject_values(batch.positions.filter(missing), name, shown, cause)
        added = {}
        for field in self.options["fields"]:
            name = self.options["prefix"] + field
            own = (
                cells_of(batch, name) if spelling(batch.fields, name) else Cells.constant(ABSENT, len(batch))
            )
            added[name] = stored[field].gather(rows).where(found, own) if field in stored else own
        batch = changed(batch, added)
        return batch.filter(~missing) if self.options["missing"] == "skip" else batch

    def _find(self, table: DatasetTable, batch: Batch, step: Step) -> tuple[pl.Series, dict[str, Cells]]:
        """For each item its row among the records that were found, and their fields."""
        if not table.name or batch.data.is_empty():
            return repeated(None, len(batch), pl.UInt32), {}
        self.check(step.organization)
        types = {field: column.type for field, column in table.columns.items()}
        parts = {key: step.parse(batch, name, types[key]) for key, name in self._by(table).items()}
        keys = key_text([(part, types[key]) for key, part in parts.items()])
        distinct = (keys.is_first_distinct() & keys.is_not_null()).arg_true()
        sought = {
            key: (values.normalised(part, types[key]) if part.dtype == pl.String else part).gather(distinct)
            for key, part in parts.items()
        }
        fields = {name: field for name in self.options["fields"] if (field := spelling(types, name))}
        marks, typed = rows_by_key(table, sought, set(fields.values()))
        known = keys.gather(distinct).gather(marks["index"])
        rows = keys.replace_strict(
            known, pl.int_range(len(known), eager=True), default=None, return_dtype=pl.UInt32
        )
        return rows, {name: Cells.of_typed(typed[field], types[field]) for name, field in fields.items()}
