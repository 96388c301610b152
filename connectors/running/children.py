"""Replacing parents' children. Each window notes what arrived; when all have, the others are removed.

After an Explode, an item brings all of its children, and a later item for the same parent replaces them.
Without one, each item is a child, and the whole input says which a parent has.
"""

from functools import cached_property
from typing import cast

import polars as pl
from django.db import connection
from django.db.models import QuerySet

from connectors.models import KeptBatch, WindowLog
from connectors.pipes.reshaping import Explode
from connectors.rows import rows_by_key
from connectors.running.flows import Flow
from connectors.running.foresight import batches_in
from connectors.running.loads import Load
from datasources.datasets.table import DatasetTable
from edl import sql
from edl.data.batches import Batch
from edl.data.cells import from_json
from edl.data.columns import Cells, cells_of, rebuilt, spelling
from edl.data.findings import Findings
from edl.data.outcomes import Fate
from edl.data.shapes import Shape, key_text
from edl.data.targets import ExactKeys, unpadded
from edl.engine.counts import count
from edl.engine.turns import newer_requests
from edl.models import Request
from edl.states import Status
from edl.values import Convention, from_text, parse

_CHUNK = 5000
_NOTHING = pl.DataFrame(schema={"parent": pl.String, "key": pl.String, "position": pl.Int64})
_HELD = "No children were removed, since it is not known whose the rejected items are. Mend them first."


