"""The statements that make and change a dataset's table, and the SQL names that it gets."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from django.db import DatabaseError, connection
from django.utils.text import slugify

from datasources.datasets.table import MORE, fresh_digests, sql_type
from datasources.datasets.tags import TAGS
from datasources.models import Field
from edl.engine.failures import is_outage
from edl.errors import Refused
from edl.sql import quote
from edl.values import FieldType

#: PostgreSQL must fit a row into 8,160 bytes, and cannot move a value under 24 bytes out of it.
MAX_COLUMNS = 320
SYSTEM_COLUMNS = ("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", "rowid", "oid")
_INDEXES_ON = {
    "postgresql": """
        SELECT DISTINCT i.relname, pg_get_indexdef(i.oid) FROM pg_depend d
        JOIN pg_class i ON i.oid = d.objid AND i.relkind = 'i' AND d.classid = 'pg_class'::regclass
        JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
        WHERE d.refobjid = %s::regclass AND a.attname = %s""",
    "sqlite": """
        SELECT DISTINCT m.name, m.sql FROM sqlite_master m, pragma_index_info(m.name) c
        WHERE m.type = 'index' AND m.tbl_name = %s AND c.name = %s""",
}
_SQLITE_DEFINITIONS = """
    SELECT sql FROM sqlite_master WHERE tbl_name = %s AND sql IS NOT NULL ORDER BY type <> 'table'"""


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
    for field in fields:
        if field.indexed:
            create_index(table, field)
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


def replace_column(table: str, field: Field, draft: str, type: FieldType) -> None:
    """Put the draft in the column's place, with every index that the column had, whoever made it."""
    drop_index(field)
    others = _drop_column(table, field)
    _run(f"ALTER TABLE {quote(table)} RENAME COLUMN {quote(draft)} TO {quote(field.column)}")
    if field.indexed:
        create_index(table, Field(dataset_id=field.dataset_id, column=field.column, type=type))
    with _unless_in_use(field):
        for definition in others:
            _run(definition.replace("%", "%%"))


def make_key_text(table: str, field: Field) -> None:
    """Turn a key column of numbers into text. History spells keys as text, and so stays as it is."""
    name, column = quote(table), quote(field.column)
    with _unless_in_use(field):
        if connection.vendor == "postgresql":
            _run(f'ALTER TABLE {name} ALTER COLUMN {column} TYPE text COLLATE "C" USING {column}::text')
            return
        # SQLite cannot alter a column, so the table is made again, with its indexes and triggers.
        with connection.cursor() as cursor:
            cursor.execute(_SQLITE_DEFINITIONS, [table])
            definition, *others = (statement.replace("%", "%%") for (statement,) in cursor.fetchall())
        _run(f"CREATE TEMPORARY TABLE _widened AS SELECT * FROM {name}")
        drop_table(table)
        _run(definition.replace(_column(field), _column(Field(column=field.column, type=FieldType.TEXT)), 1))
        for statement in (f"INSERT INTO {name} SELECT * FROM _widened", "DROP TABLE _widened", *others):
            _run(statement)


def drop_values(table: str, field: Field) -> None:
    """The digests go too, or the next file that brings the field would seem to change nothing."""
    changes = f"_digest = {fresh_digests(1)[0]:d}"
    if field.column:
        _drop_column(table, field)
    elif connection.vendor == "postgresql":
        changes += f", {MORE} = {MORE} - '{field.pk:d}'"
    else:
        changes += f""", {MORE} = json_remove({MORE}, '$."{field.pk:d}"')"""
    _run(f"UPDATE {quote(table)} SET {changes}")


def create_index(table: str, field: Field) -> None:
    # A B-tree refuses a text of over 2,700 bytes, and this radix tree takes any.
    method = " USING spgist" if connection.vendor == "postgresql" and field.type == FieldType.TEXT else ""
    _run(f"CREATE INDEX {_index(field)} ON {quote(table)}{method} ({quote(field.column)})")


def drop_index(field: Field) -> None:
    _run(f"DROP INDEX IF EXISTS {_index(field)}")


def _index(field: Field) -> str:
    return quote(f"ix_{field.dataset_id}_{field.column}")


def _drop_column(table: str, field: Field) -> list[str]:
    """Return the definitions of the indexes that went with it."""
    with connection.cursor() as cursor:
        cursor.execute(_INDEXES_ON[connection.vendor], [table, field.column])
        indexes = cursor.fetchall()
    with _unless_in_use(field):
        for name, _ in indexes:
            _run(f"DROP INDEX {quote(name)}")
        _run(f"ALTER TABLE {quote(table)} DROP COLUMN {quote(field.column)}")
    return [definition for _, definition in indexes]


@contextmanager
def _unless_in_use(field: Field) -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        if is_outage(error):
            raise
        cause = " ".join(str(error).partition("HINT:")[0].split())
        raise Refused(f'"{field.name}" is in use in the database, perhaps by a view: {cause}') from error


def _column(field: Field) -> str:
    return f"{quote(field.column)} {sql_type(field.type)}"


def _run(statement: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, [])
