"""This app's Celery tasks."""

from celery import shared_task
from django.db import Error

from connectors.outbound.dispatch import dispatch
from edl.tasks import note_outage


@shared_task(name="connectors.dispatch")
def dispatch_stream(stream: int) -> None:
    try:
        dispatch(stream)
    except Error as error:
        note_outage(error)
