"""What a job can run. Each action queues Requests in the caller's transaction, and waits for none."""

from django.core.exceptions import ValidationError

from connectors.outbound.steering import send_due
from datasources.models import Source
from datasources.sources.importing import start_import
from edl.engine.submission import submit
from edl.errors import Refused
from edl.models import Process, Request
from edl.processor import processors
from scheduler.jobs.leftovers import retry_leftovers
from scheduler.models import Job, JobRun, Route
from scheduler.models.jobs import ACTIONS
from scheduler.routes.handlers import FOR_JOB, handlers, process_of


def launch(run: JobRun) -> None:
    if run.job.stream:
        run.stream_mark = send_due(run.job.stream).mark
    else:
        run.children.add(*_queue(run))
    run.launched = True
    run.save(update_fields=["launched", "stream_mark"])


def unsent(run: JobRun) -> str:
    """While the run's stream has changes to send, a sentence that says so."""
    stream = run.job.stream
    if stream is None or run.stream_mark is None or (sending := send_due(stream, run.stream_mark)).done:
        return ""
    return f'Waiting for the stream "{stream.key}". {sending.waiting_for}'.strip()


def _queue(run: JobRun) -> list[Request]:
    job = run.job
    if job.source:
        return _import(run, job.source)
    process = job.connector.process if job.connector else job.process
    if process and (sources := Source.objects.filter(organization=job.organization, process=process)):
        return [request for source in sources for request in _import(run, source)]
    if job.connector:
        raise Refused(f'No source feeds the connector "{job.connector.key}". Choose its Process in one.')
    process = process or process_of(job.organization, route=job.route, handler=job.handler)
    request = submit(
        process,
        [{}] if process.has_input else None,
        organization=job.organization,
        context=run.context,
        submitted_by=job.signature,
        pinned={FOR_JOB: True},
    )
    return [request]


def _import(run: JobRun, source: Source) -> list[Request]:
    left = retry_leftovers(run, source)
    started = start_import(
        source, since=run.start, until=run.end, context=run.context, submitted_by=run.job.signature
    )
    # As followers of a new Request, the leftovers bring along no other Request of their first import.
    new = list(started.requests.all())
    started.requests.add(*left)
    return new or left


def check_action(job: Job) -> None:
    given = [name for name in ACTIONS if getattr(job, name)]
    if len(given) != 1:
        has = " and ".join(given) or "none"
        raise ValidationError(f"A job runs exactly one of: {', '.join(ACTIONS)}. This one has {has}.")
    try:
        if job.route:
            Route.objects.named(job.route, job.organization)
        elif job.handler:
            handlers[job.handler]
        elif job.process:
            _check_process(job, job.process)
    except Refused as error:
        raise ValidationError({given[0]: str(error)}) from None


def _check_process(job: Job, process: Process) -> None:
    if not process.configurations.filter(client=job.client_id).exists():
        raise Refused("This Process is not configured for the organization.")
    if not processors[process.processor].selectable:
        raise Refused("This Process only serves what it was generated for. Let the job run that instead.")
