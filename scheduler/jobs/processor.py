"""A run's Request. It has no items and no target: it queues its children, and waits for them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from edl.data.types import Input
from edl.engine.counts import count
from edl.engine.leases import LeaseLost
from edl.engine.summaries import items
from edl.engine.transactions import brief_transaction
from edl.errors import LoadbayError, NotFound, Refused, Waiting
from edl.models import Request
from edl.processor import Processor
from edl.registry import register
from scheduler.jobs.actions import launch, unsent
from scheduler.jobs.children import children_of, fault_of, unfinished, went_through
from scheduler.jobs.leftovers import is_excused
from scheduler.jobs.runs import PROCESSOR, new_run
from scheduler.models import Job, JobRun

_MOST_NAMED = 5


@register(PROCESSOR)
class RunJob(Processor):
    label = "Run a job"
    selectable = False
    target = None

    def accept(self, data: Any) -> Any:
        if "job" not in self.request.pinned:
            raise Refused("This Process only serves its job. Trigger the job instead.")
        return data

    def unwrap(self, source: Input) -> Any:
        return []

    def look_ahead(self) -> None:
        """A retry is a new run. It waits for the job to be free, and takes the settings as they are then."""
        if self._own_run().exists():
            return
        with brief_transaction():
            count(self.request.pk, read=0)
            if not Request.objects.filter(pk=self.request.pk, attempt=self.request.attempt).exists():
                raise LeaseLost
            job = Job.objects.locked(self.request.pinned["job"])
            running = JobRun.objects.open().filter(job=job)
            if other := running.first():
                message = f"Waiting for Request {other.request_id}, since the job has one run at a time."
                raise Waiting(message, over=lambda: not running.exists(), retry_after=1)
            run = new_run(job, "Retry")
            run.request = self.request
            run.save()
            Request.objects.filter(pk=self.request.pk).update(context=run.context)

    def prepare(self) -> None:
        count(self.request.pk, read=0)  # The Request's lock comes before the run's, as for a cancellation.
        if not self.run.launched:
            launch(self.run)

    def finish(self) -> None:
        run = self.run
        if why := unsent(run):
            raise Waiting(why, over=lambda: not unsent(run), retry_after=2)
        children = children_of(run)
        if left := unfinished(children):
            raise Waiting(_waiting(left), over=lambda: not unfinished(children_of(run)))
        if failed := [child for child in children if not (went_through(child) or is_excused(run, child))]:
            raise LoadbayError(" ".join(fault_of(child) for child in failed[:_MOST_NAMED]))

    def respond(self, results: Iterator[Any]) -> str:
        if self.run.stream_mark is not None:
            return "Every change until the run's start is sent, or waits as an Error line of the stream."
        children = children_of(self.run)
        loads = [child for child in children if not child.origin.startswith(("fetch:", "archive:"))]
        if not loads:
            return " ".join(child.response for child in children[:_MOST_NAMED]) or "There was nothing new."
        if len(loads) == 1:
            return f"{loads[0]}: {loads[0].response[:500]}"
        read, rejected = sum(load.read for load in loads), sum(load.rejected for load in loads)
        return f"{items(read)} read by {len(loads):,} Requests, and {rejected:,} rejected."

    @cached_property
    def run(self) -> JobRun:
        if run := self._own_run().select_related("job__organization").first():
            return run
        raise NotFound("The job has been deleted.")

    def _own_run(self) -> Any:
        return JobRun.objects.open().filter(request=self.request)


def _waiting(left: list[Request]) -> str:
    more = f" and {len(left) - 1:,} more" if len(left) > 1 else ""
    return f"Waiting for {left[0]}{more}. {left[0].parked}".strip()
