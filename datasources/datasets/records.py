"""Reading a dataset's records in key order: by page, or all of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import polars as pl
from django.db import connection, transaction

from datasources.datasets.table import DatasetTable, fresh_digests
from datasources.loader.records import Records
from datasources.models import Dataset
from edl import sql, values
from edl.data.cells import from_json
from edl.errors import Refused
from edl.values import Convention, FieldType

_CELLS_IN_A_PAGE = 200_000


@dataclass(frozen=True)
class Page:
    table: DatasetTable
    values: dict[str, pl.Series]
    #: The Request, and the position in it, that last changed each record.
    requests: pl.Series
    positions: pl.Series

    def __len__(self) -> int:
        return len(self.requests)

    @property
    def keys(self) -> pl.Series:
        """Each record's key as one text. It serves as a cursor, and finds the record's history."""
        if not len(self):
            return pl.Series(dtype=pl.String)
        return self.table.key_texts(self.values)

    def dicts(self) -> list[dict[str, Any]]:
        typed = [
            values.to_python(column, self.table.columns[name].type) for name, column in self.values.items()
        ]
        return [dict(zip(self.values, row, strict=True)) for row in zip(*typed, strict=True)]


def page_of(
    table: DatasetTable,
    limit: int,
    *,
    after: str | None = None,
    before: str | None = None,
    through: str | None = None,
    key: str | None = None,
    where: tuple[str, Sequence[Any]] = ("TRUE", ()),
    skip: int = 0,
    fields: Sequence[str] | None = None,
) -> Page:
    """Records that follow, precede or have a key, and meet a condition on the row `t`."""
    if not table.name:
        return Page(table, {}, pl.Series(dtype=pl.Int64), pl.Series(dtype=pl.Int64))
    fields = list(table.columns if fields is None else dict.fromkeys([*fields, *table.key]))
    ordering = _ordering(table, [f"t.{sql.quote(column)}" for column in table.key_columns])
    conditions, parameters = [where[0]], list(where[1])
    for operator, bound in ((">", after), ("<", before), ("<=", through), ("=", key)):
        if bound is not None:
            given = table.rows_of(key_values(table, pl.Series([bound])))
            wanted = ", ".join(_ordering(table, [given[column] for column in table.key_columns]))
            conditions.append(f"({', '.join(ordering)}) {operator} (SELECT {wanted} FROM {given.source})")
            parameters += given.parameters
    direction = " DESC" if before is not None else ""
    found = sql.select(
        connection,
        {"_request": "t._request", "_position": "t._position"} | table.selection(fields),
        f"FROM {sql.table_name(table.name)} t WHERE {' AND '.join(conditions)}"
        f" ORDER BY {', '.join(term + direction for term in ordering)} LIMIT {limit:d} OFFSET {skip:d}",
        parameters,
    )
    found = found.reverse() if direction else found
    marks = (found[mark].cast(pl.Int64) for mark in ("_request", "_position"))
    return Page(table, table.unpack(found, fields), *marks)


def pages(table: DatasetTable, fields: Sequence[str] | None = None) -> Iterator[Page]:
    size, after = min(_CELLS_IN_A_PAGE // max(len(fields or table.columns), 1), 10_000), None
    while len(page := page_of(table, size, after=after, fields=fields)):
        yield page
        after = page.keys[-1]


def key_values(table: DatasetTable, keys: pl.Series) -> dict[str, pl.Series]:
    """The key fields' values, from keys as text."""
    refusal = Refused(f'That is not a key of the dataset "{table.dataset.key}".')
    try:
        parts: list[Any] = [keys] if len(table.key) == 1 else list(zip(*map(from_json, keys), strict=True))
        parts = parts or [keys] * len(table.key)
        texts = dict(zip(table.key, (pl.Series(part, dtype=pl.String) for part in parts), strict=True))
    except (ValueError, TypeError) as error:
        raise refusal from error
    typed = {
        field: values.parse(text, None, table.columns[field].type, Convention(decimal_mark=".")).values
        for field, text in texts.items()
    }
    if any(column.has_nulls() for column in typed.values()):
        raise refusal
    # SQLite compares a decimal as text, and holds a key's without trailing zeros.
    decimals = [field for field in typed if table.columns[field].type == FieldType.DECIMAL]
    return typed | {field: values.normalised(typed[field], FieldType.DECIMAL) for field in decimals}


def bare_records(table: DatasetTable, keys: pl.Series) -> Records:
    """Records that have only these keys. No item stands behind them, so their position is 0."""
    no, nowhere = keys.is_null(), pl.zeros(len(keys), pl.Int64, eager=True)
    return Records(keys, nowhere, no, key_values(table, keys), {}, fresh_digests(len(keys)), ~no)


def has_records(dataset: Dataset) -> bool:
    return count_records(dataset, at_most=1) > 0


def count_records(dataset: Dataset, at_most: int | None = None) -> int:
    if not dataset.table:
        return 0
    limit = "" if at_most is None else f" LIMIT {at_most:d}"
    rest = f"FROM (SELECT 1 FROM {sql.table_name(dataset.table)}{limit}) t"
    return int(sql.select(connection, {"count": "count(*)"}, rest).item())


@contextmanager
def snapshot() -> Iterator[None]:
    """Let several queries see the database as of one moment, without holding up any writer."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "postgresql":
        with transaction.atomic():
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    else:
        connection.cursor().execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            connection.cursor().execute("ROLLBACK")


def _ordering(table: DatasetTable, columns: Sequence[str]) -> list[str]:
    """SQLite holds a decimal as text, which would put 10 before 9."""
    terms = []
    for field, column in zip(table.key, columns, strict=True):
        as_text = connection.vendor == "sqlite" and table.columns[field].type == FieldType.DECIMAL
        terms += [f"CAST({column} AS REAL)", column] if as_text else [column]
    return terms
