"""What a connector brings to a dataset, as guards and full feeds see it: after the pipes."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, cast

import polars as pl

from connectors.running.field_sources import derivation
from connectors.running.flows import Flow
from connectors.running.loads import Load
from connectors.running.plans import Place
from datasources.datasets.table import DatasetTable
from datasources.safety.feeds import Feed
from edl.data.batches import Batch
from edl.data.columns import cells_of, rebuilt, spelling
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
        flow = self._flow(batch)
        outcome.add(flow.outcome)
        return self.load.view(flow, flow.inputs[self.load.place])

    def meant(self, batch: Batch, fields: Sequence[str]) -> tuple[Shape, Batch] | None:
        flow, place = self._flow(batch), self.load.place
        parts = [flow.inputs[place]]
        stopped = batch.positions.filter(~flow.outcome.accepts(batch.positions))
        stopped = stopped.filter(~stopped.is_in(parts[0].positions.implode()))
        # Each rejected item goes on from the last pipe that it reached, through only what these fields need.
        for start in (*place.upstream(), None):
            if stopped.is_empty():
                break
            given = flow.inputs[start] if start else flow.batch
            if len(items := given.filter(given.positions.is_in(stopped.implode()))):
                way = derivation(place, fields, self.load.organization, start)
                if way is None or (made := way.of(flow, items, typed=start is not None)) is None:
                    return None
                parts.append(rebuilt(made, {field: cells_of(made, field) for field in fields}))
                stopped = stopped.filter(~stopped.is_in(items.positions.implode()))
        if len(parts) > 1:
            parts[0] = rebuilt(parts[0], {field: cells_of(parts[0], field) for field in fields})
        return self.load.view(flow, Batch.concat(parts))

    @cached_property
    def key_sources(self) -> Sequence[str] | None:
        return self._sources(self.table.key)

    @property
    def identifying_fields(self) -> Sequence[str] | None:
        """An item that is exploded into all the children of a parent is about that parent."""
        children = self.processor.children.get(self.load)
        if children is None or children.explode is None:
            return self.key_sources
        traces = [self.load.place.trace(field, after=children.explode) for field in children.fields]
        if not all(trace.unchanged for trace in traces):
            return None
        return self._sources([trace.names[0] for trace in traces], children.explode)

    def replaced_parents(self) -> tuple[Sequence[str], pl.Series] | None:
        children = self.processor.children.get(self.load)
        return (children.fields, children.own_parents) if children else None

    def _sources(self, fields: Sequence[str], place: Place | None = None) -> list[str] | None:
        way = derivation(place or self.load.place, fields, self.load.organization)
        spellings = self.processor.shape.spellings
        return sorted(spelling(spellings, name) or name for name in way.sources) if way else None

    def _flow(self, batch: Batch) -> Flow:
        shape = self.processor.shape
        return Flow(self.processor.plan, shape, shape.view(batch))
