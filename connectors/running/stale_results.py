"""Keeping a retried item from changing a field that a newer item's result was computed from."""

from collections.abc import Mapping

import polars as pl

from connectors.running.loads import Load
from datasources.datasets.records import bare_records
from datasources.datasets.table import DatasetTable
from datasources.loader.comparing import differs
from edl.data.batches import Batch
from edl.data.names import folded
from edl.data.outcomes import Outcome
from edl.data.shapes import Shape


def reject_stale(
    load: Load, shape: Shape, batch: Batch, supplied: Mapping[str, pl.Series], outcome: Outcome
) -> None:
    """`supplied` has, for each field, the indexes of the items for which a newer item has supplied it.

    With `unit = price / q`, a newer price has made a unit from the stored q. An older q that is applied now
    would leave that unit wrong, and its own unit is from the older price.
    """
    if not isinstance(table := load.table, DatasetTable):
        return
    of_key = {folded(source) for field in table.key for source in load.place.rests_on(field)}
    fields = [
        field for field in {*batch.fields, *supplied} if field in table.columns and field not in table.key
    ]
    sources = {field: set(map(folded, load.place.rests_on(field))) - of_key for field in fields}
    nobody = batch.positions.is_null()
    newer = {field: nobody.clone().scatter(supplied[field], True) for field in fields if field in supplied}
    for result in sorted(field for field in newer if len(sources[field]) > 1):
        inputs = sorted(field for field in fields if sources[field] and sources[field] < sources[result])
        recomputed = nobody
        for field in inputs:
            recomputed = recomputed | (newer[result] & newer.get(field, nobody))
        for field in inputs:
            applied = (recomputed & batch.has(field) & ~newer.get(field, nobody)).fill_null(False)
            if applied.any():
                cause = (
                    f'A newer item has computed "{result}" from the stored value, so this one comes too late.'
                    " Send it again, and discard this item."
                )
                outcome.reject_items(_changing(table, shape, batch.filter(applied), field), cause, field)


def _changing(table: DatasetTable, shape: Shape, items: Batch, field: str) -> pl.Series:
    found, stored = table.fetch(bare_records(table, shape.keys(items)), [field], lock=False)
    changes = differs(
        shape.parse(items, field).gather(found), stored.values[field], table.columns[field].type
    )
    return items.positions.gather(found).filter(changes)
