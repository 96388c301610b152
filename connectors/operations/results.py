"""What a run holds for an Operation source: a kept step, a branch, or its input."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from connectors.models import KeptBatch
from connectors.running.bundles import unbundled
from edl.data.batches import Batch
from edl.errors import Unavailable
from edl.models import Line, Request
from edl.states import Status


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

    def batches(self) -> Iterator[Batch]:
        for pk in self.sizes:
            if self.name:
                data = KeptBatch.objects.filter(pk=pk).values_list("data", flat=True).first()
                batch = None if data is None else Batch.from_bytes(bytes(data))
            else:
                batch = Line(pk=pk).batch()
            if batch is None:
                raise Unavailable(f"{self.run} started over, or was purged, while its result was read.")
            yield unbundled(batch.filter(batch.problems.is_null()))
