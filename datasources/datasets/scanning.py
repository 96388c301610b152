"""Reading a few columns of a whole table, in the order in which it is stored. That is the fastest way."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from datasources.loader.tables import Table
from edl import sql

_ROWS_PER_PAGE, _PAGE_BYTES, _ROWS_PER_STEP = 25, 8192, 25_000


def rows_about(table: Table) -> int:
    if table.connection.vendor == "sqlite":
        size = sql.select(table.connection, {"n": "coalesce(max(rowid), 0)"}, f"FROM {sql.quote(table.name)}")
    else:
        pages = f"pg_relation_size(%s::regclass) / {_PAGE_BYTES}"
        size = sql.select(table.connection, {"n": f"{pages} * {_ROWS_PER_PAGE}"}, "", [table.name])
    return int(size.item())


def steps(
    table: Table, columns: Mapping[str, str], where: str = "TRUE", parameters: Sequence[object] = ()
) -> Iterator[pl.DataFrame]:
    """The key and these expressions over the row `t`, as text. A row that is being changed may be missed."""
    sqlite = table.connection.vendor == "sqlite"
    # Each column comes as one JSON array, so that no row becomes a Python object.
    collect = "json_group_array(CAST({} AS text))" if sqlite else "array_to_json(array_agg(({})::text))"
    arrays = {
        name: collect.format(value) for name, value in (table.selection(table.key) | dict(columns)).items()
    }
    within = "rowid >= %s AND rowid < %s" if sqlite else "ctid >= %s::tid AND ctid < %s::tid"
    for start in range(0, rows_about(table) + 1, _ROWS_PER_STEP):
        ends = (start, start + _ROWS_PER_STEP)
        bounds = ends if sqlite else [f"({row // _ROWS_PER_PAGE},0)" for row in ends]
        rest = f"FROM {sql.quote(table.name)} t WHERE {within} AND {where}"
        found = sql.select(table.connection, arrays, rest, [*bounds, *parameters]).fill_null("[]")
        yield pl.DataFrame({column.name: column.str.json_decode(pl.List(pl.String))[0] for column in found})
