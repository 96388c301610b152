"""Finding the bad items of a batch that can only be handled, or fail, as a whole."""

from collections.abc import Callable
from typing import TypeVar

from edl.data.batches import Batch
from edl.data.outcomes import Outcome
from edl.engine.failures import explain, hits_every_item

T = TypeVar("T")


def halving(batch: Batch, handle: Callable[[Batch], T], outcome: Outcome) -> list[T]:
    """Return what `handle` gave for the parts that it took. Items that share a position stay together."""
    try:
        return [handle(batch)]
    except BaseException as error:
        positions = batch.positions.unique(maintain_order=True)
        if hits_every_item(error) or positions.is_empty():
            raise
        if len(positions) == 1:
            outcome.reject(positions[0], explain(error), field=str(getattr(error, "field", "")))
            return []
    early = batch.positions.is_in(positions.head(len(positions) // 2).implode())
    return halving(batch.filter(early), handle, outcome) + halving(batch.filter(~early), handle, outcome)
