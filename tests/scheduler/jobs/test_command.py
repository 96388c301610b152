"""`loadbay run job`."""

import pytest
from django.core.management import CommandError

from connectors.outbound import steering
from scheduler.jobs.runs import trigger
from tests.commands import command
from tests.jobs import make_job
from tests.loading import make_dataset, run
from tests.streams import make_stream, sent


def test_it_waits_for_a_run_of_its_own_also_of_a_paused_or_busy_job(database, calls):
    job = make_job(paused=True)
    assert command("run", "job", "sync")[1].startswith('The job "sync" has run.')
    trigger(job, "Someone else")
    command("run", "job", "sync")
    runs = job.runs.order_by("pk").values_list("trigger", "successful")
    assert list(runs) == [("loadbay run", True), ("Someone else", True), ("loadbay run", True)]


def test_it_fails_with_the_run(db, calls):
    make_job()
    calls.then = lambda handler: 1 / 0
    with pytest.raises(CommandError, match=r"has failed.*division by zero"):
        command("run", "job", "sync")
    with pytest.raises(CommandError, match="runs no stream"):
        command("run", "job", "sync", "--all")
    with pytest.raises(CommandError, match='There is no job "other"'):
        command("run", "job", "other")


def test_a_job_of_a_stream_sends_everything_and_stops_waiting_in_time(db, receiver):
    run(products := make_dataset(sku="text"), "sku\nA\n")
    make_job(stream=(stream := make_stream(receiver, dataset=products, continuous=False)))
    for options in ([], [], ["--all"]):
        command("run", "job", "sync", *options)
    assert sent(receiver) == [{"sku": "A"}] * 2
    run(products, "sku\nB\n")
    steering.pause(stream)
    with pytest.raises(CommandError, match="is still running"):
        command("run", "job", "sync", "--timeout", "0.2")
