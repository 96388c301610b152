"""What a run holds for an Operation source: a kept step, a branch, or its input."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl
from django.db.models import QuerySet

from connectors.models import KeptBatch
from connectors.running.bundles import unbundled
from edl.data.batches import Batch
from edl.data.columns import cells_of
from edl.data.shapes import key_text
from edl.errors import Unavailable
from edl.models import Line, Request
from edl.states import Status
from edl.values import FieldType


@dataclass
class Result:
    run: Request
    #: Empty for the input.
    name: str
    #: Only the stored batches with a higher id count. A retry adds such batches.
    after: int = 0

    def _rows(self) -> QuerySet:
        if self.name:
            return KeptBatch.objects.filter(request=self.run, name=self.name)
        lines = self.run.lines.filter(single=False, carries=False, data__isnull=False)
        return lines.none() if self.run.status == Status.VOIDED else lines

    @cached_property
    def sizes(self) -> dict[int, int]:
        """By each stored batch's id, in the order of the items."""
        return dict(
            self._rows().filter(pk__gt=self.after).order_by("position", "pk").values_list("pk", "size")
        )

    @property
    def purged(self) -> bool:
        if self.name:
            return self.run.history_purged_at is not None
        stored = sum(self._rows().values_list("size", flat=True))
        return self.run.status != Status.VOIDED and stored + self.run.reading.get("merged", 0) < self.run.read

    @property
    def partial(self) -> bool:
        """Whether it may lack records that still exist, so that it must not count as a full feed."""
        run = self.run
        whole = run.reading.get("whole", True) and not run.pinned.get("partial")
        return bool(self.after) or run.status != Status.SUCCESS or not whole

    def batches(self, key: Sequence[str] = ()) -> Iterator[Batch]:
        """With the receiver's `key`, a retried item is followed again by the later ones that have its key."""
        if not (self.after and key):
            yield from self._stored(self.sizes)
            return
        firsts = pl.concat(_keyed(batch, key) for batch in self._stored(self.sizes))
        firsts = firsts.group_by("key").agg(first=pl.col("position").min())
        contested = []
        for batch in self._stored(self._rows().filter(pk__lte=self.after).values_list("pk", flat=True)):
            found = _keyed(batch, key).join(firsts, on="key", how="left", maintain_order="left")
            contested.append(batch.filter((found["position"] > found["first"]).fill_null(False)))
        keys = pl.concat(
            [firsts["key"].clear(), *(_keyed(batch, key)["key"] for batch in contested)]
        ).implode()
        for batch in self._stored(self.sizes):
            contested.append(batch.filter(among := _keyed(batch, key)["key"].is_in(keys).fill_null(False)))
            yield batch.filter(~among)
        last = Batch.concat(contested)
        yield replace(last, data=last.data.sort("position", maintain_order=True))

    def _stored(self, pks: Iterable[int]) -> Iterator[Batch]:
        for pk in pks:
            if self.name:
                data = KeptBatch.objects.filter(pk=pk).values_list("data", flat=True).first()
                batch = None if data is None else Batch.from_bytes(bytes(data))
            else:
                batch = Line(pk=pk).batch()
            if batch is None:
                raise Unavailable(f"{self.run} started over, or was purged, while its result was read.")
            yield unbundled(batch.filter(batch.problems.is_null()))


def _keyed(batch: Batch, key: Sequence[str]) -> pl.DataFrame:
    keys = key_text([(cells_of(batch, field).text, FieldType.TEXT) for field in key])
    return pl.DataFrame({"key": keys, "position": batch.positions})
