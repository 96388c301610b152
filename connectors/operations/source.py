"""The type of source that reads a connector's results, each once and in the order of the runs."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import F, Max, Q, QuerySet

from connectors.models import Connector, ImportedResult, KeptBatch
from connectors.operations import links
from connectors.operations.format import FORMAT, write_result
from connectors.operations.results import TAKEN_FROM, Result
from connectors.pipes.sending import Index
from connectors.running.nested import Uses
from connectors.running.processor import ConnectorProcessor
from connectors.runs import runs_of
from datasources.models import Import, Source
from datasources.safety.feeds import feeds_of
from datasources.sources.handing import hand_over, keep
from datasources.sources.types import Fetched, SourceType
from edl.data.batches import Batch
from edl.data.findings import Findings
from edl.data.options import ReadingOptions
from edl.data.types import Input
from edl.engine.turns import date_back
from edl.errors import LoadbayError, Refused, Unavailable
from edl.inputs.locations import StoredInput
from edl.models import Request
from edl.options import Flag, OptionsForm
from edl.processor import Processor, processor_for
from edl.registry import register
from edl.states import Stage, Status

#: A fetch commits after this many runs, and another one goes on.
RUNS_AT_ONCE = 50
#: In an import's `pinned`: its run's place among the runs, and the id that it counts as older than.
RUN_PLACE, BEFORE = "run_place", "dated_before"


def place_of(run: Request) -> float:
    """Its id, unless the run is itself a late import. So a late result stays old all along a chain."""
    return run.pinned[BEFORE] - 0.5 if BEFORE in run.pinned else run.pk


@register(links.TYPE)
class Operation(SourceType):
    label = "Operation"
    formats = (FORMAT,)

    class Options(OptionsForm):
        connector = forms.CharField(help_text="The id of the connector to read from.")
        result = forms.CharField(
            required=False,
            initial="",
            help_text="The name of one of its Keeps or branches. Leave empty for its source.",
        )
        automatic = Flag(label="Import automatically", help_text="Import whenever there is a new result.")

    @classmethod
    def check(cls, source: Source) -> None:
        super().check(source)
        if source.options.get("connector") and source.process_id:
            try:
                links.check_source(source)
            except LoadbayError as error:
                raise ValidationError(str(error)) from None

    @property
    def runs(self) -> QuerySet[Request]:
        connector = Connector.objects.named(self.options["connector"], self.source.organization)
        return runs_of(connector).filter(dry_run=False)

    @cached_property
    def _receiver(self) -> Processor:
        return processor_for(Request(organization=self.source.organization, process=self.source.process))

    @cached_property
    def _uses(self) -> Uses:
        """How the receiver reads its input. If it cannot say, its own Request will show why."""
        with suppress(Refused):
            receiver = self._receiver
            return receiver.plan.uses if isinstance(receiver, ConnectorProcessor) else Uses(receiver.fields)
        return Uses()

    @property
    def _key(self) -> Sequence[str] | None:
        """The receiver's key. It is empty if pipes make one, and None if it has none."""
        receiver = self._receiver
        is_made = isinstance(receiver, ConnectorProcessor) and (receiver.loads or receiver.plan.of(Index))
        return receiver.key or (() if is_made else None)

    @cached_property
    def _feeds_in_full(self) -> bool:
        with suppress(Refused):
            return any(feed.options["full_feed"] for feed in feeds_of(self._receiver))
        return False

    def _result(self, run: Request, after: int = 0) -> Result:
        return Result(run, self.options["result"], after, self._feeds_in_full)

    def fetch(self, run: Import) -> Fetched:
        name, fetched, notes = self.options["result"], Fetched(), []
        marks = ImportedResult.objects.filter(source=self.source, name=name, run__in=self.runs)
        due = list(islice(self._due(marks, run), RUNS_AT_ONCE))
        for result in due:
            if result.purged:
                notes.append(f"The result of {result.run} is no longer stored.")
            elif result.is_news:
                fetched.inputs.append(self._store(result, new=True))
                continue
            fetched.passed.append(result)
        if not fetched.inputs and run.force and (latest := self._latest()):
            fetched.inputs.append(self._store(latest, new=False))
        fetched.more = len(due) == RUNS_AT_ONCE
        fetched.note = " ".join(notes) or ("" if fetched.inputs else "There is no new result.")
        return fetched

    def hand_over(self, run: Import, stored: StoredInput, detail: tuple[Result, bool]) -> Request:
        result, new = detail
        successor = self._successor(result) if new else None
        if new:
            self.pass_over(result)
        settings = result.run.format_options
        request = hand_over(
            run,
            stored,
            new=new,
            partial=result.partial,
            context={"connector": self.options["connector"], "run": result.run.pk},
            format_options={
                name: settings[name] for name in ReadingOptions.base_fields if settings.get(name)
            },
        )
        request.pinned |= {RUN_PLACE: place_of(result.run), TAKEN_FROM: [result.run.pk, result.name]}
        request.pinned |= {BEFORE: successor} if successor else {}
        request.save(update_fields=["pinned"])
        if successor:
            date_back(request, successor)
        return request

    def pass_over(self, detail: Result) -> None:
        ImportedResult.objects.update_or_create(
            source=self.source,
            run=detail.run,
            name=detail.name,
            defaults={
                "ended_at": detail.run.executed_at,
                "last_batch": max(detail.sizes, default=detail.after),
            },
        )

    @contextmanager
    def sample(self) -> Iterator[Input]:
        if (latest := self._latest(with_items=True)) is None:
            raise Refused(
                f'The connector "{self.options["connector"]}" has no such result yet. Run it first.'
            )
        with self._written(latest, islice(latest.batches(), 1)) as data:
            yield data

    def _due(self, marks: QuerySet[ImportedResult], run: Import) -> Iterator[Result]:
        """What retries have added to earlier runs, and then the runs that have ended since."""
        retried = marks.filter(run__stage=Stage.DONE).exclude(ended_at=F("run__executed_at"))
        for mark in retried.select_related("run").order_by("run")[:RUNS_AT_ONCE]:
            yield self._result(mark.run, mark.last_batch)
        if last := marks.aggregate(pk=Max("run"))["pk"]:
            first = last + 1
        elif (cause := run.context.get("run")) and isinstance(cause, int):
            first = cause
        elif latest := self._latest():  # A new source does not go through the connector's past.
            first = latest.run.pk
        else:
            return
        for request in self.runs.filter(pk__gte=first).order_by("pk")[:RUNS_AT_ONCE]:
            if request.stage != Stage.DONE:
                return
            yield self._result(request)

    def _successor(self, result: Result) -> int | None:
        """The id before which a late result belongs: that of the first import of a newer run."""
        place = place_of(result.run)
        marks = ImportedResult.objects.filter(source=self.source, name=result.name)
        marks = marks.filter(Q(last_batch__gt=0) | Q(run__status=Status.SUCCESS))
        if not marks.filter(run__gt=int(place)).exclude(run=result.run).exists():
            return None
        imports = Request.objects.filter(origin=self.source.origin, pk__gt=int(place)).only("pinned")
        newer = imports.filter(**{f"pinned__{RUN_PLACE}__gt": place})
        # If those are purged, it dates from the run, and the engine refuses what it cannot judge.
        return min((request.pinned.get(BEFORE, request.pk) for request in newer), default=int(place) + 1)

    def _latest(self, *, with_items: bool = False) -> Result | None:
        name = self.options["result"]
        kept = Q(pk__in=KeptBatch.objects.filter(name=name).values("request")) if name else Q(read__gt=0)
        ended = self.runs.filter(kept if with_items else kept | Q(status=Status.SUCCESS), stage=Stage.DONE)
        results = (self._result(request) for request in ended[:RUNS_AT_ONCE])
        return next((r for r in results if (r.sizes if with_items else r.is_news) and not r.purged), None)

    def _store(self, result: Result, *, new: bool) -> tuple[StoredInput, tuple[Result, bool]]:
        with self._written(result, result.batches(self._key if result.after else None)) as data:
            if not Request.objects.filter(pk=result.run.pk, executed_at=result.run.executed_at).exists():
                raise Unavailable(f"{result.run} was retried while its result was read.")
            return keep(self.source, data), (result, new)

    @contextmanager
    def _written(self, result: Result, batches: Iterable[Batch]) -> Iterator[Input]:
        name = f"{self.options['connector']}-{result.name or 'source'}-{result.run.pk}.jsonl"
        with tempfile.NamedTemporaryFile(prefix="loadbay-") as spool:
            conventions, from_table = result.conventions(self._uses), Findings(**result.run.reading).is_table
            yield write_result(batches, Path(spool.name), name, conventions, from_table)
