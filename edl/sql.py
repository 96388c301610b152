"""Moving frames into and out of SQL tables in bulk. Here, PostgreSQL and SQLite differ.

A frame's columns carry their SQL names. `types` gives the SQL type of each.
"""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import polars as pl
from django.db.backends.base.base import BaseDatabaseWrapper as Connection

from edl.signals import deleting_rows

_ESCAPES = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
_UTC = pl.Datetime("us", "UTC")


def quote(name: str) -> str:
    """An identifier, for a statement that takes parameters."""
    return '"' + name.replace('"', '""').replace("%", "%%") + '"'


def table_name(name: str) -> str:
    """A table's identifier. A dot sets its schema apart."""
    return ".".join(map(quote, name.split(".", 1)))


def insert(connection: Connection, table: str, frame: pl.DataFrame) -> None:
    if frame.is_empty():
        return
    into = f"{table_name(table)} ({', '.join(map(quote, frame.columns))})"
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            marks = ", ".join(["%s"] * frame.width)
            # A dataset's table may have triggers. OR FAIL then spares a journal for each row, and the
            # caller's transaction is rolled back all the same.
            verb = "INSERT OR FAIL" if "_digest" in frame.columns else "INSERT"
            cursor.executemany(f"{verb} INTO {into} VALUES ({marks})", _sqlite_rows(frame))
            return
        text = _copy_text(frame)
        with connection.wrap_database_errors, cursor.cursor.copy(f"COPY {into} FROM STDIN" % ()) as copy:
            copy.write(text)


def _copy_text(frame: pl.DataFrame) -> memoryview:
    """COPY's own format, with moments in UTC and without needless digits: both ends are quickest so."""
    frame = pl.DataFrame({str(number): column for number, column in enumerate(frame)})
    texts = frame.select(pl.col(pl.String).str.join("").cast(pl.Binary))
    escaped = [
        frame.get_column(whole.name).str.replace_many(_ESCAPES) for whole in texts if _needs_escapes(whole[0])
    ]
    moments = [column.dt.replace_time_zone(None) for column in frame if column.dtype == _UTC]
    frame.with_columns(*escaped, *moments).write_csv(
        text := io.BytesIO(),
        include_header=False,
        separator="\t",
        quote_style="never",
        null_value="\\N",
        datetime_format="%F %T%.f+00",
    )
    return text.getbuffer()


def _needs_escapes(text: bytes) -> bool:
    return any(ord(character) in text for character in _ESCAPES)


def update(
    connection: Connection, table: str, frame: pl.DataFrame, types: Mapping[str, str], key: Sequence[str]
) -> None:
    """Set the frame's other columns in the rows that have its keys."""
    changed = [name for name in frame.columns if name not in key]
    if frame.is_empty() or not changed:
        return
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            sets = ", ".join(f"{quote(name)} = %s" for name in changed)
            where = " AND ".join(f"{quote(name)} = %s" for name in key)
            rows = _sqlite_rows(pl.DataFrame([frame.get_column(name) for name in (*changed, *key)]))
            cursor.executemany(f"UPDATE {table_name(table)} SET {sets} WHERE {where}", rows)
            return
        given = Rows(connection, frame, types)
        sets = ", ".join(f"{quote(name)} = {given[name]}" for name in changed)
        statement = f"UPDATE {table_name(table)} t SET {sets} FROM {given.source} WHERE {given.match(key)}"
        cursor.execute(statement, given.parameters)


def delete(connection: Connection, table: str, keys: pl.DataFrame, types: Mapping[str, str]) -> None:
    if keys.is_empty():
        return
    given = Rows(connection, keys, types)
    columns, wanted = ", ".join(map(quote, keys.columns)), ", ".join(given[name] for name in keys.columns)
    with connection.cursor() as cursor, ExitStack() as stack:
        for _, context in deleting_rows.send(sender=None, alias=connection.alias, table=table):
            stack.enter_context(context)  # type: ignore[arg-type]
        cursor.execute(
            f"DELETE FROM {table_name(table)} WHERE ({columns}) IN (SELECT {wanted} FROM {given.source})",
            given.parameters,
        )


