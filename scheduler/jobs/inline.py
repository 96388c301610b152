"""Working on a run in this process, where there may be no worker."""

import time

from connectors.outbound.steering import drain
from edl.engine.inline import work_on
from edl.engine.worker import perform
from scheduler.jobs.children import children_of, unfinished
from scheduler.models import JobRun

_TURN_SECONDS = 1


def finish_run(run: JobRun, timeout: float = 60) -> JobRun:
    """Work on the run and on what it waits for, until it ends or the time is up."""
    deadline = time.monotonic() + timeout
    while run.ended_at is None and time.monotonic() < deadline:
        if not perform("request", run.request_id):
            time.sleep(0.02)
        run.refresh_from_db()
        for child in unfinished(children_of(run)):
            work_on(child, timeout=_TURN_SECONDS)
        if run.job.stream and run.ended_at is None:
            drain(run.job.stream, _TURN_SECONDS)
    return run
