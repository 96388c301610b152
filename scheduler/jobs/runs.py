"""Opening and ending runs. Both happen under the job's lock, which is taken after that of any Request.

The index `job_one_run_at_a_time` has the last word. A run is open exactly as long as its Request is
unfinished, and the engine sees every Request to an end, so a crash never blocks a job.
"""

import logging

from django.db.models import QuerySet
from django.utils import timezone

from edl.engine.failures import explain
from edl.engine.submission import submit
from edl.engine.transactions import brief_transaction
from edl.errors import LoadbayError
from edl.models import Process, Request
from edl.states import Status
from scheduler.jobs.children import cancel_children
from scheduler.jobs.date_ranges import DateRange
from scheduler.jobs.documents import last_run_of
from scheduler.models import Job, JobRun
from scheduler.routes.handlers import generated_key

logger = logging.getLogger("loadbay.jobs")

PROCESSOR = "run-job"


def trigger(job: Job, by: str) -> JobRun | None:
    """Start a run. During one, remember to run once more, and return None."""
    with brief_transaction():
        return _start_or_remember(Job.objects.locked(job.pk), by, manual=True)


def trigger_all(jobs: QuerySet[Job], by: str) -> None:
    """Trigger those that are not paused, inside the transaction of what triggers them."""
    for job in jobs.filter(paused=False).order_by("pk").select_for_update(no_key=True):
        _trigger_unattended(job, by)


def trigger_due_jobs() -> None:
    """The due time moves on in the transaction that triggers, so any number of sweeps make one run."""
    now = timezone.now()
    due = Job.objects.filter(due_at__lte=now)
    for pk in list(due.order_by("due_at").values_list("pk", flat=True)):
        try:
            with brief_transaction():
                if job := due.select_for_update(no_key=True, skip_locked=True).filter(pk=pk).first():
                    # Counted from now, so all the ticks that were missed are this one.
                    job.store(due_at=job.next_tick(now))
                    _trigger_unattended(job, "Schedule")
        except Exception as error:
            logger.error("Job %s is due, and the next sweep tries it again: %s", pk, explain(error))


def new_run(job: Job, by: str) -> JobRun:
    """The run that a locked job would start now. It is not saved yet."""
    now, marks = timezone.now(), job.marks
    dates = marks.next_range(now)
    run = JobRun(job=job, trigger=by[:200], started_at=now, start=dates.start, end=dates.end)
    run.custom, run.props = marks.custom is not None, job.props
    return run


def end_run(request: Request) -> None:
    """Called in the transaction that ends a run's Request, so all of this commits with that, or none."""
    if (run := JobRun.objects.open().filter(request=request).first()) is None:
        return  # It is being discarded, or it was a retry that had not begun.
    run.successful = request.status == Status.SUCCESS
    if not run.successful:
        cancel_children(run)
    job = Job.objects.locked(run.job_id)
    run.ended_at, run.response = timezone.now(), request.response
    run.save(update_fields=["ended_at", "successful", "response"])
    again = job.remembered_trigger if job.remembered_manual or not job.paused else ""
    job.store(last_run=last_run_of(run), remembered_trigger="", remembered_manual=False)
    if run.successful:
        job.store_marks(job.marks.after_success(DateRange(run.start, run.end), custom=run.custom))
        trigger_all(job.followers.all(), f"Success of {job.key}")
    if again:
        _trigger_unattended(job, again)


def _start_or_remember(job: Job, by: str, *, manual: bool = False) -> JobRun | None:
    if JobRun.objects.open().filter(job=job).exists():
        if not job.remembered_trigger or (manual and not job.remembered_manual):
            job.store(remembered_trigger=by[:200] or "Trigger", remembered_manual=manual)
        return None
    run, organization = new_run(job, by), job.organization
    key, name = generated_key("job", organization, job.key), f"Job {job.key}"
    run.request = submit(
        Process.objects.generate(key, organization, PROCESSOR, name=name, has_input=False),
        organization=organization,
        context=run.context,
        submitted_by=by,
        origin=job.origin,
        pinned={"job": job.pk},
    )
    run.save()
    return run


def _trigger_unattended(job: Job, by: str) -> None:
    """Nobody would hear a refusal, such as a validation's, and it must not undo what caused the trigger."""
    try:
        with brief_transaction():
            _start_or_remember(job, by)
    except LoadbayError as error:
        logger.error('The job "%s" could not start: %s', job.key, explain(error))
        run = new_run(job, by)
        run.ended_at = run.started_at
        job.store(last_run=last_run_of(run))
