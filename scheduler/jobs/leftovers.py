"""The loads that failed in a job's earlier runs.

A source hands its data over once. A later run would find nothing new, succeed, and move the range past
data that never arrived. So each run takes these loads on, until they are loaded, replaced or discarded.
"""

from contextlib import suppress

from datasources.models import Source
from edl.engine.steering import reprocess_request
from edl.errors import Refused
from edl.models import Request
from edl.states import OPEN, Status
from scheduler.jobs.children import went_through
from scheduler.models import JobRun


def retry_leftovers(run: JobRun, source: Source) -> list[Request]:
    """Queue them again, ahead of anything new, and return them. A held one is left for a person to decide."""
    if run.custom:
        return []
    loads = Request.objects.filter(origin=source.origin, submitted_by=run.job.signature, status__in=OPEN)
    left = [
        load for load in loads.order_by("pk") if not (went_through(load) or source.kind.has_replaced(load))
    ]
    for load in left:
        if load.status == Status.ERROR and not load.held:
            with suppress(Refused):  # Its input is not stored, or someone was quicker.
                reprocess_request(load)
    return left


def is_excused(run: JobRun, child: Request) -> bool:
    """Whether it is a leftover that has been given up since, or replaced by what the run fetched."""
    noun, _, pk = child.origin.partition(":")
    if noun != "source" or child.requested_at >= run.started_at:
        return False
    source = Source.objects.filter(pk=pk).first()
    return child.status == Status.VOIDED or source is None or source.kind.has_replaced(child)
