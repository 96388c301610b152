"""For a run that came back: what newer items have supplied to a table whose key the input does not have.

The engine cannot tell, since it is the pipes that make such a key. So the newer Requests' Lines are asked.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

import polars as pl

from connectors.running.foresight import flows_ahead
from connectors.running.loads import Load
from edl.engine.superseding import overtaken_items

if TYPE_CHECKING:
    from connectors.running.processor import ConnectorProcessor

_ITEM = ["key", "position"]


@dataclass
class _Answer:
    #: The items that were asked about, and by fields those that newer ones have overtaken. Keys are hashed.
    asked: pl.DataFrame | None = None
    overtaken: dict[tuple[str, ...], pl.DataFrame] = field(default_factory=dict)


def supplied_since(
    processor: "ConnectorProcessor", load: Load, keys: pl.Series, positions: pl.Series
) -> dict[str, list[pl.Series]]:
    """For each field, the indexes of the items for whose record a newer item has supplied it."""
    mine = pl.DataFrame({"key": keys, "position": positions})
    carries = bool(processor.line and processor.line.carries)
    answer = _answer_in(processor.request.this_turn, carries, load.target)
    if answer.asked is None:
        everything = pl.concat([mine, *_items_ahead(processor, load)])
        answer.overtaken = overtaken_items(processor, everything, load.target)
        answer.asked = _hashed(everything)
    overtaken, numbered = answer.overtaken, _hashed(mine).with_row_index()
    if numbered.join(answer.asked, on=_ITEM, how="anti").height:
        # A key that is looked up can have changed since.
        overtaken = overtaken_items(processor, mine, load.target)
    supplied = defaultdict(list)
    for fields, items in overtaken.items():
        indexes = numbered.join(items, on=_ITEM, how="semi")["index"].cast(pl.Int64)
        for name in fields if len(indexes) else ():
            supplied[name].append(indexes)
    return supplied


@lru_cache(maxsize=4)
def _answer_in(turn: Hashable, carries: bool, target: str) -> _Answer:
    """It holds for a turn. Retried items run after the turn's batches, which may overtake them too."""
    return _Answer()


def _items_ahead(processor: "ConnectorProcessor", load: Load) -> Iterator[pl.DataFrame]:
    for flow in flows_ahead(processor.request, processor.plan, processor.shape):
        shape, batch = load.view(flow, flow.reaching(load.place))
        yield pl.DataFrame({"key": shape.keys(batch), "position": batch.positions}).drop_nulls()


def _hashed(items: pl.DataFrame) -> pl.DataFrame:
    return items.with_columns(pl.col("key").hash())
