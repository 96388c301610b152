"""The statements that make and change a dataset's table, and the SQL names that it gets."""

import itertools
from collections.abc import Collection, Sequence

from django.db import connection
from django.utils.text import slugify

from datasources.datasets.table import MORE, sql_type
from datasources.datasets.tags import TAGS
from datasources.models import Field
from edl.sql import quote
from edl.values import FieldType

#: PostgreSQL must fit a row into 8,160 bytes, and cannot move a value under 24 bytes out of it.
MAX_COLUMNS = 320
SYSTEM_COLUMNS = ("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", "rowid", "oid")


def sql_name(text: str, taken: Collection[str]) -> str:
    """A plain, lower-case name that is like the text and is not taken."""
    stem = slugify(text.replace(".", " ").replace("/", " ")).replace("-", "_")[:48] or "field"
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


def create_table(table: str, fields: Sequence[Field], key: Sequence[Field]) -> None:
    # Bytewise order is the fastest, and is the same on both databases.
    bytewise = ' COLLATE "C"' if connection.vendor == "postgresql" else ""
    columns = [
        f"{_column(field)}{bytewise if field.type == FieldType.TEXT else ''} NOT NULL"
        if field in key
        else _column(field)
        for field in fields
        if field.column
    ]
    columns += [
        "_request bigint",
        "_position bigint",
        "_digest bigint",
        f"{TAGS} text",
        f"{MORE} {sql_type(FieldType.JSON)}",
    ]
    names = ", ".join(quote(field.column) for field in key)
    # With room in its page, an updated row stays there and the index is left alone.
    room = " WITH (fillfactor = 85)" if connection.vendor == "postgresql" else ""
    _run(f"CREATE TABLE {quote(table)} ({', '.join(columns)}, PRIMARY KEY ({names})){room}")
    # Loadbay writes a new digest with every change. Any other change must leave neither a digest that
    # vouches for the old values, nor a Request that an undo would take for their author.
    trigger = quote(f"{table}_digest")
    if connection.vendor == "postgresql":
        stale = "WHEN (NEW._digest IS NOT DISTINCT FROM OLD._digest)"
        _run(
            f"CREATE TRIGGER {trigger} BEFORE UPDATE ON {quote(table)} FOR EACH ROW {stale}"
            " EXECUTE FUNCTION loadbay_forget_digest()"
        )
    else:
        _run(
            f"CREATE TRIGGER {trigger} AFTER UPDATE ON {quote(table)} WHEN NEW._digest IS OLD._digest BEGIN"
            f" UPDATE {quote(table)} SET _digest = NULL, _request = NULL, _position = NULL"
            " WHERE rowid = NEW.rowid; END"
        )


def drop_table(table: str) -> None:
    _run(f"DROP TABLE IF EXISTS {quote(table)}")


def add_column(table: str, field: Field) -> None:
    _run(f"ALTER TABLE {quote(table)} ADD COLUMN {_column(field)}")


def drop_column(table: str, column: str) -> None:
    _run(f"ALTER TABLE {quote(table)} DROP COLUMN {quote(column)}")


def rename_column(table: str, column: str, to: str) -> None:
    _run(f"ALTER TABLE {quote(table)} RENAME COLUMN {quote(column)} TO {quote(to)}")


def _column(field: Field) -> str:
    return f"{quote(field.column)} {sql_type(field.type)}"


def _run(statement: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, [])
