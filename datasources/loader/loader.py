"""Loading a window of items into a table, with the result of applying them one by one."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from zlib import crc32

import polars as pl
from django.db import IntegrityError, transaction

from datasources.loader import list_edits, merging
from datasources.loader.comparing import differs
from datasources.loader.records import Records, Stored
from datasources.loader.rehearsals import noted
from datasources.loader.tables import Table
from edl.data.batches import Batch
from edl.data.cells import to_json
from edl.data.outcomes import Fate, Outcome
from edl.data.shapes import Shape, key_text
from edl.values import FieldType


@dataclass(frozen=True)
class Rules:
    create: bool = True
    update: bool = True
    empty_keeps: bool = False
    #: Note in the outcome's results what would be written, and write nothing.
    dry: bool = False
    #: Whether a value may be an edit of the stored list. If not, it is stored as it is.
    edits: bool = True


@dataclass(frozen=True)
class Staged:
    """What is left of a window once the rejected and the evidently unchanged items are out."""

    records: Records
    outcome: Outcome


class Loader:
    def __init__(self, table: Table, shape: Shape, rules: Rules, request: int) -> None:
        self.table, self.shape, self.rules, self.request = table, shape, rules, request

    def stage(self, batch: Batch) -> Staged:
        """Read and check the items, whose keys must be good. This needs no transaction."""
        outcome, shape = Outcome(), self.shape
        key_values = shape.key_values(batch)
        keys = key_text([(part, shape.type(field)) for field, part in key_values.items()])
        repeats = shape.findings.duplicates > 0 and keys.n_unique() < len(keys)
        digests = self._digests(batch)
        same = self.table.compare(key_values, digests)
        expected = (
            keys.is_not_null()
            if same is None or not self.rules.create or (self.rules.dry and same.is_null().all())
            else same.is_not_null()
        )
        if same is not None and self.rules.update:
            same = same.fill_null(False) & ~batch.deletes
            same = same & keys.is_unique() if repeats else same
            outcome.mark(Fate.UNCHANGED, batch.positions.filter(same))
            if same.any():
                batch = batch.filter(~same)
                keys, digests, expected = (column.filter(~same) for column in (keys, digests, expected))
                key_values = {field: part.filter(~same) for field, part in key_values.items()}
        records = Records(
            keys, batch.positions, batch.deletes, *self._parse(batch, key_values, outcome), digests, expected
        )
        for field in (edited := self._edited(records)):
            records = list_edits.checked(records, field, outcome)
        records = self.table.check(records, outcome)
        records = records.filter(outcome.accepts(records.positions))
        if not self.rules.update:
            outcome.mark(Fate.SKIPPED, records.positions.filter(records.deletes))
            records = records.filter(~records.deletes)
        for field in edited if self.rules.update else ():
            records = list_edits.on_lists(records, field, self.table, outcome)
        if edited and self.rules.create:
            records = list_edits.without_strays(records, edited, self.table, outcome)
        if repeats:
            for field in edited:
                records = list_edits.chained(records, field)
            records = (merging.merge if self.rules.update else merging.keep_first)(records, outcome)
        # In key order, the index is walked rather than searched.
        return Staged(records.take(records.keys.arg_sort()), outcome)

    def apply(self, staged: Staged) -> Outcome:
        """Write, inside a transaction."""
        records, outcome = staged.records, staged.outcome
        if records.deletes.any():
            self._delete(records.filter(records.deletes), outcome)
            records = records.filter(~records.deletes)
        try:
            guessing: AbstractContextManager = (
                nullcontext() if records.expected.all() else transaction.atomic(self.table.alias)
            )
            with guessing:
                marks = self._upsert(records, outcome)
        except IntegrityError:
            if records.expected.all():
                raise
            marks = self._upsert(replace(records, expected=records.keys.is_not_null()), outcome)
        for fate, positions in marks:
            outcome.mark(fate, positions)
        return outcome

    def known_keys(self, batch: Batch) -> pl.Series:
        """Those of the items' keys that the table has. The keys must be good."""
        keys, outcome, parts = self.shape.keys(batch), Outcome(), self.shape.key_values(batch)
        records = Records(
            keys, batch.positions, batch.deletes, parts, {}, batch.positions, keys.is_not_null()
        )
        records = self.table.check(records, outcome)
        if not len(records := records.filter(outcome.accepts(records.positions))):
            return keys.clear()
        return records.keys.gather(self.table.fetch(records, [], lock=False)[0])

    def supplied(self, batch: Batch) -> Batch:
        """The items without the empty cells that leave the stored value alone."""
        fields = [field for field in batch.fields if self.rules.empty_keeps and field in self.table.columns]
        empty = {field: self.shape.parse(batch, field).is_null() for field in fields}
        return batch.without(empty) if empty else batch

    def _edited(self, records: Records) -> list[str]:
        """The fields in which some of the records edit a list."""
        return [
            field
            for field, column in (records.values.items() if self.rules.edits else ())
            if self.table.columns[field].type == FieldType.JSON and list_edits.has_edits(column)
        ]

    def _parse(
        self, batch: Batch, key_values: dict[str, pl.Series], outcome: Outcome
    ) -> tuple[dict[str, pl.Series], dict[str, pl.Series]]:
        columns, has = dict(key_values), {}
        others = [field for field in batch.fields if field not in columns and field in self.table.columns]
        if batch.deletes.any():
            batch = batch.without(dict.fromkeys(others, batch.deletes))
        for field in others:
            columns[field] = self.shape.parse(batch, field, outcome)
            if self.rules.empty_keeps or batch.kinds(field) is not None:
                present = columns[field].is_not_null() if self.rules.empty_keeps else batch.has(field)
                if not present.all():
                    has[field] = present
        return columns, has

    def _digests(self, batch: Batch) -> pl.Series:
        """A hash of each item's cells and of all that decides their meaning.

        A row keeps the digest of the item last applied to it until anything else changes it. The same
        item would then change nothing, and need not even be parsed.
        """
        fields = sorted(field for field in batch.fields if field in self.table.columns)
        meaning = [
            [field, repr(self.table.columns[field]), self.shape.convention(field).as_dict()]
            for field in fields
        ]
        reading = [pl.__version__, self.shape.findings.noun, self.rules.empty_keeps, self.table.supplier]
        seed = crc32(to_json([reading, meaning]).encode())
        cells = [part for field in fields for part in (batch.text(field), batch.kinds(field))]
        frame = pl.DataFrame({str(number): part for number, part in enumerate(cells) if part is not None})
        return frame.hash_rows(seed ^ crc32(" ".join(frame.columns).encode()) << 32).reinterpret(signed=True)

    def _delete(self, records: Records, outcome: Outcome) -> None:
        found, stored = self.table.fetch(records, self.table.columns, lock=not self.rules.dry)
        gone = records.take(found)
        if self.rules.dry:
            outcome.results.append(noted(self.table, "delete", gone, stored, stored.held()))
        else:
            self.table.delete(gone, stored)
        outcome.mark(Fate.DELETED, gone.positions)
        outcome.mark(Fate.UNCHANGED, records.positions)

    def _upsert(self, records: Records, outcome: Outcome) -> list[tuple[Fate, pl.Series]]:
        marks, new, edited = [], records, self._edited(records)
        if records.expected.any():
            sought = records.expected.arg_true()
            fields = self.table.fields_to_fetch(
                field for field in records.values if field not in self.table.key
            )
            found, stored = self.table.fetch(
                records.filter(records.expected), fields, lock=not self.rules.dry
            )
            if len(found):
                found = sought.gather(found)
                existing = records.take(found)
                for field in edited:
                    existing = list_edits.applied(existing, field, stored.values[field])
                new = records.filter(records.keys.is_not_null().scatter(found, False))
                if self.rules.update:
                    marks += self._update(existing, stored, outcome)
                else:
                    marks.append((Fate.SKIPPED, existing.positions))
                    if not self.rules.dry:
                        self.table.passed_over(existing, stored)
        for field in edited if self.rules.create else ():
            new = list_edits.applied(new, field, None)
        if len(new) and self.rules.create and len(new := self.table.check_new(new, outcome)):
            if self.rules.dry:
                given = {field: column.is_not_null() for field, column in new.values.items()}
                outcome.results.append(noted(self.table, "create", new, None, given))
            else:
                self.table.insert(new)
        return [*marks, (Fate.CREATED if self.rules.create else Fate.SKIPPED, new.positions)]

    def _update(self, records: Records, stored: Stored, outcome: Outcome) -> list[tuple[Fate, pl.Series]]:
        changed, any_changed = {}, records.keys.is_null()
        for field, new in records.values.items():
            if field not in self.table.key:
                mask = differs(new, stored.values[field], self.table.columns[field].type)
                mask = mask & records.has[field] if field in records.has else mask
                if (mask := self.table.unlocked(field, stored, mask)).any():
                    changed[field], any_changed = mask, any_changed | mask
        if not any_changed.all() and not self.rules.dry:
            self.table.unchanged(records.filter(~any_changed), stored.filter(~any_changed))
        if changed:
            masks = {field: mask.filter(any_changed) for field, mask in changed.items()}
            change = (records.filter(any_changed), stored.filter(any_changed), masks)
            if self.rules.dry:
                outcome.results.append(noted(self.table, "update", *change))
            else:
                self.table.update(*change)
        marks = [(Fate.UPDATED, records.positions.filter(any_changed)), (Fate.UNCHANGED, records.positions)]
        if self.shape.findings.duplicates and "_request" in stored.marks.columns:
            # An earlier window of this Request wrote the row, and is counted for the record.
            own = (stored.marks["_request"] == self.request) & (stored.marks["_position"] < records.positions)
            marks.insert(0, (Fate.MERGED, records.positions.filter(own)))
        return marks
