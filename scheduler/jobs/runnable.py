"""A job as something that `loadbay run` starts and waits for."""

import time
from collections.abc import Callable

from django.db.models import Max

from connectors.outbound.steering import send_everything
from edl.engine.summaries import waiting_for
from edl.engine.transactions import brief_transaction
from edl.errors import Refused
from edl.models import Request
from edl.registry import register
from edl.runnables import Result, Runnable
from scheduler.jobs.inline import finish_run
from scheduler.jobs.runs import trigger
from scheduler.models import Job

#: How often the reason for a wait is looked at.
_TURN_SECONDS = 2


@register("job")
class RunnableJob(Runnable):
    model = Job

    @brief_transaction()
    def start(self, row: Job, *, everything: bool) -> int:
        """The mark is the id of the newest run so far, so the next run is the one that was asked for."""
        if everything:
            if row.stream is None:
                raise Refused(f'The job "{row.key}" runs no stream, so it has no records to send again.')
            send_everything(row.stream)
        newest = Job.objects.locked(row.pk).runs.aggregate(newest=Max("pk", default=0))["newest"]
        trigger(row, "loadbay run")
        return newest

    def finish(self, row: Job, mark: int, timeout: float, tell: Callable[[str], None]) -> Result:
        deadline = time.monotonic() + timeout
        while True:
            # A run that was open at the start ends in the transaction that opens the next.
            earlier = row.runs.open().filter(pk__lte=mark).first()
            run = earlier or row.runs.filter(pk__gt=mark).order_by("pk").first()
            if run is None:
                return Result(False, f'The job "{row.key}" could not start. The log says why.')
            if run.ended_at:
                outcome = "has run" if run.successful else "has failed"
                return Result(run.successful, f'The job "{row.key}" {outcome}. {run.response}')
            if (left := deadline - time.monotonic()) <= 0:
                return Result(False, f'The job "{row.key}" is still running, as {run.request}.')
            if finish_run(run, min(left, _TURN_SECONDS)).ended_at is None:
                tell(waiting_for(Request.objects.get(pk=run.request_id)))
