"""Connects jobs to the engine, sources and connectors. Every process imports this, so it loads little."""

from typing import Any

from django.db import transaction
from django.dispatch import receiver

from connectors.models import Connector
from connectors.signals import connector_changing
from datasources.models import Source
from datasources.signals import source_ready
from edl.errors import Refused
from edl.models import Request
from edl.signals import request_ended, swept
from scheduler.models import Job
from scheduler.models.jobs import SIGNATURE

#: In a Request's `pinned`: the source whose new data it holds, where a job follows that source.
_NEW_DATA = "new_data_of"


@receiver(swept)
def follow_schedules(**_: Any) -> None:
    from scheduler.jobs.runs import trigger_due_jobs

    trigger_due_jobs()


@receiver(source_ready)
def note_new_data(source: Source, request: Request, **_: Any) -> None:
    """The jobs start once the data is loaded. Now they would find the old data, and miss the new."""
    if Job.objects.filter(after_source=source).exists():
        request.pinned[_NEW_DATA] = [source.pk, source.key]
        Request.objects.filter(pk=request.pk).update(pinned=request.pinned)


@receiver(request_ended)
def follow_request(request: Request, **_: Any) -> None:
    is_run, is_child = request.origin.startswith("job:"), request.submitted_by.startswith(SIGNATURE)
    awaited = is_child or request.origin.startswith("stream:")
    if not (is_run or awaited or _NEW_DATA in request.pinned):
        return
    from scheduler.jobs import children, runs

    if is_run:
        runs.end_run(request)
    if awaited:
        transaction.on_commit(lambda: children.wake_runs_of(request), robust=True)
    if _NEW_DATA in request.pinned and children.went_through(request):
        source, key = request.pinned[_NEW_DATA]
        importer = request.submitted_by.removeprefix(SIGNATURE) if is_child else ""
        runs.trigger_all(Job.objects.filter(after_source=source).exclude(key=importer), f"New data of {key}")


@receiver(connector_changing)
def keep_connector(connector: Connector, descriptor: Any, **_: Any) -> None:
    if descriptor is None and (job := Job.objects.filter(connector=connector).first()):
        raise Refused(f'The job "{job.key}" runs this connector. Change or delete the job first.')
