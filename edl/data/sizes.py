"""Cuts and joins batches to the size that a reading asks for."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from edl.data.batches import Batch
from edl.data.limits import BATCH_BYTES, batch_size

# Joining batches with different fields pads each with the other's, which is not worth it past this.
_MOST_UNSHARED_FIELDS = 200


def resized(batches: Iterable[Batch], size: int) -> Iterator[Batch]:
    """Yield the same items in batches of `size`, or in smaller ones where items are wide or long."""
    held: list[Batch] = []
    fields: set[str] = set()
    count, weight = 0, 0.0
    for batch in batches:
        item_weight = batch.data.estimated_size() / max(len(batch), 1)
        while len(batch):
            room = batch_size(size, len(fields.union(batch.fields))) - count
            if held and len(fields.symmetric_difference(batch.fields)) > _MOST_UNSHARED_FIELDS:
                room = 0
            if room > 0:
                held.append(batch.slice(0, room))
                fields.update(batch.fields)
                count, weight = count + len(held[-1]), weight + len(held[-1]) * item_weight
                batch = batch.slice(len(held[-1]), len(batch))
            if len(batch) or count == size or weight >= BATCH_BYTES:
                yield _joined(held)
                held, fields, count, weight = [], set(), 0, 0.0
    if held:
        yield _joined(held)


def _joined(batches: list[Batch]) -> Batch:
    batch = Batch.concat(batches)
    return replace(batch, data=batch.data.rechunk())
