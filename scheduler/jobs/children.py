"""The Requests that a run has caused, and what their ends mean for it."""

from contextlib import suppress

from django.db.models import Q

from datasources.sources.importing import with_followers
from edl.engine.steering import cancel_request, hurry
from edl.errors import Refused
from edl.models import Request
from edl.states import UNFINISHED, Status
from scheduler.models import JobRun


def children_of(run: JobRun) -> list[Request]:
    """Each is queued before its cause ends, so once all of these have ended, no more will come."""
    known: set[int] = set()
    found: list[Request] = []
    while (direct := set(run.children.values_list("pk", flat=True))) != known:
        known, found = direct, with_followers(direct)
    return found


def unfinished(children: list[Request]) -> list[Request]:
    return [child for child in children if child.status in UNFINISHED]


def went_through(request: Request) -> bool:
    """Whether it has ended with nothing wrong but rejected items, which wait as Error lines."""
    if request.status != Status.ERROR:
        return request.status == Status.SUCCESS
    # The one empty item of a handler or a fetch stands for all of its work.
    has_data = request.read > 1 or bool(request.reading.get("fields"))
    return has_data and request.rejected > 0 and not request.pending and not request.error


def fault_of(request: Request) -> str:
    if request.status == Status.VOIDED:
        return f"{request} was voided."
    rejection = request.lines.filter(status=Status.ERROR).values_list("cause", flat=True)
    return f"{request} failed: {request.error or rejection.first() or request.response}"


def cancel_children(run: JobRun) -> None:
    """Afterwards none can commit anything beside the next run. A loaded file is still archived."""
    while left := [
        child for child in unfinished(children_of(run)) if not child.origin.startswith("archive:")
    ]:
        for child in left:
            with suppress(Refused):  # It has just ended.
                cancel_request(child)


def wake_runs_of(ended: Request) -> None:
    if ended.origin.startswith("stream:"):
        runs = JobRun.objects.open().filter(job__stream=ended.pinned["stream"])
    else:
        runs = JobRun.objects.open().filter(Q(children=ended.pk) | Q(children__imports__requests=ended.pk))
    for request in set(runs.values_list("request", flat=True)):
        hurry(request)
