from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from django.utils import timezone

from scheduler.jobs.documents import change_settings
from scheduler.models import Job
from tests.installation import LOADBAY
from tests.jobs import make_job
from tests.shop.models import Receipt
from tests.waiting import until


def test_two_beats_fifty_callers_and_a_killed_worker_never_overlap_a_job(stack, gate):
    installation = stack.installation
    beat = installation.start(
        "--app=project.celery", "beat", "--loglevel=INFO", program=LOADBAY.with_name("celery")
    )
    job = make_job("cash-up", handler="cashing-up", cron="0 0 1 1 *")
    change_settings(job, {"props": {"gate": str(gate.path)}})
    try:
        until(lambda: "is starting" in installation.output(beat), timeout=90)
        job.store(due_at=timezone.now())
        worker = gate.holds()
        assert Job.objects.get(pk=job.pk).remembered_trigger == ""

        address = "/fluent-connect/scheduler/add/default/default/cash-up"
        with ThreadPoolExecutor(50) as pool:
            replies = list(pool.map(stack.api.put, [address] * 50))
        assert {(reply.status_code, reply.json()["started"]) for reply in replies} == {(200, False)}

        stack.start_worker(stack.kill_worker_of(worker))
        until(lambda: job.runs.filter(successful=True).count() == 2, timeout=90, interval=0.2)
        assert beat.poll() is None
    finally:
        beat.terminate()
    runs = list(job.runs.order_by("pk"))
    assert [run.trigger.split()[0] for run in runs] == ["Schedule", "API"]
    assert all(a.ended_at <= b.started_at and a.end == b.start for a, b in pairwise(runs))
    assert [Receipt.objects.filter(request=run.children.get().pk).count() for run in runs] == [1, 1]
