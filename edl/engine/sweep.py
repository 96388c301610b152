"""The sweep wakes whatever is due or has lost its worker."""

import logging

from django.db.models.functions import Now

from edl.engine import readiness
from edl.engine.heartbeat import heartbeat
from edl.engine.leases import Lease
from edl.engine.wakeups import BATCH_QUEUE, Broker, wake
from edl.inbox.closing import closable
from edl.models import Line, Request
from edl.signals import swept
from edl.states import UNFINISHED, Stage

logger = logging.getLogger("loadbay.engine")


def sweep() -> None:
    # Only an unfinished Request has Lines or outputs to run, so an idle server is spared their queries.
    if Request.objects.filter(status__in=UNFINISHED).exists():
        _end_stale_transactions()
        wake("request", readiness.all_requests_to_wake())
        for request in Request.objects.filter(stage=Stage.APPLY, parked="").values_list("pk", flat=True):
            wake("line", readiness.ready_lines_of(request))
        wake("output", readiness.ready_outputs())
    if closable().exists():
        Broker.send("edl.close_superseded", queue=BATCH_QUEUE)
    for receiver, error in swept.send_robust(sender=None):
        if isinstance(error, Exception):
            logger.error("%s failed in the sweep: %s", receiver.__qualname__, error)


def _end_stale_transactions() -> None:
    """Every free worker may be waiting for a frozen one's locks, so this cannot be left to a claim."""
    for rows in (Request.objects.filter(status__in=UNFINISHED), Line.objects, readiness.unfinished_outputs()):
        for pk, attempt in rows.filter(lease_until__lt=Now()).values_list("pk", "attempt"):
            if not heartbeat.holds(rows.model, pk):
                Lease(rows.model, pk, attempt).end_transactions()
