"""A dataset as what a stream watches: capturing its changes, and reading its records."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl
from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet

from connectors.models import Stream, StreamChild, StreamState
from connectors.outbound import backlog, comparisons
from connectors.outbound.dispatch import wake_stream
from connectors.outbound.records import Records, Subject
from datasources.datasets.records import key_values, page_of
from datasources.datasets.table import DatasetTable
from datasources.models import Dataset
from edl import sql, values
from edl.data.columns import Cells, json_objects
from edl.data.shapes import key_text
from edl.errors import Refused

Columns = Mapping[str, pl.Series]


class DatasetSubject(Subject):
    def __init__(self, stream: Stream) -> None:
        super().__init__(stream)
        self.table = DatasetTable(Dataset.objects.get(pk=stream.dataset_id or 0))
        self.types, self.key = _types(self.table), self.table.key

    def read(self, keys: pl.Series) -> Records:
        if not self.table.name:
            return Records(keys.clear(), {}, {})
        wanted = list(key_values(self.table, keys).values())
        records = _records(self.table, _select(self.table, self.table.key, wanted), self.table.key)
        for child in self.stream.children.all():
            table = DatasetTable(child.dataset)  # type: ignore[arg-type]
            if table.name:
                rows = _records(table, _select(table, child.link, wanted, ordered=True), child.link)
            else:
                rows = Records(keys.clear(), {}, {})
            records = records.with_children(child.name, rows)
        return records

    def keys_after(self, key: str | None, limit: int) -> list[str]:
        return page_of(self.table, limit, after=key, fields=()).keys.to_list()

    def existing(self, keys: pl.Series) -> pl.Series:
        return self._keys_by(self.table.key, key_values(self.table, keys)) if len(keys) else keys

    def usable(self, keys: pl.Series) -> pl.Series:
        """A dataset that was empty may have been given another key."""
        if not self.table.name or keys.is_empty():
            return keys.clear()
        try:
            key_values(self.table, keys)
        except Refused:
            halves = (keys.head(len(keys) // 2), keys.slice(len(keys) // 2))
            return pl.concat(map(self.usable, halves)) if len(keys) > 1 else keys.clear()
        return keys

    def referring_to(self, dataset: Dataset, keys: pl.Series, fields: Sequence[str]) -> pl.Series | None:
        # Only for these types does SQL's equality match what Lookup compares, on both databases.
        plain = (values.FieldType.TEXT, values.FieldType.INTEGER)
        if not self.table.name or any(f in self.table.overflow or self.types[f] not in plain for f in fields):
            return None
        try:
            return self._keys_by(fields, key_values(DatasetTable(dataset), keys))
        except Refused:
            return None

    def _keys_by(self, fields: Sequence[str], wanted: Columns) -> pl.Series:
        found = _select(self.table, fields, list(wanted.values()), fields=self.table.key)
        return _keys(self.table, found, self.table.key)

    def identify(self, keys: pl.Series) -> Records:
        return _records(self.table, key_values(self.table, keys), self.table.key)

    def recall(self, keys: pl.Series, rows: Sequence[Mapping[str, str | None]]) -> Records:
        fields = [field for field in self.types if any(field in row for row in rows)]
        text = {field: pl.Series([row.get(field) for row in rows], dtype=pl.String) for field in fields}
        return Records(keys, text, self.types)


def capture(dataset: Dataset, keys: pl.Series, deleted: bool, before: Columns) -> None:
    """Note a window's changes for each stream that they concern, in the transaction that makes them."""
    for stream in _followers(dataset):
        if stream.dataset_id == dataset.pk:
            _note(stream, keys, _remains(stream, dataset, before, len(keys)) if deleted else None)
        for child in stream.children.filter(dataset=dataset):
            _note(stream, _roots(child, DatasetTable(dataset), keys, before))
        if stream.looks_up:
            _note(stream, keys, looked_up=dataset)


def capture_outside(dataset: Dataset, keys: pl.Series | None) -> None:
    """The same for SQL from outside. Only the keys are known, and not the rows' earlier values."""
    for stream in _followers(dataset):
        children = list(stream.children.filter(dataset=dataset))
        # If a child's key does not hold its root's, the root that it belonged to is unknown.
        if keys is None or any(not set(child.link) <= set(dataset.key_fields) for child in children):
            with suppress(Refused):  # Its model is no longer allowed, so it sends nothing.
                comparisons.ask_for(stream)
        if keys is None:
            continue
        if stream.dataset_id == dataset.pk:
            needs_values = stream.filter or stream.info_expression
            _note(stream, keys, None if needs_values else json_objects({}, len(keys)))
        for child in children:
            _note(stream, _roots(child, DatasetTable(dataset), keys, {}))
        if stream.looks_up:
            _note(stream, keys, looked_up=dataset)


