"""A table as the loader sees it: fields, a key, and bulk reads and writes by that key."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from datasources.loader.padded_keys import stored_spellings
from datasources.loader.records import Records, Stored
from edl import sql, values
from edl.data.outcomes import Outcome
from edl.data.shapes import key_text
from edl.data.targets import Target
from edl.values import FieldType


@dataclass(frozen=True)
class Column:
    name: str
    type: FieldType
    #: For a cast, and so without a length or scale: a cast to those would cut or round.
    sql_type: str


class Table(Target):
    #: The table's own bookkeeping columns, which `fetch` reads into `Stored.marks`.
    marks: Mapping[str, type[pl.DataType]] = {}
    #: Goes into every digest.
    supplier = ""
    #: Whether some keys are stored with padding, and an index finds them without it.
    has_padded_keys = False
    #: The latest question to `stored_keys` and its answer, since each step asks about the same window.
    _last_keys: tuple[pl.DataFrame, dict[str, pl.Series]] | None = None

    def __init__(
        self, name: str, columns: Mapping[str, Column], key: Sequence[str], alias: str = DEFAULT_DB_ALIAS
    ) -> None:
        self.name, self.columns, self.key, self.alias = name, dict(columns), tuple(key), alias
        self.key_columns = [self.columns[field].name for field in self.key if field in self.columns]
        self.sql_types = {column.name: column.sql_type for column in self.columns.values()}

    @property
    def connection(self) -> BaseDatabaseWrapper:
        return connections[self.alias]

    def stored_keys(self, given: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
        if not self.name:
            return super().stored_keys(given)
        asked, last = pl.DataFrame(dict(given)), self._last_keys
        if last is None or last[0].schema != asked.schema or not last[0].equals(asked):
            last = self._last_keys = asked, stored_spellings(self, given)
        return dict(last[1])

    def compare(self, keys: Mapping[str, pl.Series], digests: pl.Series) -> pl.Series | None:
        """For each key: true if its row has this digest, false if another, null if there seems to be no row.

        None, for a table that keeps no digests.
        """
        return None

    def check(self, records: Records, outcome: Outcome) -> Records:
        """Reject in `outcome` what the table could not hold exactly, and return the records to write."""
        return records

    def check_new(self, records: Records, outcome: Outcome) -> Records:
        """The same for the records that turn out to have no row yet."""
        return records

    def fields_to_fetch(self, given: Iterable[str]) -> list[str]:
        """The stored fields that an update of the given ones needs."""
        return list(given)

    def fetch(
        self, records: Records, fields: Iterable[str], *, lock: bool = True
    ) -> tuple[pl.Series, Stored]:
        """Lock the rows that have these records' keys. Return the indexes of those records, and the rows."""
        fields = list(fields)
        given = self.rows_of(records.values)
        marks = {"index": given.number} | {mark: f"t.{mark}" for mark in self.marks}
        if self.connection.vendor == "sqlite":
            rest = f"CROSS JOIN {sql.table_name(self.name)} t WHERE {given.match(self.key_columns)}"
        else:
            rest = f"JOIN {sql.table_name(self.name)} t ON {given.match(self.key_columns)}"
            rest += " FOR UPDATE OF t" if lock else ""
        found = sql.select(
            self.connection, marks | self.selection(fields), f"FROM {given.source} {rest}", given.parameters
        )
        types: dict[Any, Any] = {"index": pl.Int64, **self.marks}
        found = found.cast(types).sort("index")
        return found.get_column("index"), Stored(self.unpack(found, fields), found.select(list(marks)))

    def unlocked(self, field: str, stored: Stored, changes: pl.Series) -> pl.Series:
        """Those of a field's changes that may be made."""
        return changes

    def insert(self, records: Records) -> None:
        sql.insert(self.connection, self.name, self.pack(records.values))

    def update(self, records: Records, stored: Stored, changed: Mapping[str, pl.Series]) -> None:
        """Write the changed values. `changed` marks them, for each field that has any."""
        self.write(self.pack(self.merged(records, stored, changed)))

    def unchanged(self, records: Records, stored: Stored) -> None:
        """Told of the records whose values proved equal to the stored ones."""

    def passed_over(self, records: Records, stored: Stored) -> None:
        """Told of the records that a load which only creates found there."""

    def delete(self, records: Records, stored: Stored) -> None:
        sql.delete(self.connection, self.name, self.pack(self.keys_of(records.values)), self.sql_types)

    def merged(
        self, records: Records, stored: Stored, changed: Mapping[str, pl.Series]
    ) -> dict[str, pl.Series]:
        latest = {
            field: records.values[field].zip_with(mask, stored.values[field])
            for field, mask in changed.items()
        }
        return self.keys_of(records.values) | latest

    def write(self, frame: pl.DataFrame) -> None:
        sql.update(self.connection, self.name, frame, self.sql_types, self.key_columns)

    def keys_of(self, columns: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
        return {field: columns[field] for field in self.key}

    def key_texts(self, columns: Mapping[str, pl.Series]) -> pl.Series:
        return key_text([(columns[field], self.columns[field].type) for field in self.key])

    def rows_of(self, columns: Mapping[str, pl.Series], **more: pl.Series) -> sql.Rows:
        keys = self.pack(self.keys_of(columns)).with_columns(**more)
        return sql.Rows(self.connection, keys, self.sql_types)

    def pack(self, columns: Mapping[str, pl.Series]) -> pl.DataFrame:
        """Values by field, as a frame of the table's columns."""
        return pl.DataFrame({self.columns[field].name: column for field, column in columns.items()})

    def selection(self, fields: Iterable[str]) -> dict[str, str]:
        """The expressions that read these fields from the row `t`, by the names that `unpack` expects."""
        names = (self.columns[field].name for field in fields)
        return {f":{name}": f"t.{sql.quote(name)}" for name in names}

    def unpack(self, selected: pl.DataFrame, fields: Iterable[str]) -> dict[str, pl.Series]:
        return {
            field: values.from_text(selected.get_column(f":{column.name}"), column.type)
            for field in fields
            for column in [self.columns[field]]
        }
