"""A dataset's table. Each row also has its last Request and position, and that item's digest."""

import io
import secrets
from collections.abc import Iterable, Mapping

import polars as pl
from django.db import connection

from datasources.datasets import tags
from datasources.datasets.digests import look_up, look_up_in, scan, scan_early
from datasources.loader.records import Records, Stored
from datasources.loader.tables import Column, Table
from datasources.models import Change, Dataset, Field, TagChange
from datasources.signals import records_changed
from edl import sql, values
from edl.data.json_text import json_strings
from edl.data.lookahead import LARGE_BYTES
from edl.data.shapes import Shape
from edl.models import Line, Request
from edl.values import Convention, FieldType
from edl.values.parsed import keeping

#: The column that holds, as text by Field id, the fields that have no column of their own.
MORE = "_more"

_SQL_TYPES = {
    FieldType.TEXT: ("text", "TEXT"),
    FieldType.INTEGER: ("bigint", "BIGINT"),
    # SQLite would turn the values of a NUMERIC column into floats.
    FieldType.DECIMAL: ("numeric", "TEXT"),
    FieldType.FLOAT: ("double precision", "REAL"),
    FieldType.BOOLEAN: ("boolean", "BOOLEAN"),
    FieldType.DATE: ("date", "TEXT"),
    FieldType.DATETIME: ("timestamptz", "TEXT"),
    FieldType.JSON: ("jsonb", "TEXT"),
}


def sql_type(type: str) -> str:
    return _SQL_TYPES[FieldType(type)][connection.vendor == "sqlite"]


def fresh_digests(size: int) -> pl.Series:
    """Digests that no item has, for rows that Loadbay changes with no item."""
    return pl.Series([secrets.randbits(63)], dtype=pl.Int64).new_from_index(0, size)


