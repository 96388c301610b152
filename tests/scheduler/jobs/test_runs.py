import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from unittest import mock

import pytest
from django.db import IntegrityError, connections
from django.utils import timezone

import edl
from edl.engine.submission import submit
from edl.engine.summaries import waiting_for
from edl.engine.sweep import sweep
from edl.engine.worker import perform
from edl.models import Request
from edl.states import Status
from scheduler.jobs import processor
from scheduler.jobs.date_ranges import EPOCH
from scheduler.jobs.documents import change_settings, settings_document
from scheduler.jobs.inline import finish_run
from scheduler.jobs.runs import new_run, trigger
from scheduler.models import Job, JobRun
from tests import loading
from tests.api import Api
from tests.jobs import finish, make_job, run_job, utc


@pytest.fixture
def job(db, calls):
    return make_job()


def broken(handler):
    raise ValueError("The line is down.")


def launched(job):
    run = trigger(job, "test")
    perform("request", run.request_id)
    return JobRun.objects.get(pk=run.pk)


def together(tasks):
    barrier = threading.Barrier(len(tasks))

    def run(task):
        barrier.wait()
        try:
            return task()
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(tasks)) as pool:
        return list(pool.map(run, tasks))


def test_a_run_waits_without_a_worker_or_a_warning_and_goes_on_when_its_child_ends(job, caplog):
    run = launched(job)
    child, request = run.children.get(), run.request
    assert (request.target, request.lease_until, request.pauses) == (None, None, 0)
    assert waiting_for(request) == f"Waiting for {child}."
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
    assert perform("request", request.pk) is None
    loading.finish(child)
    assert perform("request", request.pk)
    assert settings_document(job)["lastRun"]["status"] == "SUCCESSFUL"


def test_a_child_that_ends_just_before_the_run_lets_go_is_not_missed(job):
    run = trigger(job, "test")

    def end_child(message):
        loading.finish(run.children.get())
        return str(message)

    with mock.patch("edl.engine.worker.explain", end_child):
        perform("request", run.request_id)
    assert perform("request", run.request_id)
    assert JobRun.objects.get().successful


def test_a_failed_range_is_covered_by_the_next_run(job, calls):
    first = run_job(job)
    calls.then = broken
    failed = run_job(job)
    assert "The line is down." in failed.response
    assert settings_document(job)["lastRun"]["status"] == "FAILED"
    calls.then = None
    assert run_job(job).start == failed.start == first.end


def test_a_custom_range_stays_until_it_has_succeeded(job, calls):
    change_settings(job, {"customDateRange": {"start": "2025-01-01", "end": "2025-02-01"}})
    calls.then = broken
    run_job(job)
    calls.then = None
    assert [run_job(job).start, run_job(job).start] == [utc("2025-01-01"), EPOCH]


def test_cancelling_a_run_stops_its_child_and_starts_the_remembered_run(database, job, calls):
    run = launched(job)
    trigger(job, "again")
    assert edl.cancel_request(run.request_id).error == ""
    assert run.children.get().status == Status.VOIDED
    assert settings_document(job)["lastRun"]["status"] == "FAILED"
    second = finish(job)
    assert (second.trigger, second.start, len(calls)) == ("again", EPOCH, 1)


def test_discarding_an_old_run_leaves_the_open_one_alone(job, calls):
    calls.then = broken
    failed = run_job(job)
    trigger(job, "test")
    before = settings_document(job)
    edl.discard_request(failed.request_id)
    assert settings_document(job) == before
    assert "executionStart" in before


def test_a_retry_is_a_new_run_that_waits_until_the_job_is_free(database, job, calls):
    calls.then = broken
    request = run_job(job).request
    calls.then = None
    second = trigger(job, "test")
    edl.reprocess_request(request)
    perform("request", request.pk)
    request.refresh_from_db()
    assert waiting_for(request).startswith(f"Waiting for {second.request}, since")
    finish(job)
    Request.objects.update(due_at=None)
    perform("request", request.pk)
    retry = finish(job)
    assert (retry.request, retry.trigger, retry.start, retry.successful) == (
        request,
        "Retry",
        second.end,
        True,
    )
    assert retry.request.context == calls[-1].context == retry.context


