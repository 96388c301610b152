"""Keys are trimmed. A row that was stored under a padded key keeps it, and items must still find that row."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import polars as pl

from edl import sql
from edl.data.targets import PADDING, unpadded
from edl.values import FieldType

if TYPE_CHECKING:
    from datasources.loader.tables import Table


def stored_spellings(table: "Table", given: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
    """Of the rows whose keys differ only in padding, the very one wins, and then the one without padding.

    Unless the table is known to have padded keys, only those that are given with padding are looked up.
    """
    keys = {field: unpadded(part) for field, part in given.items()}
    texts = [field for field in table.key if _holds_any_text(table, field)]
    if not texts:
        return keys
    padded = pl.select(pl.any_horizontal([given[field] != keys[field] for field in texts])).to_series()
    rows = (padded.is_not_null() if table.has_padded_keys else padded).arg_true()
    if rows.is_empty():
        return keys
    sought = keys if table.has_padded_keys else given
    found = _spellings(table, {field: part.gather(rows) for field, part in sought.items()}, texts)
    indexes = rows.gather(found["index"].cast(pl.Int64))

    def equals(parts: Mapping[str, pl.Series]) -> pl.Expr:
        return pl.all_horizontal([found[f":{field}"] == parts[field].gather(indexes) for field in texts])

    ranked = found.with_columns(index=indexes, other=~equals(given), padded=~equals(keys))
    best = ranked.sort("index", "other", "padded", f":{texts[0]}").unique("index", keep="first").sort("index")
    return keys | {field: keys[field].clone().scatter(best["index"], best[f":{field}"]) for field in texts}


def _holds_any_text(table: "Table", field: str) -> bool:
    """A column of UUIDs or of a fixed width is text to Loadbay, but keeps no padding."""
    column = table.columns[field]
    kind = column.sql_type.lower() or "text"  # SQLite's columns need no cast, and hold anything.
    return column.type == FieldType.TEXT and ("text" in kind or "var" in kind)


def _spellings(table: "Table", sought: Mapping[str, pl.Series], texts: list[str]) -> pl.DataFrame:
    given, terms = table.rows_of(sought), []
    for field, column in zip(table.key, table.key_columns, strict=True):
        stored = f"t.{sql.quote(column)}"
        if table.has_padded_keys and field in texts:
            stored = f"trim({stored}, '{PADDING}')"  # Such a table has an index on this expression.
        terms.append(f"{stored} = {given[column]}")
    columns = {f":{field}": f"t.{sql.quote(table.columns[field].name)}" for field in texts}
    rest = f"FROM {given.source} CROSS JOIN {sql.table_name(table.name)} t WHERE {' AND '.join(terms)}"
    return sql.select(table.connection, {"index": given.number} | columns, rest, given.parameters)
