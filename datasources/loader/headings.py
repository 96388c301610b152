"""Keeping a heading or a closing line from becoming a record: a row with a single cell creates nothing."""

import polars as pl

from datasources.loader.loader import Loader
from edl.data.batches import Batch
from edl.data.outcomes import Fate, Outcome
from edl.data.single_cells import headings


def without_headings(loader: Loader, batch: Batch, cells: pl.DataFrame, outcome: Outcome) -> Batch:
    """Skip those of the rows with these single cells whose key has no record when their turn comes."""
    if cells.is_empty():
        return batch
    keys, single = loader.shape.keys(batch), batch.positions.is_in(cells["position"].implode())
    rows = pl.DataFrame({"key": keys, "single": single, "kept": ~batch.deletes})
    # An earlier row of this batch may have made or deleted the record.
    exists = rows.select(pl.when(~pl.col("single")).then("kept").forward_fill().over("key")).to_series()
    stored = loader.known_keys(batch.filter(single & keys.is_not_null()))
    unknown = single & ~exists.fill_null(keys.is_in(stored.implode()))
    skipped = batch.positions.is_in(headings(cells).implode()).zip_with(keys.is_null(), unknown)
    skipped &= ~batch.deletes
    outcome.mark(Fate.SKIPPED, batch.positions.filter(skipped))
    return batch.filter(~skipped)
