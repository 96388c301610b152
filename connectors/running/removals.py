"""The records that a load removes at a run's end go on as deletions, to the results kept after it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

import polars as pl
from django.db.models import Max

from connectors.models import KeptBatch
from connectors.pipes.base import Sending
from connectors.running.flows import Flow
from connectors.running.loads import Load
from connectors.running.plans import Plan
from datasources.datasets.records import key_values
from datasources.datasets.table import DatasetTable
from datasources.models import Change
from edl.data.batches import Batch
from edl.data.columns import Cells, rebuilt
from edl.data.names import quoted
from edl.data.shapes import Shape
from edl.models import Request

#: Put before a result's name, for the batches that hold its removals.
REMOVED = ":removed:"
#: Removals stand after every item.
_FIRST_POSITION = 2**61
_AT_ONCE = 20_000


@contextmanager
def keeping_removals(request: Request, plan: Plan, shape: Shape, loads: Sequence[Load]) -> Iterator[None]:
    """Keep what these loads delete within the block, as their datasets' history tells."""
    followed = [load for load in loads if any(load.place in place.upstream() for _, place in plan.kept())]
    if request.dry_run or not followed:
        yield
        return
    deleted = Change.objects.filter(request=request, deleted=True)
    last = deleted.aggregate(pk=Max("pk", default=0))["pk"]
    yield
    for load in followed:
        table = cast(DatasetTable, load.table)
        changes = deleted.filter(dataset=table.dataset, pk__gt=last).order_by("pk")
        keys = pl.Series(list(changes.values_list("key", flat=True)), dtype=pl.String)
        for start in range(0, len(keys), _AT_ONCE):
            deletions = _deletions(table, keys.slice(start, _AT_ONCE), _FIRST_POSITION + start)
            for name, batch in Flow(plan, shape, deletions, after=load.place).results().items():
                KeptBatch.keep(request, REMOVED + name, batch)


def unsent_removals(plan: Plan, loads: Sequence[Load]) -> str:
    """Says which other systems get the items of these loads, and so still have what was removed."""
    labels = [
        place.label
        for place in plan.of(Sending)
        if any(load.place in place.upstream() or place in load.place.upstream() for load in loads)
    ]
    if not labels:
        return ""
    return (
        f"The removals do not go through {quoted(labels)}, so the receiver may still have those records."
        " Use a stream or an output to keep it equal to the dataset."
    )


def _deletions(table: DatasetTable, keys: pl.Series, first: int) -> Batch:
    items = Batch.of_columns({}, range(first, first + len(keys)), deletes=keys.is_not_null())
    typed = key_values(table, keys)
    return rebuilt(items, {field: Cells.of_typed(typed[field], table.columns[field].type) for field in typed})
