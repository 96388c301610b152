"""Asking PostgreSQL or SQLite what a table's columns can hold."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper as Connection

from datasources.targets.bounds import SQLITE_DIGITS, Bounds
from datasources.targets.existing import BoundedColumn
from edl import sql
from edl.values import FieldType

# A type that is not here could be rounded or cut without a word, as money and interval are.
_POSTGRESQL = {
    "text": FieldType.TEXT,
    "varchar": FieldType.TEXT,
    "bpchar": FieldType.TEXT,
    "citext": FieldType.TEXT,
    "uuid": FieldType.TEXT,
    "int2": FieldType.INTEGER,
    "int4": FieldType.INTEGER,
    "int8": FieldType.INTEGER,
    "numeric": FieldType.DECIMAL,
    "float4": FieldType.FLOAT,
    "float8": FieldType.FLOAT,
    "bool": FieldType.BOOLEAN,
    "date": FieldType.DATE,
    "timestamp": FieldType.DATETIME,
    "timestamptz": FieldType.DATETIME,
    "json": FieldType.JSON,
    "jsonb": FieldType.JSON,
}
# The first that the declared type contains, as in SQLite's own rules of affinity.
_SQLITE = {
    "int": FieldType.INTEGER,
    "char|clob|text|^$": FieldType.TEXT,
    "real|floa|doub": FieldType.FLOAT,
    "dec|num": FieldType.DECIMAL,
    "bool": FieldType.BOOLEAN,
    "datetime|timestamp": FieldType.DATETIME,
    "date": FieldType.DATE,
    "json": FieldType.JSON,
}

_COLUMNS = """
SELECT a.attname, b.typname, format_type(b.oid, -1), format_type(b.oid, greatest(a.atttypmod, t.typtypmod)),
  a.attnotnull OR t.typnotnull, a.atthasdef OR t.typdefault IS NOT NULL OR a.attidentity <> '',
  pg_get_serial_sequence(c.oid::regclass::text, a.attname) IS NOT NULL,
  array(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = b.oid ORDER BY enumsortorder)
FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid
  JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
WHERE c.oid = to_regclass(%s) AND c.relkind IN ('r', 'p')
  AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = ''
ORDER BY a.attnum"""
_UNIQUE = """
SELECT indisprimary, array(
  SELECT attname::text FROM pg_attribute
  WHERE attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1]))
FROM pg_index
WHERE indrelid = to_regclass(%s) AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL"""


@dataclass
class Layout:
    #: Only those that can be loaded. None, where there is no such table.
    columns: dict[str, BoundedColumn] = field(default_factory=dict)
    primary_key: list[str] = field(default_factory=list)
    unique: list[set[str]] = field(default_factory=list)
    #: The columns for times that keep no zone.
    zoneless: set[str] = field(default_factory=set)


def layout_of(connection: Connection, table: str) -> Layout:
    with connection.cursor() as cursor:
        return (_sqlite if connection.vendor == "sqlite" else _postgresql)(cursor, table)


def _postgresql(cursor: Any, table: str) -> Layout:
    layout, name = Layout(), sql.table_name(table) % ()
    cursor.execute(_COLUMNS, [name])
    for column, kind, cast, declared, not_null, has_default, serial, labels in cursor.fetchall():
        type = FieldType.TEXT if labels else _POSTGRESQL.get(kind)
        if type is None or ",-" in declared:
            continue
        bounds = Bounds(nullable=not not_null, required=not_null and not has_default, choices=labels)
        if type == FieldType.INTEGER:
            most = 1 << (8 * int(kind[-1]) - 1)
            bounds = replace(bounds, range=(-most, most - 1))
        bounds = replace(_sized(bounds, type, declared), single_precision=kind == "float4")
        layout.columns[column] = BoundedColumn(
            column, type, cast.replace("%", "%%"), bounds, kind == "uuid", serial
        )
        if kind == "timestamp":
            layout.zoneless.add(column)
    cursor.execute(_UNIQUE, [name])
    for primary, columns in cursor.fetchall():
        layout.unique.append(set(columns))
        layout.primary_key = columns if primary else layout.primary_key
    return layout


def _sqlite(cursor: Any, table: str) -> Layout:
    layout = Layout()
    cursor.execute(
        'SELECT c.name, lower(c.type), c."notnull", c.dflt_value, c.pk'
        " FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table' AND m.name = %s",
        [table],
    )
    columns = cursor.fetchall()
    layout.primary_key = [column for column, *_, in_key in columns if in_key]
    for column, declared, not_null, default, _ in columns:
        if type := next((type for pattern, type in _SQLITE.items() if re.search(pattern, declared)), None):
            serial = declared == "integer" and layout.primary_key == [column]
            bounds = Bounds(
                nullable=not not_null,
                required=bool(not_null) and default is None and not serial,
                significant=SQLITE_DIGITS,
            )
            layout.columns[column] = BoundedColumn(
                column, type, "", _sized(bounds, type, declared), serial=serial
            )
            if type == FieldType.DATETIME:
                layout.zoneless.add(column)
    cursor.execute(
        "SELECT i.name, c.name FROM pragma_index_list(%s) i, pragma_index_info(i.name) c"
        ' WHERE i."unique" AND NOT i.partial',
        [table],
    )
    indexes: dict[str, set[str]] = {}
    for index, column in cursor.fetchall():
        indexes.setdefault(index, set()).add(column)
    layout.unique = [set(layout.primary_key), *indexes.values()]
    return layout


def _sized(bounds: Bounds, type: FieldType, declared: str) -> Bounds:
    """Apply the numbers in a type such as `varchar(20)` or `numeric(8, 2)`."""
    if not (found := re.search(r"\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)", declared)):
        return bounds
    size = int(found[1])
    if type == FieldType.DECIMAL:
        return replace(bounds, digits=size, places=int(found[2] or 0))
    if type == FieldType.DATETIME:
        return replace(bounds, fraction_digits=size)
    return replace(bounds, length=size) if type == FieldType.TEXT else bounds
