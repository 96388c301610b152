"""Reading a dataset's rows by their keys, or by other columns, without locking them."""

from collections.abc import Collection, Mapping

import polars as pl

from datasources.datasets.table import DatasetTable
from edl import sql


def rows_by_key(
    table: DatasetTable, sought: Mapping[str, pl.Series], fields: Collection[str], condition: str = "TRUE"
) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
    """The rows that have the sought values: each one's `index` among those and its stamp, and its fields."""
    keys = table.pack(sought)
    given = sql.Rows(table.connection, keys, table.sql_types)
    marks = {"index": given.number, "request": "t._request", "position": "t._position"}
    found = sql.select(
        table.connection,
        marks | table.selection(fields),
        f"FROM {given.source} CROSS JOIN {sql.table_name(table.name)} t"
        f" WHERE {given.match(keys.columns)} AND {condition}",
        given.parameters,
    )
    return found.select(*marks).cast(pl.Int64), table.unpack(found, fields)
