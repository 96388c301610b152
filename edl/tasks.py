"""The engine's Celery tasks."""

import logging

from celery import shared_task
from django.db import Error

from edl.engine.failures import explain
from edl.engine.sweep import sweep
from edl.engine.wakeups import Kind, wake_request
from edl.engine.worker import drop_broken_connections, perform

logger = logging.getLogger("loadbay.engine")


@shared_task(name="edl.work")
def work(kind: Kind, pk: int) -> None:
    try:
        if request := perform(kind, pk):
            wake_request(request)
    except Error as error:
        _note_outage(error)


@shared_task(name="edl.sweep")
def run_sweep() -> None:
    try:
        sweep()
    except Error as error:
        _note_outage(error)


def _note_outage(error: Error) -> None:
    logger.warning("The database failed, and a later sweep takes the work up again: %s", explain(error))
    drop_broken_connections()