class DatasetTable(Table):
    marks = {"_request": pl.Int64, "_position": pl.Int64, "_digest": pl.Int64, tags.TAGS: pl.String}
    #: The result of `digests.scan`, where that may be used.
    scanned: pl.DataFrame | None = None

    def __init__(
        self,
        dataset: Dataset,
        request: int | None = None,
        *,
        supplier: str = "",
        heeds_locks: bool = True,
        fields: Iterable[Field] | None = None,
    ) -> None:
        self.dataset, self.request, self.supplier, self.heeds_locks = dataset, request, supplier, heeds_locks
        self.fields = {field.name: field for field in fields or Field.objects.filter(dataset=dataset)}
        self.overflow = [name for name, field in self.fields.items() if not field.column]
        columns = {
            name: Column(field.column or f"_{field.pk}", FieldType(field.type), sql_type(field.type))
            for name, field in self.fields.items()
        }
        super().__init__(dataset.table, columns, dataset.key_fields)
        self.sql_types |= dict.fromkeys(self.marks, "bigint") | {
            MORE: sql_type(FieldType.JSON),
            tags.TAGS: "text",
        }
        self.has_padded_keys = dataset.has_padded_keys
        self.guessed_numbers = [name for name, field in self.fields.items() if field.is_guessed_number]
        self.former_names = {old: name for name, field in self.fields.items() for old in field.former_names}

    def imagine(self, types: Mapping[str, FieldType]) -> None:
        """For a dry run: go on as if the fields had these types, and the new ones were there and empty."""
        self.fields, self.columns = dict(self.fields), dict(self.columns)
        for name, type in types.items():
            field = self.fields.setdefault(name, Field(name=name, column=f"_new{len(self.fields)}"))
            self.columns[name] = Column(field.column or f"_{field.pk}", type, sql_type(type))

    def imagine_text(self, shape: Shape) -> None:
        """Until the dataset has made room, go on as if the fields that this input widens were text."""
        wider = [name for name in self.guessed_numbers if shape.declared.get(name) == FieldType.TEXT]
        self.imagine(dict.fromkeys(wider, FieldType.TEXT))

    def rows_of(self, columns: Mapping[str, pl.Series], **more: pl.Series) -> sql.Rows:
        """A key that is only imagined as text finds the number that is spelt just so, and no other."""
        keys = self.keys_of(columns)
        for name, text in keys.items():
            if self.fields[name].is_guessed_number and self.columns[name].type == FieldType.TEXT:
                type = FieldType(self.fields[name].type)
                numbers = values.parse(text, None, type, Convention(decimal_mark=".")).values
                keys[name] = keeping(numbers, values.normalised(numbers, type).eq_missing(text))
        return super().rows_of(keys, **more)

    def compare(self, keys: Mapping[str, pl.Series], digests: pl.Series) -> pl.Series:
        if not self.name:
            return digests.clear(len(digests)).cast(pl.Boolean)
        if self.scanned is not None:
            return look_up_in(self.scanned, keys, digests)
        return look_up(self, keys, digests)

    def is_untyped(self, name: str) -> bool:
        """Whether the field has only held nulls, and so takes the type of its first value."""
        return name in self.fields and self.fields[name].typed == Field.Typed.OPEN

    def scan_for(self, request: Request, line: Line | None) -> None:
        """Compare with one scan of the table, where each of the Line's keys is new to the Request."""
        in_one_window = line and (request.process.commit_items or 0) >= line.size and not line.cursor
        if self.name and line and not line.ordered and (in_one_window or not request.reading["duplicates"]):
            self.scanned = scan(self, request.this_turn, request.read)
        else:
            self.scanned = None

    def expect(self, request: Request) -> None:
        """With no Request ahead of it, the turn is as good as begun, though the input is still being read."""
        if self.name and request.input_size > LARGE_BYTES and not request.parked and not request.ahead():
            scan_early(self, request.this_turn, request.input_size)

    def fields_to_fetch(self, given: Iterable[str]) -> list[str]:
        given = list(given)
        return given if set(given).isdisjoint(self.overflow) else list(dict.fromkeys(given + self.overflow))

    def fetch(
        self, records: Records, fields: Iterable[str], *, lock: bool = True
    ) -> tuple[pl.Series, Stored]:
        if not self.name:
            nothing = {field: pl.Series(dtype=pl.String) for field in fields}
            return pl.Series(dtype=pl.Int64), Stored(nothing, pl.DataFrame(schema=dict(self.marks)))
        return super().fetch(records, fields, lock=lock)

    def unlocked(self, field: str, stored: Stored, changes: pl.Series) -> pl.Series:
        if not self.heeds_locks or not changes.any() or not tags.any_lock(stored.marks[tags.TAGS]):
            return changes
        return changes & ~tags.has(stored.marks[tags.TAGS], tags.lock_on(self.fields[field].pk))

    def insert(self, records: Records) -> None:
        supplied = pl.lit(tags.spelt([self.supplier]) if self.supplier else None, pl.String)
        rows = self._stamped(records.values, records).with_columns(supplied.alias(tags.TAGS))
        sql.insert(self.connection, self.name, rows)
        self._announce(records)

    def update(self, records: Records, stored: Stored, changed: Mapping[str, pl.Series]) -> None:
        self._remember(records, stored, changed, deleted=False)
        columns = self.merged(records, stored, changed)
        if not changed.keys().isdisjoint(self.overflow):
            columns = {field: stored.values[field] for field in self.overflow} | columns
        # A write that keeps the digest would be taken for one from outside.
        digests = records.digests ^ records.digests.eq_missing(stored.marks["_digest"]).cast(pl.Int64)
        supplied = self._supplied(stored)
        self._remember_tags(records, stored, supplied)
        self.write(self._stamped(columns, records).with_columns(supplied, _digest=digests))
        self._announce(records, stored)

    def unchanged(self, records: Records, stored: Stored) -> None:
        had, supplied = stored.marks[tags.TAGS], self._supplied(stored)
        # Feeds that share rows would otherwise rewrite each of them in turn, for the digest alone.
        alone = self.supplier != "" and ~tags.any_supplier(tags.dropping(had, self.supplier))
        worthwhile = had.ne_missing(supplied) | alone
        rows = self.pack(self.keys_of(records.values)).with_columns(supplied, _digest=records.digests)
        self._remember_tags(records, stored, supplied)
        self.write(rows.filter(worthwhile & stored.marks["_digest"].ne_missing(records.digests)))

    def passed_over(self, records: Records, stored: Stored) -> None:
        supplied = self._supplied(stored)
        new = stored.marks[tags.TAGS].ne_missing(supplied)
        self.retag(records.filter(new), stored.filter(new), supplied.filter(new))

    def retag(self, records: Records, stored: Stored, new: pl.Series) -> None:
        self._remember_tags(records, stored, new)
        keys = self.pack(self.keys_of(records.values))
        self.write(keys.with_columns(new.alias(tags.TAGS), _digest=fresh_digests(len(records))))

    def delete(self, records: Records, stored: Stored) -> None:
        self._remember(records, stored, stored.held(), deleted=True)
        super().delete(records, stored)
        self._announce(records, stored, deleted=True)

    def _supplied(self, stored: Stored) -> pl.Series:
        had = stored.marks[tags.TAGS]
        return tags.adding(had, self.supplier) if self.supplier else had

    def pack(self, columns: Mapping[str, pl.Series]) -> pl.DataFrame:
        frame = super().pack(
            {field: column for field, column in columns.items() if self.fields[field].column}
        )
        if more := {field: columns[field].is_not_null() for field in self.overflow if field in columns}:
            return frame.with_columns(self._objects(columns, more).alias(MORE))
        return frame

    def selection(self, fields: Iterable[str]) -> dict[str, str]:
        fields = list(fields)
        own = [field for field in fields if self.fields[field].column]
        imagined = {f":{self.columns[field].name}": "NULL" for field in own if self.fields[field].pk is None}
        return super().selection(own) | imagined | ({MORE: f"t.{MORE}"} if len(own) < len(fields) else {})

    def unpack(self, selected: pl.DataFrame, fields: Iterable[str]) -> dict[str, pl.Series]:
        if MORE in selected.columns:
            ids = [str(self.fields[field].pk) for field in self.overflow]
            more = selected[MORE].str.json_decode(pl.Struct(dict.fromkeys(ids, pl.String))).struct.unnest()
            selected = selected.hstack([column.alias(f":_{column.name}") for column in more])
        return super().unpack(selected, fields)

    def _stamped(self, columns: Mapping[str, pl.Series], records: Records) -> pl.DataFrame:
        request = pl.lit(self.request, pl.Int64)
        return self.pack(columns).with_columns(
            _request=request, _position=records.positions, _digest=records.digests
        )

    def _objects(self, columns: Mapping[str, pl.Series], masks: Mapping[str, pl.Series]) -> pl.Series:
        """For each row a JSON object: by Field id, the text of each field whose mask marks the row."""
        members = {}
        for field, mask in masks.items():
            text = json_strings(values.to_text(columns[field], self.columns[field].type))
            members[self.columns[field].name] = (f'"{self.fields[field].pk}":' + text).set(~mask, None)
        joined = pl.concat_str(pl.all(), separator=",", ignore_nulls=True)
        return "{" + pl.DataFrame(members).select(joined).to_series() + "}"

    def _remember(
        self, records: Records, stored: Stored, masks: Mapping[str, pl.Series], *, deleted: bool
    ) -> None:
        if len(records):
            changes = {
                "dataset_id": self.dataset.pk,
                "key": records.keys,
                "request_id": self.request,
                "position": records.positions,
                "deleted": deleted,
                "before": self._objects(stored.values, masks),
                "earlier_request": stored.marks["_request"],
                "earlier_position": stored.marks["_position"],
                "earlier_tags": stored.marks[tags.TAGS],
            }
            sql.insert(self.connection, Change._meta.db_table, pl.DataFrame(changes))

    def _remember_tags(self, records: Records, stored: Stored, new: pl.Series) -> None:
        """Nothing is written for a supplier's own records, nor for a change of locks."""
        had = stored.marks[tags.TAGS]
        if not (differing := had.ne_missing(new)).any():
            return
        changes = pl.DataFrame({"key": records.keys, "before": had, "after": new}).filter(differing)
        changes = changes.filter(tags.unlocked(changes["before"]) != tags.unlocked(changes["after"]))
        if changes.height and self.request:
            changes.write_parquet(data := io.BytesIO(), statistics=False)
            TagChange.objects.create(dataset=self.dataset, request_id=self.request, records=data.getvalue())

    def _announce(self, records: Records, stored: Stored | None = None, *, deleted: bool = False) -> None:
        if len(records):
            records_changed.send(
                sender=Dataset,
                dataset=self.dataset,
                request=self.request,
                keys=records.keys,
                deleted=deleted,
                before=stored.values if stored else {},
            )
