"""Finding out which items a dataset's rows already hold, by the digest that each row keeps.

Every answer is a Boolean Series: true where the key's row has the item's digest, false where it has
another, and null where there seems to be no row.
"""

import threading
from collections.abc import Hashable, Iterator, Mapping

import polars as pl

from datasources.loader.tables import Table
from edl import sql

_SAMPLE = 32
#: A scan takes 16 bytes of memory for each row, and about a tenth of the time of looking one up.
_MOST_ROWS, _ROWS_PER_ITEM, _FEWEST_ITEMS = 12_000_000, 4, 20_000
_ROWS_PER_PAGE, _PAGE_BYTES, _ROWS_PER_STEP = 25, 8192, 100_000

_lock = threading.Lock()
_scanned: dict[Hashable, pl.DataFrame | None] = {}


def look_up(table: Table, keys: Mapping[str, pl.Series], digests: pl.Series) -> pl.Series:
    """Ask the key's index."""
    unknown = pl.Series([None], dtype=pl.Boolean).new_from_index(0, len(digests))
    if len(digests) > 8 * _SAMPLE:
        # If a sample is all new, so is most likely the rest. The insert has the last word.
        step = len(digests) // _SAMPLE
        sample = {field: part.gather_every(step) for field, part in keys.items()}
        if look_up(table, sample, digests.gather_every(step)).is_null().all():
            return unknown
    order = next(iter(keys.values())).arg_sort()
    given = table.rows_of({field: part[order] for field, part in keys.items()}, _digest=digests[order])
    verdict = (
        f"coalesce((SELECT CASE WHEN t._digest = {given['_digest']} THEN '=' ELSE '~' END"
        f" FROM {sql.table_name(table.name)} t WHERE {given.match(table.key_columns)}), '-')"
    )
    # The limit keeps the planner from computing the verdict twice.
    differing = sql.select(
        table.connection,
        {"index": "v.number", "verdict": "v.verdict"},
        f"FROM (SELECT {given.number} AS number, {verdict} AS verdict FROM {given.source}"
        f" LIMIT {len(digests)} OFFSET 0) v WHERE v.verdict <> '='",
        given.parameters,
    )
    verdicts = pl.select(pl.when(differing["verdict"] == "~").then(False)).to_series()
    return unknown.fill_null(True).scatter(order[differing["index"].cast(pl.Int64)], verdicts)


def scan(table: Table, turn: Hashable, items: int) -> pl.DataFrame | None:
    """All the table's digests, read once in each process for a Request's turn, if that is the quicker way.

    It shows the table as it was at some moment of the turn. That serves any item whose key stands only
    once in the Request: what others change meanwhile counts as having come after the item.
    """
    if items < _FEWEST_ITEMS:
        return None
    with _lock:
        if turn not in _scanned:
            _scanned.clear()
            rows = _rows_about(table)
            worthwhile = rows <= min(_MOST_ROWS, items * _ROWS_PER_ITEM)
            _scanned[turn] = pl.concat(_steps(table, rows)).sort("key") if worthwhile else None
        return _scanned[turn]


def look_up_in(scanned: pl.DataFrame, keys: Mapping[str, pl.Series], digests: pl.Series) -> pl.Series:
    if scanned.is_empty():
        return digests.clear(len(digests)).cast(pl.Boolean)
    hashes = _hashed(keys)
    found = scanned[scanned["key"].search_sorted(hashes).clip(upper_bound=scanned.height - 1)]
    return pl.select(pl.when(found["key"] == hashes).then(found["digest"].eq_missing(digests))).to_series()


def _hashed(keys: Mapping[str, pl.Series]) -> pl.Series:
    return pl.DataFrame({str(number): part for number, part in enumerate(keys.values())}).hash_rows()


def _rows_about(table: Table) -> int:
    if table.connection.vendor == "sqlite":
        size = sql.select(table.connection, {"n": "coalesce(max(rowid), 0)"}, f"FROM {sql.quote(table.name)}")
    else:
        pages = f"pg_relation_size(%s::regclass) / {_PAGE_BYTES}"
        size = sql.select(table.connection, {"n": f"{pages} * {_ROWS_PER_PAGE}"}, "", [table.name])
    return int(size.item())


def _steps(table: Table, rows: int) -> Iterator[pl.DataFrame]:
    """Each step's columns come as JSON arrays, so that no row becomes a Python object."""
    sqlite = table.connection.vendor == "sqlite"
    columns = table.selection(table.key) | {"digest": "t._digest"}
    collect = (
        "json_group_array(CAST({} AS text))"
        if sqlite
        else "coalesce(array_to_json(array_agg({}::text)), '[]')"
    )
    arrays = {name: collect.format(column) for name, column in columns.items()}
    for start in range(0, rows + 1, _ROWS_PER_STEP):
        ends = (start, start + _ROWS_PER_STEP)
        bounds = ends if sqlite else [f"({row // _ROWS_PER_PAGE},0)" for row in ends]
        where = "rowid >= %s AND rowid < %s" if sqlite else "ctid >= %s::tid AND ctid < %s::tid"
        found = sql.select(table.connection, arrays, f"FROM {sql.quote(table.name)} t WHERE {where}", bounds)
        found = pl.DataFrame(
            [column.str.json_decode(pl.List(pl.String))[0].alias(column.name) for column in found]
        )
        yield pl.DataFrame(
            {"key": _hashed(table.unpack(found, table.key)), "digest": found["digest"].cast(pl.Int64)}
        )
