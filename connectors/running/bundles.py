"""For Group: the rows that share a key are stored as one item, wherever they stand in the input.

So no Line, window or retry ever parts them. The item has the key's fields, its rows, and the first one's
position. The pipes get the rows back, all with that position.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby

import polars as pl

from edl.data.batches import Batch
from edl.data.cells import Kind, from_json
from edl.data.columns import cells_of, json_items, json_objects, kinds_marked, kinds_restored, spelling
from edl.data.limits import BATCH_BYTES, ITEM_MB, MB
from edl.data.targets import unpadded

ROWS = "(grouped rows)"


def bundled(batches: Iterable[Batch], by: Sequence[str], size: int) -> Iterator[Batch]:
    """A temporary database sorts the rows on disk, so the input need not fit in memory."""
    with closing(sqlite3.connect("", check_same_thread=False)) as spool:
        spool.execute("CREATE TABLE row (key, position, head, body, deleted, problem)")
        for batch in batches:
            spool.executemany("INSERT INTO row VALUES (?, ?, ?, ?, ?, ?)", _rows(batch, by).iter_rows())
        ordered = spool.execute(
            "SELECT min(position) OVER (PARTITION BY key) AS first, position, head, body, deleted, problem"
            " FROM row ORDER BY first, position"
        )
        groups, count, weight = [], 0, 0
        for first, found in groupby(ordered, lambda row: row[0]):
            rows, length = [], 0
            for row in found:
                rows.append(row)
                length += len(row[3])
                ITEM_MB.check(length / MB, f"The group that starts at {first}")
            groups.append(rows)
            count, weight = count + len(rows), weight + length
            if count >= size or weight >= BATCH_BYTES:
                yield _batch(groups)
                groups, count, weight = [], 0, 0
        if groups:
            yield _batch(groups)


def unbundled(batch: Batch) -> Batch:
    if ROWS not in batch:
        return batch
    lists = [from_json(text or "[]") for text in batch.text(ROWS)]
    parents = pl.Series([index for index, rows in enumerate(lists) for _ in rows], dtype=pl.UInt32)
    rows = Batch.of_items(
        [row for rows in lists for row in rows],
        batch.positions.gather(parents).to_list(),
        deletes=batch.deletes.gather(parents).to_list(),
    )
    return kinds_restored(rows)


def _rows(batch: Batch, by: Sequence[str]) -> pl.DataFrame:
    keys = {spelling(batch.fields, name) or name: cells_of(batch, name) for name in by}
    texts = pl.DataFrame({str(number): unpadded(cells.text) for number, cells in enumerate(keys.values())})
    # A row without a key stays alone, and is rejected alone.
    keyless = pl.any_horizontal(pl.all().str.strip_chars().fill_null("") == "")
    key = (
        pl.when(keyless)
        .then(batch.positions.cast(pl.String))
        .otherwise(pl.struct(pl.all()).struct.json_encode())
    )
    columns = [
        texts.select(key).to_series(),
        batch.positions,
        json_objects(keys, len(batch)),
        json_items(kinds_marked(batch)),
    ]
    return pl.DataFrame({str(n): part for n, part in enumerate([*columns, batch.deletes, batch.problems])})


def _batch(groups: list[list[tuple]]) -> Batch:
    heads = Batch.of_items([from_json(rows[0][2]) for rows in groups])
    lists = pl.Series([f"[{','.join(row[3] for row in rows)}]" for rows in groups], dtype=pl.String)
    return Batch.of_columns(
        {field: heads.text(field) for field in heads.fields} | {ROWS: lists},
        [rows[0][0] for rows in groups],
        kinds={**{field: heads.kinds(field) for field in heads.fields}, ROWS: Kind.JSON},
        deletes=[bool(rows[0][4]) for rows in groups],
        problems=pl.Series(list(map(_problem, groups)), dtype=pl.String),
    )


def _problem(rows: list[tuple]) -> str | None:
    if len({row[4] for row in rows}) > 1:
        return "Some rows of its group are deletions, and some are not."
    for first, position, *_, problem in rows:
        if problem:
            return problem if position == first else f"At {position}, in the same group: {problem}"
    return None
