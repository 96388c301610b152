"""A dataset's records, as the items of an output."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from datasources.datasets import tags
from datasources.datasets.loading import LoadDataset
from datasources.datasets.records import bare_records
from datasources.datasets.table import DatasetTable
from datasources.models import Change
from datasources.outputs.receivers import collecting_changes
from datasources.safety.editing import Edit
from edl import values
from edl.data.batches import Batch
from edl.data.deletions import DELETE
from edl.data.edits import sets_keys
from edl.data.findings import Findings
from edl.data.names import match_names
from edl.data.shapes import Shape
from edl.engine.deliveries import outputs_of
from edl.models import ConfigurationOutput, OutputContent, Process
from edl.outputs.records import OutputRecords, field_names, records_of
from edl.processor import Processor
from edl.values import Convention, FieldType

#: Items in one content, for a Process without a Record Size, and keys in one look-up of the history.
_STEP = 1000


class DatasetRecords(OutputRecords):
    def __init__(
        self, processor: Processor, table: DatasetTable, *, as_loaded: bool = True, skips_empty: bool = False
    ) -> None:
        """`skips_empty` says that the load takes an empty value for an absent field."""
        self.processor, self.request, self.table = processor, processor.request, table
        self.target, self.sent_as_loaded, self.skips_empty = table.dataset.target, as_loaded, skips_empty

    def corrected(self, items: list[Any], output: ConfigurationOutput, *, overtaken: bool) -> list[Any]:
        if self.skips_empty and not overtaken:
            items = [{name: value for name, value in item.items() if value is not None} for item in items]
        has_parts = self._any_sets_keys(items)
        if not (overtaken or has_parts or self._may_differ()):
            return items
        table = self.table
        types = {field: column.type for field, column in table.columns.items()}
        findings = Findings(fields=field_names(items))
        shape = Shape(findings, types, table.key, Convention(decimal_mark="."), table)
        named = [shape.spellings.get(field, field) for field in table.key]
        keys = shape.keys(shape.view(Batch.of_items([{n: item.get(n) for n in named} for item in items])))
        distinct = keys.drop_nulls().unique()
        found, marks = table.fetch(bare_records(table, distinct), [], lock=False)
        present, held = distinct[found], marks.marks[tags.TAGS]
        gone = self._deleted(distinct.filter(~distinct.is_in(present.implode())), by_any_request=overtaken)
        if not (overtaken or gone or has_parts or tags.any_lock(held)):
            return items
        stored, tags_of = self._stored(present, table.columns), dict(zip(present, held, strict=True))
        names = self._names(output)
        corrected = []
        for item, typed, key in zip(items, shape.items(shape.view(Batch.of_items(items))), keys, strict=True):
            if key in gone and not item.get(DELETE):
                item = {shape.spellings[field]: typed[field] for field in table.key} | {DELETE: True}
            elif key in stored and item.get(DELETE):
                item = {name: stored[key][field] for field, name in names.items()} if overtaken else item
            elif key in stored:
                fields = [field for field in typed if field in table.columns]
                if not overtaken:
                    parts = [field for field in fields if sets_keys(typed[field])]
                    fields = parts + self._locked(fields, tags_of[key])
                item = _with_stored(item, typed, {field: stored[key][field] for field in fields}, shape)
            corrected.append(item)
        return corrected

    @contextmanager
    def queuing_changes(self) -> Iterator[None]:
        with collecting_changes(self.table.dataset) as changes:
            yield
        if changes:
            keys = pl.concat(keys for keys, _ in changes).unique(maintain_order=True)
            for output in outputs_of(self.request):
                self.queue(output, keys, {field for _, fields in changes for field in fields})

    def queue(self, output: ConfigurationOutput, keys: pl.Series, more_fields: Collection[str] = ()) -> None:
        """Queue these records as they stand, with the fields that the output has sent before."""
        table, size = self.table, output.configuration.process.record_size or _STEP
        names = {field: field for field in more_fields} | self._names(output)
        for part in (keys.slice(start, size) for start in range(0, len(keys), size)):
            stored, absent = self._stored(part, names), self._dicts(bare_records(table, part).values)
            items = [
                {names[field]: value for field, value in stored.get(key, key_fields).items()}
                | ({} if key in stored else {DELETE: True})
                for key, key_fields in zip(part, absent, strict=True)
            ]
            content = self.processor.write_output(output, items)
            OutputContent.objects.create(request=self.request, output=output, content=content)

    def _may_differ(self) -> bool:
        """Whether an item may have deleted its record or met a lock. If not, no record need be read."""
        dataset = self.table.dataset
        # A removal that no item has made has the position 0.
        deletions = Change.objects.filter(dataset=dataset, request=self.request, deleted=True, position__gt=0)
        # Only an edit sets a lock, and the first edit of a dataset makes this Process.
        editing = Process.objects.filter(client=dataset.client_id, processor=Edit.search_key)
        return editing.filter(options__dataset=dataset.key).exists() or deletions.exists()

    def _any_sets_keys(self, items: list[Any]) -> bool:
        """Whether an item gives only a part of a field, so that the stored whole must be sent."""
        nested = [field for field, column in self.table.columns.items() if column.type == FieldType.JSON]
        names = [*nested, *match_names(field_names(items), nested)] if nested else []
        return any(sets_keys(item.get(name)) for name in names for item in items)

    def _names(self, output: ConfigurationOutput) -> dict[str, str]:
        """The key and the fields that the output has sent, each with the output's spelling of it."""
        table, sent = self.table, output.sent_fields.get(self.target) or []
        matched = match_names(sent, table.columns, table.former_names)
        names = {field: field for field in table.key} | {matched.get(name, name): name for name in sent}
        return {field: name for field, name in names.items() if field in table.columns}

    def _stored(self, keys: pl.Series, fields: Collection[str]) -> dict[str, dict[str, Any]]:
        wanted = [field for field in self.table.columns if field in fields]
        found, stored = self.table.fetch(bare_records(self.table, keys), wanted, lock=False)
        return dict(zip(keys[found], self._dicts(stored.values), strict=True))

    def _dicts(self, columns: dict[str, pl.Series]) -> list[dict[str, Any]]:
        typed = [values.to_python(column, self.table.columns[name].type) for name, column in columns.items()]
        return [dict(zip(columns, row, strict=True)) for row in zip(*typed, strict=True)]

    def _deleted(self, absent: pl.Series, *, by_any_request: bool) -> set[str]:
        """Those of these keys that had a record. The others are of items that the load's mode ruled out."""
        deletions = Change.objects.filter(dataset=self.table.dataset, deleted=True)
        deletions = deletions if by_any_request else deletions.filter(request=self.request)
        parts = (absent.slice(start, _STEP).to_list() for start in range(0, len(absent), _STEP))
        return {key for part in parts for key in deletions.filter(key__in=part).values_list("key", flat=True)}

    def _locked(self, fields: Sequence[str], held: str | None) -> list[str]:
        found = (held or "").split()
        return [field for field in fields if tags.lock_on(self.table.fields[field].pk) in found]


def _with_stored(
    item: dict[str, Any], typed: dict[str, Any], stored: dict[str, Any], shape: Shape
) -> dict[str, Any]:
    """A value that equals the stored one keeps its spelling, so that the content keeps its key."""
    changes = {}
    for field, value in stored.items():
        name = shape.spellings[field]
        if item[name] is not None if value is None else typed[field] != value:
            changes[name] = value
    return item | changes


@records_of.register
def _of_a_load(processor: LoadDataset) -> DatasetRecords:
    return DatasetRecords(processor, processor.table, skips_empty=processor.options["empty_keeps_value"])