def _followers(dataset: Dataset) -> QuerySet[Any]:
    children = StreamChild.objects.filter(dataset=dataset).values("stream")
    lookups = StreamState.looked_up.through.objects.filter(dataset=dataset, streamstate=OuterRef("pk"))
    streams = Stream.objects.annotate(looks_up=Exists(lookups))
    return streams.filter(Q(dataset=dataset) | Q(pk__in=children) | Q(looks_up=True))


def _note(stream: Stream, keys: pl.Series, before: pl.Series | None = None, **fields: Any) -> None:
    backlog.capture(stream, keys, before, **fields)
    if len(keys) and stream.continuous and not stream.setting("grouping_timeout_ms"):
        wake_stream(stream.pk)  # At the next sweep, a further change might go as one with these.


def _remains(stream: Stream, dataset: Dataset, before: Columns, size: int) -> pl.Series:
    if not (stream.filter or stream.info_expression):
        return json_objects({}, size)
    from connectors.outbound.expressions import fields_needed

    types = _types(DatasetTable(dataset))
    cells = {name: Cells(values.to_text(before[name], types[name])) for name in fields_needed(stream, before)}
    return json_objects(cells, size)


def _roots(child: StreamChild, table: DatasetTable, keys: pl.Series, before: Columns) -> pl.Series:
    """The roots of changed children, and those that they have left."""
    own, link = key_values(table, keys), child.link
    if not set(link) <= set(table.columns):
        return keys.clear()
    if set(link) <= set(own):
        return _keys(table, own, link)
    found = _select(table, table.key, list(own.values()), fields=[*table.key, *link])
    now = pl.DataFrame({"key": _keys(table, found, table.key), "root": _keys(table, found, link)})
    if set(link).isdisjoint(before):
        return now["root"].drop_nulls()
    # A field of the link that `before` lacks has not changed.
    at = keys.to_frame("key").join(now.with_row_index(), on="key", how="left", maintain_order="left")
    earlier = {
        field: before[field] if field in before else found[field].gather(at["index"]) for field in link
    }
    left = _keys(table, earlier, link)
    return pl.concat([now["root"], left.filter(left.ne_missing(at["root"]))]).drop_nulls()


def _select(
    table: DatasetTable,
    by: Sequence[str],
    wanted: Sequence[pl.Series],
    *,
    fields: Sequence[str] = (),
    ordered: bool = False,
) -> Columns:
    """The rows whose fields `by` have these values."""
    names, fields = [table.columns[field].name for field in by], list(dict.fromkeys(fields or table.columns))
    given = sql.Rows(connection, pl.DataFrame(dict(zip(names, wanted, strict=True))), table.sql_types)
    name = sql.table_name(table.name)
    if names == table.key_columns[: len(names)]:
        rest = f"FROM {given.source} CROSS JOIN {name} t WHERE {given.match(names)}"
    else:
        # No index serves this, so the table is read once for all the keys.
        columns = ", ".join(f"t.{sql.quote(column)}" for column in names)
        among = ", ".join(given[column] for column in names)
        rest = f"FROM {name} t WHERE ({columns}) IN (SELECT {among} FROM {given.source})"
    if ordered:
        rest += f" ORDER BY {', '.join(f't.{sql.quote(column)}' for column in table.key_columns)}"
    return table.unpack(sql.select(connection, table.selection(fields), rest, given.parameters), fields)


def _types(table: DatasetTable) -> dict[str, values.FieldType]:
    return {field: column.type for field, column in table.columns.items()}


def _keys(table: DatasetTable, columns: Columns, fields: Sequence[str]) -> pl.Series:
    return key_text([(columns[field], table.columns[field].type) for field in fields])


def _records(table: DatasetTable, columns: Columns, key: Sequence[str]) -> Records:
    types = _types(table)
    text = {field: values.to_text(column, types[field]) for field, column in columns.items()}
    return Records(_keys(table, columns, key), text, types)
