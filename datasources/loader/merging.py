"""Records of one window that share a key, reduced to what applying them one by one would leave."""

from dataclasses import replace

import polars as pl

from datasources.loader.records import Records
from edl.data.outcomes import Fate, Outcome


def merge(records: Records, outcome: Outcome) -> Records:
    """Keep for each key its last delete, and after that one record with the latest value of each field."""
    frame = pl.DataFrame({"key": records.keys, "delete": records.deletes}).with_row_index()
    index = pl.col("index")
    last_delete = pl.when("delete").then(index).max().over("key")
    frame = frame.with_columns(counts=~pl.col("delete") & (index > last_delete).fill_null(True))
    keep = frame.select((index == last_delete).fill_null(False) | (index == index.max().over("key")))
    kept = keep.to_series()
    outcome.mark(Fate.MERGED, records.positions.filter(~kept))
    values, has = dict(records.values), {}
    for field, present in records.has.items():
        latest = pl.when(pl.col("counts") & pl.col("present")).then(index).max().over("key")
        source = frame.with_columns(present=present).select(latest).to_series()
        has[field] = source.is_not_null()
        values[field] = values[field].gather(source)
    return replace(records, values=values, has=has).filter(kept)


def keep_first(records: Records, outcome: Outcome) -> Records:
    """For a load that only creates: whatever follows a key's first record finds it there."""
    first = records.keys.is_first_distinct()
    outcome.mark(Fate.SKIPPED, records.positions.filter(~first))
    return records.filter(first)
