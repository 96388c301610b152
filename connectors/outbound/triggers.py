"""The triggers that capture a model's changes, however they are made: in bulk, by cascade or in SQL."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db import connection

from connectors.models import Capture, Stream
from connectors.outbound import clock
from connectors.outbound.model_records import child_link, fields_of, model_named

_PREFIX = "loadbay_stream_"


@dataclass(frozen=True)
class _Watched:
    model: Any
    #: The column that holds the root's key.
    root: str
    #: For the root's own table: the columns to keep of a deleted row, by field.
    kept: dict[str, str] | None = None


def install(stream: Stream, registry: Any = apps) -> None:
    """Make the stream's triggers anew. Call it in a transaction, so that no change slips between."""
    remove(stream.pk)
    write = _for_sqlite if connection.vendor == "sqlite" else _for_postgresql
    for number, table in enumerate(_tables(stream, registry)):
        for statement in write(f"{_PREFIX}{stream.pk}_{number}", stream.pk, table):
            connection.cursor().execute(statement)


def remove(stream: int | None = None) -> None:
    """Drop one stream's triggers, or those of all."""
    prefix = _PREFIX if stream is None else f"{_PREFIX}{stream}_"
    if connection.vendor == "sqlite":
        names, drop = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND", "DROP TRIGGER {}"
    else:
        names = "SELECT name FROM pg_proc, text(proname) name WHERE pg_function_is_visible(oid) AND"
        drop = "DROP FUNCTION {} CASCADE"
    with connection.cursor() as cursor:
        cursor.execute(f"{names} substr(name, 1, {len(prefix)}) = %s", [prefix])
        for (name,) in cursor.fetchall():
            cursor.execute(drop.format(name))


def _tables(stream: Stream, registry: Any) -> Iterator[_Watched]:
    from connectors.outbound.expressions import fields_needed

    model = model_named(stream.model, registry)._meta.concrete_model
    fields = fields_of(model)
    needed = {name: fields[name] for name in fields_needed(stream, fields)}
    own = {name: field.column for name, field in needed.items() if field.model is model}
    yield _Watched(model, model._meta.pk.column, own)
    for parent in model._meta.get_parent_list():
        yield _Watched(parent, parent._meta.pk.column)
    for child in stream.children.all():
        link = child_link(model, child.name)
        yield _Watched(link.model, link.column)


def _note(stream: int, table: _Watched, row: str, *, deleted: bool = False, when: str = "TRUE") -> str:
    """The statement that captures the root of a row."""
    quote, sqlite = connection.ops.quote_name, connection.vendor == "sqlite"
    array, mapping = ("json_array", "json_object") if sqlite else ("json_build_array", "json_build_object")
    key, before = f"{row}.{quote(table.root)}", "NULL"
    if deleted and table.kept is not None:
        # By name on PostgreSQL, so that a migration which drops the column breaks no write.
        members = ", ".join(
            f"'{name}', "
            + (f"CAST({row}.{quote(column)} AS text)" if sqlite else f"to_jsonb({row}) ->> '{column}'")
            for name, column in table.kept.items()
        )
        before = f"{array}({mapping}({members}))"
    source = f"FROM {quote(table.model._meta.db_table)} {row}" if row == "every" else ""
    return (
        f'INSERT INTO {Capture._meta.db_table} (stream_id, "at", size, "keys", "before")'
        f" SELECT {stream:d}, {clock.now_sql()}, 1, {array}(CAST({key} AS text)), {before} {source}"
        f" WHERE {key} IS NOT NULL AND {when};"
    )


def _bodies(stream: int, table: _Watched, differs: str) -> dict[str, str]:
    root = connection.ops.quote_name(table.root)
    moved = _note(stream, table, "OLD", deleted=True, when=f"OLD.{root} {differs} NEW.{root}")
    return {
        "INSERT": _note(stream, table, "NEW"),
        "UPDATE": _note(stream, table, "NEW") + moved,
        "DELETE": _note(stream, table, "OLD", deleted=True),
    }


def _for_sqlite(name: str, stream: int, table: _Watched) -> Iterator[str]:
    quote, meta = connection.ops.quote_name, table.model._meta
    old, new = (
        ", ".join(f"{row}.{quote(field.column)}" for field in meta.local_concrete_fields)
        for row in ("OLD", "NEW")
    )
    for event, body in _bodies(stream, table, "IS NOT").items():
        when = f"WHEN ({old}) IS NOT ({new})" if event == "UPDATE" else ""
        yield f"CREATE TRIGGER {name}_{event} AFTER {event} ON {quote(meta.db_table)} {when} BEGIN {body} END"


def _for_postgresql(name: str, stream: int, table: _Watched) -> Iterator[str]:
    on, bodies = (
        connection.ops.quote_name(table.model._meta.db_table),
        _bodies(stream, table, "IS DISTINCT FROM"),
    )
    yield f"""
        CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
            IF TG_OP = 'INSERT' THEN {bodies["INSERT"]}
            ELSIF TG_OP = 'DELETE' THEN {bodies["DELETE"]}
            ELSIF TG_OP = 'TRUNCATE' THEN {_note(stream, table, "every", deleted=True)}
            ELSIF OLD::text <> NEW::text THEN {bodies["UPDATE"]}
            END IF;
            RETURN NULL;
        END $$"""
    run = f"EXECUTE FUNCTION {name}()"
    yield f"CREATE TRIGGER {name} AFTER INSERT OR UPDATE OR DELETE ON {on} FOR EACH ROW {run}"
    yield f"CREATE TRIGGER {name}_all BEFORE TRUNCATE ON {on} {run}"
