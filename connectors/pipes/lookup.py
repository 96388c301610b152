"""The Lookup pipe."""

from collections.abc import Collection, Mapping, Sequence

import polars as pl
from django import forms

from connectors.pipes.base import Need, Pipe, Step, Trace
from connectors.pipes.datasets import dataset_named
from connectors.pipes.paths import rest_after
from connectors.rows import stored_cells
from datasources.datasets.records import has_records
from datasources.datasets.table import DatasetTable
from edl.data.batches import Batch
from edl.data.cells import ABSENT
from edl.data.columns import Cells, cells_of, changed, repeated, spelling
from edl.data.names import quoted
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

    def needs(self, organization: Organization) -> Sequence[Need]:
        return [Need("by", name) for name in self._by(self._table(organization)).values()]

    def _adds(self, name: str) -> bool:
        added = (self.options["prefix"] + field for field in self.options["fields"])
        return any(rest_after(name, field) is not None for field in added)

    def trace(self, name: str) -> Trace:
        return Trace((name,), unchanged=not self._adds(name), made=self._adds(name))

    def rests_on(self, name: str) -> Collection[str]:
        by = self._by(self.table).values() if self.table else self.options["by"]
        return [name, *by] if self._adds(name) else [name]

    def process_batch(self, batch: Batch, step: Step) -> Batch:
        table = self._table(step.organization)
        by = self._by(table)
        items = step.completed(batch, by.values())
        step.reject_lacking(items.batch, by.values(), items.partial, "the key to look up")
        step.reject_lacking(batch, by.values(), items.new, "the key to look up")
        key = {name: cells_of(items.batch, name).text for name in by.values()}
        named = repeated(True, len(batch), pl.Boolean)
        for text in key.values():
            named = named & (text.fill_null("") != "")
        parts = {}
        if table.name and len(batch):
            self.check(step.organization)
            parts = {f: step.parse(items.batch, name, table.columns[f].type) for f, name in by.items()}
        found, stored = stored_cells(table, parts, self.options["fields"], named)
        missing = named & ~found & ~batch.deletes
        if self.options["missing"] == "reject" and missing.any():
            shown = pl.select(pl.concat_str(*key.values(), separator='", "')).to_series().filter(missing)
            cause = f'is not in the dataset "{table.dataset.key}".'
            step.outcome.reject_values(batch.positions.filter(missing), ", ".join(key), shown, cause)
        added = {}
        for field in self.options["fields"]:
            name = self.options["prefix"] + field
            own = (
                cells_of(batch, name) if spelling(batch.fields, name) else Cells.constant(ABSENT, len(batch))
            )
            added[name] = stored[field].where(found, own) if field in stored else own
        batch = changed(batch, added)
        return batch.filter(~missing) if self.options["missing"] == "skip" else batch