def test_the_end_of_a_run_commits_whole_or_not_at_all(job):
    run = launched(job)
    trigger(job, "again")
    loading.finish(run.children.get())
    before = settings_document(job)
    with mock.patch("scheduler.jobs.runs.submit", side_effect=ConnectionError):
        perform("request", run.request_id)
    assert settings_document(job) == before
    assert (Job.objects.get().remembered_trigger, job.runs.open().get()) == ("again", run)
    Request.objects.update(due_at=None)
    assert finish_run(run).successful
    assert job.runs.open().get().start == run.end


def test_a_run_whose_worker_died_goes_on_without_queuing_its_child_twice(job, calls):
    run = trigger(job, "test")
    with mock.patch.object(processor.RunJob, "finish", side_effect=SystemExit), pytest.raises(SystemExit):
        perform("request", run.request_id)
    Request.objects.filter(pk=run.request_id).update(lease_until=timezone.now(), stage="WAIT")
    assert finish(job).successful
    assert len(calls) == 1


def test_a_refused_start_fails_and_does_not_hold_up_the_end_of_the_run_before(job):
    trigger(job, "test")
    trigger(job, "again")
    with mock.patch("scheduler.jobs.runs.submit", side_effect=edl.Refused("Not today.")):
        assert finish(job).successful
    assert settings_document(job)["lastRun"]["status"] == "FAILED"
    assert run_job(job).successful


def test_a_jobs_process_takes_no_other_request(job):
    with pytest.raises(edl.Refused, match="Trigger the job instead"):
        submit(run_job(job).request.process)


def test_the_database_refuses_a_second_open_run(database, job):
    second = new_run(job, "test")
    second.request = trigger(job, "test").request
    with pytest.raises(IntegrityError):
        second.save()


def test_fifty_triggers_at_once_make_one_run_and_one_more(postgresql, job, calls):
    token, address = Api().token, "fluent-connect/scheduler/add/default/default/sync"
    responses = together([lambda: Api(token=token).put(address)] * 50)
    assert {response.status_code for response in responses} == {200}
    assert sum(response.json()["started"] for response in responses) == 1
    first, second = finish(job), finish(job)
    assert (job.runs.count(), len(calls), second.start) == (2, 2, first.end)


def test_two_sweeps_at_once_start_each_due_job_once(postgresql, calls):
    jobs = [make_job(f"job-{number}", cron="0 0 1 1 *") for number in range(12)]
    Job.objects.update(due_at=utc("2026-01-01"))
    together([sweep, sweep])
    assert [job.runs.count() for job in jobs] == [1] * 12
    assert not Job.objects.exclude(remembered_trigger="").exists()


def test_runs_never_overlap_under_triggers_sweeps_and_workers_at_once(postgresql, job, calls):
    def busy(action):
        def repeat():
            while JobRun.objects.filter(successful=True).count() < 6:
                action()
                threading.Event().wait(0.03)

        return repeat

    def tick():
        Job.objects.update(due_at=timezone.now())
        sweep()

    def work():
        for run in JobRun.objects.open():
            finish_run(run, timeout=20)

    together([busy(action) for action in (lambda: trigger(job, "test"), tick, tick, work, work)])
    runs = list(job.runs.order_by("pk"))
    assert all(a.ended_at <= b.started_at and a.end == b.start for a, b in pairwise(runs))
    assert [call.date_range.start for call in calls][:6] == [run.start for run in runs[:6]]


@pytest.mark.parametrize(("by_hand", "runs"), [(False, 1), (True, 2)])
def test_pausing_drops_a_tick_that_came_during_a_run_but_not_run_now(db, calls, by_hand, runs):
    job = make_job(cron="* * * * *")
    trigger(job, "test")
    job.store(due_at=timezone.now())
    sweep()
    if by_hand:
        trigger(job, "Ada")
    job.paused = True
    job.save()
    finish(job)
    assert list(job.runs.order_by("pk").values_list("trigger", flat=True)) == ["test", "Ada"][:runs]
