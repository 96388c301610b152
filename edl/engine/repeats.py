"""Duplicate keys in a dry run, whose Lines write nothing and so cannot see what earlier ones would do."""

import polars as pl

from edl.data.batches import Batch
from edl.data.shapes import Shape
from edl.engine.leases import Lease
from edl.models import Line

#: Their items are all in memory at once.
_MOST_DUPLICATES = 100_000


def bring_together(lease: Lease, shape: Shape, lines: list[Line], repeated: pl.Series) -> list[Line]:
    """Move the items that have these hashed keys to a new, last Line. Return all the Lines."""
    if not 0 < shape.findings.duplicates <= _MOST_DUPLICATES:
        return lines
    moved = []
    for line in lines:
        batch = line.batch()
        assert batch is not None
        repeats = shape.keys(shape.view(batch)).hash().is_in(repeated.implode())
        if repeats.any():
            moved.append(batch.filter(repeats))
            _store(lease, line, batch.filter(~repeats))
    last = Line(request_id=lease.pk, position=moved[0].positions[0])
    _store(lease, last, Batch.concat(moved))
    return [line for line in (*lines, last) if line.size]


def _store(lease: Lease, line: Line, batch: Batch) -> None:
    line.size = len(batch)
    with lease.transaction(durable=False):
        if line.size:
            line.store(batch.to_bytes())
        else:
            line.delete()
        lease.update()
