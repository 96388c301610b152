"""What a run holds for an Operation source: a kept step, a branch, or its input."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl
from django.conf import settings
from django.db.models import QuerySet

from connectors.models import KeptBatch, Revision
from connectors.running import PINNED
from connectors.running.bundles import unbundled
from connectors.running.foresight import input_batches
from connectors.running.nested import Uses, survey
from connectors.running.plans import Plan
from connectors.running.removals import REMOVED
from edl.data.batches import Batch
from edl.data.columns import cells_of, repeated, spelling
from edl.data.findings import STATED, Findings
from edl.data.shapes import Shape, convention_of, key_text
from edl.errors import Unavailable
from edl.models import Line, Request
from edl.states import Status
from edl.values import FieldType

#: In the `pinned` of a Request whose input is a result: the id of that result's run, and its name.
TAKEN_FROM = "taken_from"


@dataclass
class Result:
    run: Request
    #: Empty for the input.
    name: str
    #: Only the stored batches with a higher id count. A retry adds such batches.
    after: int = 0
    #: A full feed finds removals by itself, but only in a whole result.
    for_full_feed: bool = False

    @property
    def in_full(self) -> bool:
        """Whether the batches up to `after` go again, since the run's rejects are mended at last."""
        return self.for_full_feed and self.is_complete

    @cached_property
    def _plan(self) -> Plan | None:
        revisions = Revision.objects.filter(process=self.run.process_id)
        revision = revisions.filter(number=self.run.pinned.get(PINNED, 0)).first()
        return Plan(revision.descriptor, self.run.organization) if revision else None

    def _rows(self) -> QuerySet:
        if self.name:
            names = [self.name] if self.for_full_feed else [self.name, REMOVED + self.name]
            return KeptBatch.objects.filter(request=self.run, name__in=names)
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

    @cached_property
    def is_complete(self) -> bool:
        """Whether the run took a whole input, and no item of it is rejected or was discarded."""
        run = self.run
        whole = run.reading.get("whole", True) and not run.pinned.get("partial")
        discarded = run.lines.filter(status=Status.VOIDED, carries=False)
        return bool(whole) and run.status == Status.SUCCESS and not (self.name and discarded.exists())

    @property
    def partial(self) -> bool:
        """Whether it may lack records that still exist, so that it must not count as a full feed."""
        return bool(self.after and not self.in_full) or not self.is_complete

    @property
    def is_news(self) -> bool:
        """Whether it has items, or else says that there are none: a full feed must hear of that too."""
        if self.sizes or self.partial:
            return bool(self.sizes)
        return not self.name or (self._plan is not None and self.name in self._plan.kept_names)

    def conventions(self, uses: Uses) -> dict[str, dict[str, Any]]:
        """For each field or path that a receiver reads as a number or date, how the whole input spelt it.

        The entry "" is for text that comes from no one column.
        """
        run, kept = self.run, dict(self._plan.kept() if self._plan else ())

        def sources(name: str) -> Sequence[str]:
            return kept[self.name].trace(name).names if self.name in kept else [name]

        findings, wanted = Findings(**deepcopy(run.reading)), uses.traced(sources)
        given = convention_of(run.format_options, settings.TIME_ZONE)
        own = Shape(findings, wanted.types, (), given)
        opened, are_split = wanted.opened(findings.fields), wanted.split_fields(findings.fields)
        if opened or not own.to_survey().keys() <= findings.surveyed.keys():
            exploded = {**(self._plan.uses.exploded if self._plan else {}), **wanted.exploded}
            new = {name: type for name, type in wanted.types.items() if not spelling(findings.surveyed, name)}
            both, settled = Uses(findings.surveyed | new, exploded), findings.surveyed.keys() - are_split
            survey(findings, both, input_batches(run), given, run.remembered, settled)
        origin, name = run.pinned.get(TAKEN_FROM, (0, ""))
        if origin and (earlier := Request.objects.filter(pk=origin).first()):
            findings.used[STATED] = Result(earlier, name).conventions(wanted) | findings.used.get(STATED, {})
        shape = Shape(findings, {}, (), given)
        found = {name: shape.shared_convention(sources(name)) for name in uses.typed}
        found[""] = shape.unclear_convention
        return {name: convention.as_dict() for name, convention in found.items() if convention}

    def batches(self, key: Sequence[str] | None = None) -> Iterator[Batch]:
        """With the receiver's `key`, a retried item is followed again by the later ones that have its key.

        An empty key says that any two items may be for one record.
        """
        earlier = self._rows().filter(pk__lte=self.after).order_by("position", "pk")
        earlier = earlier.filter(name=self.name) if self.name else earlier
        if self.in_full:
            yield from self._stored(earlier.values_list("pk", flat=True))
        if key is None or not (self.after and self.sizes):
            yield from self._stored(self.sizes)
            return
        firsts = pl.concat(_keyed(batch, key) for batch in self._stored(self.sizes))
        firsts = firsts.group_by("key").agg(first=pl.col("position").min())
        contested = []
        for batch in self._stored(earlier.values_list("pk", flat=True)):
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
    parts = [cells_of(batch, field).text for field in key] or [repeated("", len(batch), pl.String)]
    keys = key_text([(part, FieldType.TEXT) for part in parts])
    return pl.DataFrame({"key": keys, "position": batch.positions})
