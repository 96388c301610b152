"""Finding out which items a dataset's rows already hold, by the digest that each row keeps.

Every answer is a Boolean Series: true where the key's row has the item's digest, false where it has
another, and null where there seems to be no row.
"""

import threading
from collections.abc import Hashable, Iterator, Mapping
from contextlib import closing, suppress

import polars as pl
from django.db import Error

from datasources.datasets.scanning import rows_about, steps
from datasources.loader.tables import Table
from edl import sql
from edl.data.hashes import places_in

_SAMPLE, _BYTES_PER_ITEM = 32, 500
#: A scan takes 16 bytes of memory for each row, and about a tenth of the time of looking one up.
_MOST_ROWS, _ROWS_PER_ITEM, _FEWEST_ITEMS = 12_000_000, 4, 20_000

_lock = threading.Lock()
_scanned: dict[Hashable, pl.DataFrame] = {}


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
    turn = (turn, table.name)
    with _lock:
        if turn not in _scanned and rows_about(table) <= min(_MOST_ROWS, items * _ROWS_PER_ITEM):
            _scanned.clear()
            _scanned[turn] = pl.concat(_digests(table)).sort("key")
        return _scanned.get(turn)


def scan_early(table: Table, turn: Hashable, input_bytes: int) -> None:
    """Scan in the background while the input is read. A failure only leaves the scan for later."""

    def work() -> None:
        with suppress(Error), closing(table.connection):
            if table.connection.vendor == "sqlite":  # This connection reads each page once.
                table.connection.cursor().execute("PRAGMA cache_size = -1024")
            scan(table, turn, input_bytes // _BYTES_PER_ITEM)

    if input_bytes >= _FEWEST_ITEMS * _BYTES_PER_ITEM:
        threading.Thread(target=work, name="scan", daemon=True).start()


def look_up_in(scanned: pl.DataFrame, keys: Mapping[str, pl.Series], digests: pl.Series) -> pl.Series:
    places = places_in(scanned["key"], _hashed(keys))
    return scanned["digest"].gather(places).eq_missing(digests).set(places.is_null(), None)


def _hashed(keys: Mapping[str, pl.Series]) -> pl.Series:
    return pl.DataFrame({str(number): part for number, part in enumerate(keys.values())}).hash_rows()


def _digests(table: Table) -> Iterator[pl.DataFrame]:
    for rows in steps(table, {"digest": "t._digest"}):
        yield pl.DataFrame(
            {"key": _hashed(table.unpack(rows, table.key)), "digest": rows["digest"].cast(pl.Int64)}
        )