class Children:
    def __init__(self, load: Load, request: Request) -> None:
        self.load, self.request, self.place = load, request, load.place
        self.name = f":children:{load.target}:{'/'.join(self.fields)}"
        self.explode = next((p for p in self.place.upstream() if isinstance(p.pipe, Explode)), None)

    @property
    def table(self) -> DatasetTable:
        return cast(DatasetTable, self.load.table)

    @property
    def fields(self) -> list[str]:
        known = {*self.table.key, *self.table.columns}
        return [spelling(known, name) or name for name in self.place.pipe.options["replace_children_of"]]

    def add_index(self) -> None:
        """Children are found by their parent. The key's own index serves if it starts with that."""
        table, fields = self.table, self.fields
        if table.name and set(fields) != set(table.key[: len(fields)]):
            ids = "_".join(str(table.fields[field].pk) for field in fields[:3])
            columns = ", ".join(sql.quote(table.columns[field].name) for field in fields)
            statement = f"CREATE INDEX IF NOT EXISTS parent_{ids} ON {sql.table_name(table.name)} ({columns})"
            with connection.cursor() as cursor:
                cursor.execute(statement, [])

    def parents(self, shape: Shape, batch: Batch) -> pl.Series:
        parts = {field: shape.parse(batch, field) for field in self.fields} | shape.key_values(batch)
        return key_text([(parts[field], shape.type(field)) for field in self.fields])

    def overtaken(self, parents: pl.Series, positions: pl.Series) -> pl.Series:
        """For a retry: which items' parents have been given all their children anew since."""
        newer = parents.is_in(self._newer_parents.implode()).fill_null(False)
        if self.explode is None:
            return newer
        mine = pl.DataFrame({"parent": parents, "mine": positions})
        last = mine.join(self._last_positions, on="parent", how="left", maintain_order="left")
        return newer | (last["position"] > last["mine"]).fill_null(False)

    def arrived(self, flow: Flow, shape: Shape, batch: Batch) -> Batch:
        """The note for a window: each child with its parent, and each parent that may have none."""
        keys = shape.keys(batch).set(batch.deletes, None)
        notes = [Batch.of_columns({"parent": self.parents(shape, batch), "key": keys}, batch.positions)]
        if self.explode:
            whole = flow.reaching(self.explode)
            whole = whole.filter(cells_of(whole, self.explode.pipe.options["field"]).present | whole.deletes)
            if (mapped := self._without_children(flow, whole)) is not None:
                found = {field: cells_of(mapped, field) for field in self.fields}
                parents = self.parents(shape, rebuilt(whole, found))
                nothing = Cells.constant(None, len(whole)).text
                notes.append(Batch.of_columns({"parent": parents, "key": nothing}, whole.positions))
        note = Batch.concat(notes)
        return note.filter(note.text("parent").is_not_null())

    def _without_children(self, flow: Flow, whole: Batch) -> Batch | None:
        """Unexploded items as they would reach the load, unless it takes a child to name their parent."""
        traces = {field: self.place.trace(field, after=self.explode) for field in self.fields}
        if all(trace.unchanged for trace in traces.values()):
            return rebuilt(whole, {field: cells_of(whole, trace.names[0]) for field, trace in traces.items()})
        sources = {name for field in self.fields for name in self.place.rests_on(field, after=self.explode)}
        if all(spelling(whole.fields, name) or self.place.trace(name, self.explode).made for name in sources):
            return flow.mapped(whole, self.place, after=self.explode)
        return None

    def remove_others(self, shape: Shape, revision: int) -> None:
        arrived = self._notes(KeptBatch.objects.filter(request=self.request))
        if arrived.is_empty() or not self.table.name:
            return
        held = self._newer_parents
        if self.explode:
            arrived = arrived.filter(pl.col("position") == pl.col("position").max().over("parent"))
        elif (doubtful := self._of_rejected(shape)) is not None:
            held = pl.concat([held, doubtful])
        else:
            WindowLog.objects.create(request=self.request, revision_id=revision, message=_HELD)
            return
        parents = arrived.unique("parent", keep="last").filter(~pl.col("parent").is_in(held.implode()))
        stored = [self._others(part, arrived) for part in parents.iter_slices(_CHUNK)]
        for others in filter(len, stored):
            plain = Shape(
                Findings(), self.load.types, self.table.key, Convention(decimal_mark="."), ExactKeys()
            )
            loader = self.load.loader(plain)
            marks = loader.apply(loader.stage(others)).marks
            count(self.request.pk, removed=sum(len(found) for fate, found in marks if fate == Fate.DELETED))

    def _others(self, parents: pl.DataFrame, arrived: pl.DataFrame) -> Batch:
        """Deletions of these parents' stored children that did not arrive, and are not newer than this."""
        table, fields = self.table, self.fields
        texts = parents["parent"].to_list()
        parts = [texts] if len(fields) == 1 else zip(*map(from_json, texts), strict=True)
        sought = {
            field: from_text(pl.Series(part, dtype=pl.String), table.columns[field].type)
            for field, part in zip(fields, parts, strict=True)
        }
        found, typed = rows_by_key(
            table, sought, table.key, f"coalesce(t._request, 0) <= {self.request.pk:d}"
        )
        keys = key_text([(typed[field], table.columns[field].type) for field in table.key])
        cells = {field: Cells.of_typed(typed[field], table.columns[field].type) for field in table.key}
        positions = parents["position"].gather(found["index"])
        deletions = rebuilt(Batch.of_columns({}, positions, deletes=positions.is_not_null()), cells)
        mine = arrived.filter(pl.col("parent").is_in(parents["parent"].implode()))
        return deletions.filter(~keys.is_in(mine["key"].drop_nulls().implode()))

    def _of_rejected(self, shape: Shape) -> pl.Series | None:
        """The parents of the rejected items, whose children may all still be wanted. None if unknown."""
        found = [_NOTHING["parent"]]
        errors = self.request.lines.filter(status=Status.ERROR)
        traces = [self.place.trace(field) for field in self.fields]
        if errors.exists() and (errors.filter(single=False).exists() or not all(t.unchanged for t in traces)):
            return None
        for batch in batches_in(errors):
            parts = []
            for field, trace in zip(self.fields, traces, strict=True):
                cells, type = cells_of(batch, trace.names[0]), self.table.columns[field].type
                parts.append(
                    (parse(cells.text, cells.kinds, type, shape.convention(trace.names[0])).values, type)
                )
            for spelt in (parts, [(unpadded(part), type) for part, type in parts]):
                found.append(key_text(spelt).drop_nulls())
        return pl.concat(found)

    @cached_property
    def _newer_parents(self) -> pl.Series:
        newer = newer_requests(self.request, self.load.target)
        return self._notes(KeptBatch.objects.filter(request__in=newer))["parent"].unique()

    @property
    def own_parents(self) -> pl.Series:
        return self._last_positions["parent"]

    @cached_property
    def _last_positions(self) -> pl.DataFrame:
        own = self._notes(KeptBatch.objects.filter(request=self.request))
        return own.group_by("parent").agg(pl.col("position").max())

    def _notes(self, kept: QuerySet[KeptBatch]) -> pl.DataFrame:
        stored = kept.filter(name=self.name).values_list("data", flat=True).iterator(chunk_size=20)
        notes = (Batch.from_bytes(bytes(data)) for data in stored)
        return pl.concat([_NOTHING, *(note.frame.with_columns(note.positions) for note in notes)])
