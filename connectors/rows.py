"""Reading a dataset's rows by their keys, or by other columns, without locking them."""

from collections.abc import Collection, Iterable, Mapping

import polars as pl

from datasources.datasets.table import DatasetTable
from edl import sql, values
from edl.data.columns import Cells, repeated, spelling
from edl.data.shapes import key_text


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


def stored_cells(
    table: DatasetTable, parts: Mapping[str, pl.Series], names: Iterable[str], wanted: pl.Series
) -> tuple[pl.Series, dict[str, Cells]]:
    """For items with these typed key fields: which wanted ones have a record, and its cells of each field.

    A field that the dataset lacks is left out.
    """
    if not table.name or not wanted.any():
        return repeated(False, len(wanted), pl.Boolean), {}
    types = {field: column.type for field, column in table.columns.items()}
    decimals = [key for key in parts if types[key] == values.FieldType.DECIMAL]
    parts = table.stored_keys(
        {**parts, **{key: values.normalised(parts[key], types[key]) for key in decimals}}
    )
    keys = key_text([(part, types[key]) for key, part in parts.items()]).set(~wanted, None)
    distinct = (keys.is_first_distinct() & keys.is_not_null()).arg_true()
    sought = {key: part.gather(distinct) for key, part in parts.items()}
    fields = {name: field for name in names if (field := spelling(types, name))}
    marks, typed = rows_by_key(table, sought, set(fields.values()))
    known = keys.gather(distinct).gather(marks["index"])
    rows = keys.replace_strict(
        known, pl.int_range(len(known), eager=True), default=None, return_dtype=pl.UInt32
    )
    found = rows.is_not_null()
    null = Cells.constant(None, len(rows))
    cells = {name: Cells.of_typed(typed[field], types[field]) for name, field in fields.items()}
    return found, {name: column.gather(rows).where(found, null) for name, column in cells.items()}
