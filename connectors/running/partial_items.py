"""Completing an item that has some of the fields that a pipe uses together, from its stored record."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, cast

import polars as pl

from connectors.pipes.base import Completed, Sending
from connectors.pipes.loading import LoadDataset, Loading
from connectors.pipes.paths import roots
from connectors.rows import stored_cells
from connectors.running.plans import Place
from datasources.datasets.table import DatasetTable
from edl.data.batches import Batch
from edl.data.columns import Cells, cells_of, changed, repeated, spelling
from edl.data.shapes import key_text
from edl.data.targets import unpadded
from edl.values import FieldType

if TYPE_CHECKING:
    from connectors.running.flows import Flow


class Completion:
    def __init__(self, flow: "Flow", place: Place) -> None:
        self.flow, self.place, self.organization = flow, place, flow.plan.organization

    def completed(self, batch: Batch, names: Collection[str]) -> Completed:
        nobody = repeated(False, len(batch), pl.Boolean)
        cells = {name: cells_of(batch, name) for name in names} if len(names) > 1 else {}
        lacked = [name for name in cells if not cells[name].present.all()]
        partial = nobody
        for name in cells if lacked else ():
            if cells[name].present.any() and self._can_change(name):
                partial = partial | (cells[name].present & ~batch.deletes)
        if not (lacked := [name for name in lacked if (partial & ~cells[name].present).any()]):
            return Completed(batch, nobody, nobody)
        filled, guessed, null = {}, nobody, Cells.constant(None, len(batch))
        stored, is_new = self._stored(batch, {name: cells[name] for name in lacked}, partial)
        for name in lacked:
            own = cells[name]
            # An object comes whole, so a member that it lacks has no value.
            for root in (root for root in roots(name) if spelling(batch.fields, root)):
                own = null.where(partial & ~own.present & cells_of(batch, root).present, own)
            if name in stored:
                wanted = partial & ~own.present
                own, guessed = stored[name].where(wanted, own), guessed | (wanted & is_new)
            filled[name] = own
        return Completed(changed(batch, filled), partial, guessed)

    def _can_change(self, name: str) -> bool:
        """False for a record's key, for a constant, and for what follows from those alone."""
        fields, of_key = self.flow.shape.spellings, self._key_sources
        return any(
            not spelling(of_key, source)
            and (self.place.follows_python or any(spelling(fields, f) for f in (source, *roots(source))))
            for source in self.place.rests_on(name)
        )

    @cached_property
    def _destinations(self) -> list[Place]:
        return [place for place in self.flow.plan.of((Loading, Sending)) if self.place in place.upstream()]

    @cached_property
    def _key_sources(self) -> set[str]:
        sources: set[str] = set()
        for place in self._destinations or self.flow.plan.of((Loading, Sending)):
            pipe = place.pipe
            for field in pipe.table(self.organization).key if isinstance(pipe, Loading) else pipe.key:
                sources |= place.rests_on(field)
        return sources

    def _stored(
        self, batch: Batch, lacked: dict[str, Cells], partial: pl.Series
    ) -> tuple[dict[str, Cells], pl.Series]:
        """The stored values of those fields that the one dataset takes as they are, and who has no record."""
        loads = [place for place in self._destinations if isinstance(place.pipe, Loading)]
        if len(loads) != 1 or not isinstance((load := loads[0]).pipe, LoadDataset):
            return {}, partial
        table = cast(DatasetTable, load.pipe.table(self.organization))
        columns = {}
        for column in (*lacked, *table.columns):
            trace = load.trace(column, after=self.place.before)
            if trace.unchanged and (name := spelling(lacked, trace.names[0])):
                columns[name] = column
        if not columns or (arriving := self.flow.mapped(batch, load, after=self.place.before)) is None:
            return {}, partial
        reader = self.flow.step(load)
        types = {
            key: table.columns[key].type if key in table.columns else FieldType.TEXT for key in table.key
        }
        parts = {key: reader.parse(arriving, key, type) for key, type in types.items()}
        keys = key_text([(unpadded(part), types[key]) for key, part in parts.items()])
        found, values = stored_cells(table, parts, columns.values(), wanted=partial)
        stored = {}
        for name, column in columns.items():
            # What an earlier item of this window gives the record is not stored yet, and may be rejected.
            changes = pl.DataFrame({"key": keys, "changes": lacked[name].present | batch.deletes})
            unsettled = changes.select(pl.col("changes").cum_sum().over("key") > 0).to_series()
            value = values.get(column, Cells.constant(None, len(batch)))
            stored[name] = value.only(keys.is_not_null() & ~unsettled)
        return stored, ~found
