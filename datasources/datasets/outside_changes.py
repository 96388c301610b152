"""Noticing what SQL from outside does to a dataset's table, for whatever follows that dataset.

Only a watched table has these triggers. They pass over Loadbay's own writes, which announce themselves.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec
import polars as pl
from django.db import connection, transaction

from datasources.datasets.table import DatasetTable
from datasources.models import Dataset, OutsideChange, OwnDeletion
from datasources.signals import changed_outside
from edl import values
from edl.models import Request
from edl.sql import quote
from edl.states import Stage

_AT_ONCE = 10_000
_PREFIX = "loadbay_watch_"
_EVENTS = {
    "sqlite": ("insert", "update", "rekey", "delete"),
    "postgresql": ("insert", "update", "delete", "truncate"),
}
_TRIGGERS = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = %s",
    "postgresql": "SELECT tgname FROM pg_trigger WHERE tgrelid = to_regclass(%s) AND tgenabled <> 'D'",
}


def is_watched(dataset: Dataset) -> bool:
    """Whether all of its triggers are in place. A dataset that has no table yet needs none."""
    if not dataset.table:
        return True
    with connection.cursor() as cursor:
        cursor.execute(_TRIGGERS[connection.vendor], [dataset.table])
        return set(_names(dataset).values()) <= {name for (name,) in cursor.fetchall()}


def watch(dataset: Dataset) -> None:
    """Make the triggers if any is missing. Nobody knows what was changed without them, so all may be."""
    if is_watched(dataset):
        return
    make = _for_sqlite if connection.vendor == "sqlite" else _for_postgresql
    with transaction.atomic():
        _run(make(dataset, [quote(column) for column in DatasetTable(dataset).key_columns]))
        OutsideChange.objects.create(dataset=dataset, key=None)


def unwatch(dataset: Dataset) -> None:
    if dataset.table:
        on = "" if connection.vendor == "sqlite" else f" ON {quote(dataset.table)}"
        _run(f"DROP TRIGGER IF EXISTS {name}{on}" for name in _names(dataset).values())
    OutsideChange.objects.filter(dataset=dataset).delete()


def lift_triggers() -> None:
    """Drop all of SQLite's triggers, until `watch` is next called."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT name FROM sqlite_master WHERE type = 'trigger' AND name GLOB '{_PREFIX}*'")
        _run([f"DROP TRIGGER {name}" for (name,) in cursor.fetchall()])


def wait_for_writers(dataset: Dataset) -> None:
    """Let those who are writing to the table commit, and hold back others until this transaction ends."""
    if dataset.table and connection.vendor == "postgresql":
        _run([f"LOCK TABLE {quote(dataset.table)} IN SHARE ROW EXCLUSIVE MODE"])


@transaction.atomic
def announce_some(dataset: Dataset) -> bool:
    """Send `changed_outside` for the oldest noted changes, and forget them. Return whether there were any."""
    noted = OutsideChange.objects.filter(dataset=dataset)
    rows = dict(noted.select_for_update().order_by("pk").values_list("pk", "key")[:_AT_ONCE])
    if not rows:
        return False
    noted.filter(pk__in=rows).delete()
    if known := [key for key in rows.values() if key is not None]:
        changed_outside.send(sender=Dataset, dataset=dataset, keys=_key_texts(DatasetTable(dataset), known))
    if len(known) < len(rows):
        changed_outside.send(sender=Dataset, dataset=dataset, keys=None)
    return True


@contextmanager
def own_deletion() -> Iterator[None]:
    """Tell the triggers that Loadbay is deleting. After a failure, the rollback takes the mark away."""
    if connection.vendor == "sqlite":
        table = OwnDeletion._meta.db_table
        begin, end = f"INSERT INTO {table} DEFAULT VALUES", f"DELETE FROM {table}"
    else:
        begin, end = "SET LOCAL loadbay.deleting = 'on'", "SET LOCAL loadbay.deleting = ''"
    with transaction.atomic(savepoint=False):
        _run([begin])
        yield
        _run([end])


def _key_texts(table: DatasetTable, noted: list[str]) -> pl.Series | None:
    """None if the keys cannot be read: SQLite takes any value, and a dataset's key may have changed."""
    sqlite = connection.vendor == "sqlite"
    try:
        parts = zip(*(key.split("\0") if sqlite else msgspec.json.decode(key) for key in noted), strict=True)
        columns = {
            field: values.from_text(pl.Series(part, dtype=pl.String), table.columns[field].type)
            for field, part in zip(table.key, parts, strict=True)
        }
    except (ValueError, KeyError, pl.exceptions.PolarsError):
        return None
    return table.key_texts(columns).drop_nulls().unique(maintain_order=True)


def _for_sqlite(dataset: Dataset, key: list[str]) -> Iterator[str]:
    def note(row: str) -> str:
        # A function call, or an insert that may abort, would have SQLite keep a journal for every statement
        # that could fire the trigger. That doubles the time of a load.
        parts = " || CAST(x'00' AS text) || ".join(f"CAST({row}.{column} AS text)" for column in key)
        into = f'{OutsideChange._meta.db_table} (dataset_id, "key")'
        return f"INSERT OR FAIL INTO {into} VALUES ({dataset.pk:d}, {parts});"

    moved = " OR ".join(f"OLD.{column} IS NOT NEW.{column}" for column in key)
    # A row that was copied from another has a digest, but its Request has ended.
    loading = f"SELECT 1 FROM {Request._meta.db_table} WHERE id = NEW._request AND stage <> '{Stage.DONE}'"
    triggers = {
        "insert": ("INSERT", f"NEW._digest IS NULL OR NOT EXISTS ({loading})", note("NEW")),
        "update": ("UPDATE", "NEW._digest IS OLD._digest OR NEW._digest IS NULL", note("NEW")),
        "rekey": (f"UPDATE OF {', '.join(key)}", moved, note("OLD")),
        "delete": ("DELETE", f"NOT EXISTS (SELECT 1 FROM {OwnDeletion._meta.db_table})", note("OLD")),
    }
    on = quote(dataset.table)
    for kind, name in _names(dataset).items():
        event, when, body = triggers[kind]
        yield f"CREATE TRIGGER IF NOT EXISTS {name} AFTER {event} ON {on} WHEN {when} BEGIN {body} END"


def _for_postgresql(dataset: Dataset, key: list[str]) -> Iterator[str]:
    # A worker names its transaction after its lease. The digest's own trigger has run before these.
    no_worker = "NOT starts_with(current_setting('application_name'), 'loadbay ')"
    not_marked = "current_setting('loadbay.deleting', true) IS DISTINCT FROM 'on'"
    scopes = {
        "insert": f"FOR EACH ROW WHEN (NEW._digest IS NULL OR {no_worker})",
        "update": "FOR EACH ROW WHEN (NEW._digest IS NULL)",
        "delete": f"FOR EACH ROW WHEN ({not_marked})",
        "truncate": "FOR EACH STATEMENT",
    }
    call = f"EXECUTE FUNCTION loadbay_note_outside_change({dataset.pk:d}, {', '.join(key)})"
    for event, name in _names(dataset).items():
        on = quote(dataset.table)
        yield f"CREATE OR REPLACE TRIGGER {name} AFTER {event} ON {on} {scopes[event]} {call}"


def _names(dataset: Dataset) -> dict[str, str]:
    return {event: f"{_PREFIX}{dataset.pk:d}_{event}" for event in _EVENTS[connection.vendor]}


def _run(statements: Iterable[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement, [])