def select(
    connection: Connection, columns: Mapping[str, str], rest: str, parameters: Sequence[Any] = ()
) -> pl.DataFrame:
    """Run `SELECT columns rest`. Each expression comes back as text, under its name."""
    sqlite = connection.vendor == "sqlite"
    # SQLite's own text for a float has only 15 digits.
    wanted = ", ".join(expression if sqlite else f"({expression})::text" for expression in columns.values())
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {wanted} {rest}", parameters)
        rows = cursor.fetchall()
    found: Iterable[Sequence] = zip(*rows, strict=True) if rows else [()] * len(columns)
    return pl.DataFrame([_as_text(name, cells) for name, cells in zip(columns, found, strict=True)])


def write_bytes(connection: Connection, table: str, column: str, pk: int, data: bytes) -> None:
    with _binary_cursor(connection) as cursor:
        cursor.execute(f"UPDATE {table_name(table)} SET {quote(column)} = %s WHERE id = %s", [data, pk])


def read_bytes(connection: Connection, table: str, column: str, pk: int) -> bytes | None:
    with _binary_cursor(connection) as cursor:
        cursor.execute(f"SELECT {quote(column)} FROM {table_name(table)} WHERE id = %s", [pk])
        return (cursor.fetchone() or [None])[0]


@contextmanager
def _binary_cursor(connection: Connection) -> Iterator[Any]:
    """Django sends bytes to PostgreSQL as hexadecimal text, which takes longer than storing them."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            yield cursor
            return
        import psycopg

        with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as binary:
            binary.format = psycopg.pq.Format.BINARY
            yield binary


class Rows:
    """A frame as the row source `s` of a statement, in one parameter. `number` counts its rows from 0."""

    def __init__(self, connection: Connection, frame: pl.DataFrame, types: Mapping[str, str]) -> None:
        aliases = {name: f"c{number}" for number, name in enumerate(frame.columns)}
        if connection.vendor == "sqlite":
            frame = _sqlite_values(frame)
            self.source, self.number = "json_each(%s) s", "s.key"
            self._columns = {name: f"json_extract(s.value, '$.{alias}')" for name, alias in aliases.items()}
        else:
            # The planner takes this for 100 rows, and so finds each by index, whatever the statistics say.
            declared = ", ".join(f"{alias} text" for alias in aliases.values())
            source = f"ROWS FROM (json_to_recordset(%s::json) AS ({declared})) WITH ORDINALITY s"
            self.source, self.number = source, "s.ordinality - 1"
            self._columns = {name: f"s.{alias}::{types[name]}" for name, alias in aliases.items()}
        self.parameters = [pl.DataFrame({aliases[column.name]: column for column in frame}).write_json()]

    def __getitem__(self, name: str) -> str:
        return self._columns[name]

    def match(self, key: Iterable[str]) -> str:
        """The condition that a row of the table `t` has this row's key."""
        return " AND ".join(f"t.{quote(name)} = {self[name]}" for name in key)


def _as_text(name: str, cells: Sequence[Any]) -> pl.Series:
    try:
        return pl.Series(name, cells, dtype=pl.String)
    except TypeError:
        return pl.Series(name, [None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _sqlite_values(frame: pl.DataFrame) -> pl.DataFrame:
    """Dates and times as Django writes them on SQLite, so that its queries compare them rightly."""

    def stored(column: pl.Series) -> pl.Series:
        if column.dtype == pl.Datetime:
            return column.dt.replace_time_zone(None).cast(pl.String).str.strip_suffix(".000000")
        if column.dtype == pl.Boolean:
            return column.cast(pl.Int8)
        return column.cast(pl.String) if column.dtype == pl.Date else column

    return pl.DataFrame([stored(column) for column in frame])


def _sqlite_rows(frame: pl.DataFrame) -> Any:
    """An iterator, which `executemany` takes though its annotation asks for a sequence."""
    return zip(*(column.to_list() for column in _sqlite_values(frame)), strict=True)
