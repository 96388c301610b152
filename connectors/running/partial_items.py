"""Taking the fields that a pipe needs, and that an item lacks, from the item's stored record."""

from collections.abc import Collection
from dataclasses import dataclass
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


@dataclass(frozen=True)
class _Stored:
    #: The fields that the dataset takes as they are: null without a record, and absent where not known.
    cells: dict[str, Cells]
    #: The items that have a record, and those whose record an earlier item of the window changes.
    found: pl.Series
    changing: pl.Series


class Completion:
    def __init__(self, flow: "Flow", place: Place) -> None:
        self.flow, self.place, self.organization = flow, place, flow.plan.organization

    def completed(self, batch: Batch, names: Collection[str]) -> Completed:
        nobody = repeated(False, len(batch), pl.Boolean)
        cells = {name: cells_of(batch, name) for name in names} if len(names) > 1 else {}
        given = cells
        if cells and (load := self._only_dataset) and load.pipe.options["empty_keeps_value"]:
            given = {name: own.only(own.text.is_not_null()) for name, own in cells.items()}
        lacked = [name for name in given if not given[name].present.all()]
        partial = nobody
        for name in given if lacked else ():
            if given[name].present.any() and self._can_change(name):
                partial = partial | (given[name].present & ~batch.deletes)
        if not (lacked := [name for name in lacked if (partial & ~given[name].present).any()]):
            return Completed(batch, nobody, nobody)
        filled, guessed, null = {}, nobody, Cells.constant(None, len(batch))
        stored = _Stored({}, nobody, nobody)
        if load := self._only_dataset:
            stored = self._stored(load, batch, {name: given[name] for name in lacked}, partial)
        for name in lacked:
            own, wanted = cells[name], partial & ~given[name].present
            # An object comes whole, so a member that it lacks has no value.
            for root in (root for root in roots(name) if spelling(batch.fields, root)):
                in_object = wanted & cells_of(batch, root).present
                own, wanted = null.where(in_object, own), wanted & ~in_object
            if name in stored.cells:
                guessed = guessed | (wanted & ~own.present & ~stored.found)
                own = stored.cells[name].where(wanted, own)
            filled[name] = own
        optional = [name for name in lacked if name not in stored.cells and self._can_change(name)]
        return Completed(changed(batch, filled), partial, guessed, optional)

    def recalled(
        self, batch: Batch, names: Collection[str], wanted: pl.Series, branch: str | None
    ) -> tuple[Batch, pl.Series]:
        own = {name: cells for name in names if not (cells := cells_of(batch, name)).present.all()}
        filled, updates = dict(own), repeated(False, len(batch), pl.Boolean)
        for root in (root for name in own for root in roots(name)):
            wanted = wanted & ~cells_of(batch, root).present  # An object comes whole.
        # Where other items of the input have a field, one without it may simply have no value.
        is_sparse = any(map(self._can_change, own))
        for load in self._loads:
            pipe = load.pipe
            if not isinstance(pipe, LoadDataset) or (branch and not load.is_reached_by(branch)):
                continue
            is_full = pipe.options["full_feed"] and self.flow.shape.findings.whole
            if is_sparse and (is_full or pipe.options["replace_children_of"]):
                continue
            stored = self._stored(load, batch, own, wanted & ~updates)
            if is_sparse and len(stored.cells) < len(own):
                continue
            known = wanted & ~updates & (stored.found | stored.changing)
            filled |= {name: cells.where(known, filled[name]) for name, cells in stored.cells.items()}
            updates = updates | known
        return changed(batch, filled), updates

    def _can_change(self, name: str) -> bool:
        """Whether the input gives the field. A key, a constant and what follows from those do not count."""
        fields, of_key = self.flow.shape.spellings, self._key_sources
        return any(
            not spelling(of_key, source)
            and (self.place.follows_python or any(spelling(fields, f) for f in (source, *roots(source))))
            for source in self.place.rests_on(name)
        )

    @property
    def _loads(self) -> list[Place]:
        return [place for place in self._destinations if isinstance(place.pipe, Loading)]

    @property
    def _only_dataset(self) -> Place | None:
        loads = self._loads
        return loads[0] if len(loads) == 1 and isinstance(loads[0].pipe, LoadDataset) else None

    @cached_property
    def _destinations(self) -> list[Place]:
        return [place for place in self.flow.plan.of((Loading, Sending)) if self.place in place.upstream()]

    @cached_property
    def _key_sources(self) -> set[str]:
        sources: set[str] = set()
        for place in self._destinations or self.flow.plan.of((Loading, Sending)):
            for field in self.flow.plan.key_of(place):
                sources |= place.rests_on(field)
        return sources

    def _stored(self, load: Place, batch: Batch, lacked: dict[str, Cells], wanted: pl.Series) -> _Stored:
        nobody = repeated(False, len(batch), pl.Boolean)
        if (arriving := self.flow.mapped(batch, load, after=self.place.before)) is None:
            return _Stored({}, nobody, nobody)
        table = cast(DatasetTable, load.pipe.table(self.organization))
        columns = {}
        for column in (*lacked, *table.columns):
            trace = load.trace(column, after=self.place.before)
            if trace.unchanged and (name := spelling(lacked, trace.names[0])):
                columns[name] = column
        reader = self.flow.step(load)
        types = {
            key: table.columns[key].type if key in table.columns else FieldType.TEXT for key in table.key
        }
        parts = {key: reader.parse(arriving, key, type) for key, type in types.items()}
        keys = key_text([(unpadded(part), types[key]) for key, part in parts.items()])
        found, values = stored_cells(table, parts, columns.values(), wanted)
        stored, changing = {}, nobody
        for name, column in columns.items():
            # What an earlier item of this window gives the record is not stored yet, and may be rejected.
            changes = pl.DataFrame({"key": keys, "changes": lacked[name].present | batch.deletes})
            unsettled = changes.select(pl.col("changes").cum_sum().over("key") > 0).to_series()
            value = values.get(column, Cells.constant(None, len(batch)))
            stored[name] = value.only(keys.is_not_null() & ~unsettled)
            changing = changing | (keys.is_not_null() & unsettled)
        return _Stored(stored, found, changing)
