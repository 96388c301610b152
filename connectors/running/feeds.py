"""What a connector brings to a dataset, as guards and full feeds see it: after the pipes."""

from typing import TYPE_CHECKING, cast

import polars as pl

from connectors.running.flows import Flow
from connectors.running.loads import Load
from datasources.datasets.table import DatasetTable
from datasources.safety.feeds import Feed
from edl.data.batches import Batch
from edl.data.outcomes import Outcome
from edl.data.shapes import Shape

if TYPE_CHECKING:
    from connectors.running.processor import ConnectorProcessor


class PipedFeed(Feed):
    processor: "ConnectorProcessor"

    def __init__(self, processor: "ConnectorProcessor", load: Load) -> None:
        super().__init__(processor, cast(DatasetTable, load.table), load.place.pipe.options)
        self.load = load

    def arriving(self, batch: Batch, outcome: Outcome) -> tuple[Shape, Batch]:
        shape = self.processor.shape
        flow = Flow(self.processor.plan, shape, shape.view(batch))
        outcome.add(flow.outcome)
        return self.load.view(flow, flow.inputs[self.load.place])

    def keys_in(self, batch: Batch) -> pl.Series | None:
        shape, arrived = self.arriving(batch, outcome := Outcome())
        reached = batch.positions.is_in(arrived.positions.implode())
        stopped = batch.filter(~outcome.accepts(batch.positions) & ~reached)
        keys = [shape.keys(arrived)]
        if len(stopped):
            if self.load.place is not self.processor.keyed:
                return None
            keys.append(self.processor.shape.keys(self.processor.shape.view(stopped)))
        return pl.concat(keys).drop_nulls()
