"""A dataset's table. Each row also has its last Request and position, and that item's digest."""

from collections.abc import Iterable, Mapping

import polars as pl
from django.db import connection

from datasources.datasets.digests import look_up, look_up_in, scan
from datasources.loader.records import Records, Stored
from datasources.loader.tables import Column, Table
from datasources.models import Change, Dataset, Field
from datasources.signals import records_changed
from edl import sql, values
from edl.data.json_text import json_strings
from edl.models import Line, Request
from edl.values import FieldType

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


class DatasetTable(Table):
    marks = ("_request", "_position", "_digest")
    #: The result of `digests.scan`, where that may be used.
    scanned: pl.DataFrame | None = None

    def __init__(self, dataset: Dataset, request: int | None = None) -> None:
        self.dataset, self.request = dataset, request
        self.fields = {field.name: field for field in Field.objects.filter(dataset=dataset)}
        self.overflow = [name for name, field in self.fields.items() if not field.column]
        columns = {
            name: Column(field.column or f"_{field.pk}", FieldType(field.type), sql_type(field.type))
            for name, field in self.fields.items()
        }
        super().__init__(dataset.table, columns, dataset.key_fields)
        self.sql_types |= dict.fromkeys(self.marks, "bigint") | {MORE: sql_type(FieldType.JSON)}

    def compare(self, keys: Mapping[str, pl.Series], digests: pl.Series) -> pl.Series:
        if self.scanned is not None:
            return look_up_in(self.scanned, keys, digests)
        return look_up(self, keys, digests)

    def scan_for(self, request: Request, line: Line | None) -> None:
        """Compare with one scan of the table, where each of the Line's keys is new to the Request."""
        in_one_window = line and (request.process.commit_items or 0) >= line.size and not line.cursor
        if line and not line.ordered and (in_one_window or not request.reading["duplicates"]):
            self.scanned = scan(
                self, (request.pk, request.requested_at, request.turn, self.name), request.read
            )
        else:
            self.scanned = None

    def fields_to_fetch(self, given: Iterable[str]) -> list[str]:
        given = list(given)
        return given if set(given).isdisjoint(self.overflow) else list(dict.fromkeys(given + self.overflow))

    def insert(self, records: Records) -> None:
        sql.insert(self.connection, self.name, self._stamped(records.values, records))
        self._announce(records)

    def update(self, records: Records, stored: Stored, changed: Mapping[str, pl.Series]) -> None:
        self._remember(records, stored, changed, deleted=False)
        columns = self.merged(records, stored, changed)
        if not changed.keys().isdisjoint(self.overflow):
            columns = {field: stored.values[field] for field in self.overflow} | columns
        self.write(self._stamped(columns, records))
        self._announce(records, stored)

    def unchanged(self, records: Records, stored: Stored) -> None:
        # Feeds that each bring some of the fields would otherwise rewrite every row in turn.
        whole = len(records.values) == len(self.columns)
        stale = (
            stored.marks["_digest"].ne_missing(records.digests)
            if whole
            else stored.marks["_digest"].is_null()
        )
        records = records.filter(stale)
        self.write(self.pack(self.keys_of(records.values)).with_columns(_digest=records.digests))

    def delete(self, records: Records, stored: Stored) -> None:
        held = {field: column.is_not_null() for field, column in stored.values.items()}
        self._remember(records, stored, held, deleted=True)
        super().delete(records, stored)
        self._announce(records, stored, deleted=True)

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
        return super().selection(own) | ({MORE: f"t.{MORE}"} if len(own) < len(fields) else {})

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
            }
            sql.insert(self.connection, Change._meta.db_table, pl.DataFrame(changes))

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
