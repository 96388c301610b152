"""The engine's Celery tasks."""

import logging

from celery import shared_task
from django.conf import settings
from django.db import Error

from edl.engine.failures import explain
from edl.engine.sweep import sweep
from edl.engine.wakeups import BATCH_QUEUE, SHORT_ITEMS, Broker, Kind, wake_request
from edl.engine.worker import drop_broken_connections, perform
from edl.inbox.closing import close_superseded
from edl.monitoring.pulses import SWEEP, pulse_if_due
from edl.retention import purge

logger = logging.getLogger("loadbay.engine")


@shared_task(name="edl.work")
def work(kind: Kind, pk: int) -> None:
    try:
        if request := perform(kind, pk, through=SHORT_ITEMS):
            wake_request(request)
    except Error as error:
        note_outage(error)


@shared_task(name="edl.sweep")
def run_sweep() -> None:
    try:
        sweep()
        pulse_if_due(SWEEP)
    except Error as error:
        note_outage(error)


@shared_task(name="edl.close_superseded")
def run_closing() -> None:
    """The next sweep asks again for what is left."""
    try:
        close_superseded(seconds=settings.LOADBAY_SWEEP_SECONDS / 2)
    except Error as error:
        note_outage(error)


@shared_task(name="edl.purge")
def run_purge() -> None:
    """Works in turns, so that loads get the worker in between."""
    purged = purge(seconds=30)
    for failure in purged.failures:
        logger.warning("%s", failure)
    drop_broken_connections()
    if not purged.finished and purged.counts.total():
        Broker.send("edl.purge", queue=BATCH_QUEUE)


def note_outage(error: Error) -> None:
    logger.warning("The database failed, and a later sweep takes the work up again: %s", explain(error))
    drop_broken_connections()
