import pytest
from django.db import connection

import edl
from connectors.lifecycle import delete_connector, disable_connector, enable_connector
from connectors.outbound.dispatch import dispatch
from datasources.datasets.loading import process_of
from datasources.models import Source
from datasources.sources.upload import store_upload
from edl.engine.summaries import waiting_for
from edl.engine.worker import perform
from edl.errors import Held, Hold
from edl.models import Request
from edl.states import Status
from edl.validations import Validation
from scheduler.jobs.children import children_of
from scheduler.jobs.documents import change_settings
from scheduler.jobs.runs import trigger
from scheduler.models import Job, Route
from scheduler.routes.handlers import Handler
from tests import loading
from tests.connecting import make_connector, pipe
from tests.jobs import finish, make_job, run_job
from tests.sources import folder_source, loads, make_source, products, put, send
from tests.streams import make_stream, sent


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def source(db, inbox):
    return folder_source(inbox, quiet_seconds=0)


def test_rejected_items_and_nothing_new_are_successes(database, source, inbox):
    put(inbox, "a.csv", "sku,price\nA,1.5\nB,dear\n")
    job = make_job(source=source)
    run = run_job(job)
    (load,) = loads(source)
    assert (run.successful, run.response, products()) == (True, f"{load}: 1 item was rejected.", {"A": "1.5"})
    assert load.context.items() >= run.context.items()
    assert (source.imports.get().since, source.imports.get().until) == (run.start, run.end)
    again = run_job(job)
    assert (again.successful, again.response[:20]) == (True, "There is no new file")


def test_the_end_of_a_load_that_a_fetch_queued_wakes_the_run(source, inbox):
    put(inbox, "a.csv", "sku,price\nA,1\n")
    run = trigger(make_job(source=source), "test")
    perform("request", run.request_id)
    loading.finish(run.children.get())
    perform("request", run.request_id)
    assert perform("request", run.request_id) is None
    loading.finish(loads(source)[0])
    assert perform("request", run.request_id)


@pytest.mark.parametrize(("content", "cause"), [("name\nA\n", "no key field"), (None, "No file in")])
def test_a_file_that_is_unreadable_or_missing_fails_the_run(source, inbox, content, cause):
    if content:
        put(inbox, "a.csv", content)
    run = run_job(make_job(source=source))
    assert (run.successful, run.request.status, cause in run.response) == (False, Status.ERROR, True)
    assert Job.objects.get().previous_end is None


def test_a_held_load_fails_the_run(source, inbox):
    class Holding(Validation):
        def on_start(self, request):
            if request.origin == source.origin:
                raise Held([Hold("short", "It looks too short.", [])])

    put(inbox, "a.csv", "sku,price\nA,1\n")
    with loading.registered("holding", Holding):
        run = run_job(make_job(source=source))
    assert not run.successful
    assert run.response.startswith(f"{loads(source)[0]} failed: Held: It looks too short.")


def test_a_connector_is_fed_by_its_sources_and_waited_for_while_it_is_disabled(source, inbox):
    connector = make_connector(pipe("LoadDataset", dataset="products"))
    job = make_job(connector=connector)
    assert 'No source feeds the connector "feed"' in run_job(job).response
    Source.objects.update(process=connector.process)
    put(inbox, "a.csv", "sku,price\nA,2\n")
    run = trigger(job, "test")
    perform("request", run.request_id)
    loading.finish(run.children.get())
    disable_connector(connector)
    perform("request", run.request_id)
    run.request.refresh_from_db()
    assert "disabled" in waiting_for(run.request)
    enable_connector(connector)
    assert (finish(job).successful, products()) == (True, {"A": "2"})
    with pytest.raises(edl.Refused, match='The job "sync" runs this connector'):
        delete_connector(connector)


@pytest.mark.parametrize("has_input", [True, False])
def test_a_process_gets_the_range_and_the_props_as_context(db, has_input):
    seen = []
    noting = type("Noting", (edl.Processor,), {"process_item": lambda self, item: seen.append(self.context)})
    with loading.registered("noting", noting):
        job = make_job(process=loading.make_process("noting", has_input=has_input))
        change_settings(job, {"props": {"depot": "north"}})
        run = run_job(job)
    dates = {"start": "1970-01-01T00:00:00+00:00", "end": run.end.isoformat()}
    assert (run.successful, seen) == (True, [{"job": "sync", **dates, "props": {"depot": "north"}}])


def test_the_jobs_props_lie_over_those_of_the_route(db, calls):
    Route.objects.create(key="fc.connect.sync", handler="noting", props={"page-size": 500, "depot": "south"})
    job = make_job(route="fc.connect.sync")
    change_settings(job, {"props": {"depot": "north"}})
    run_job(job)
    assert calls[0].props == {"page-size": 500, "depot": "north"}


def test_a_handler_fetches_outside_a_transaction_and_may_reject_what_it_fetched(db):
    class Fetching(Handler):
        def fetch(self):
            assert not connection.in_atomic_block
            yield from ({"n": n} for n in range(self.props["count"]))

        def handle(self, item):
            if item["n"] == 0:
                raise edl.Reject("Too small.")

    with loading.registered("fetching", Fetching):
        job = make_job(handler="fetching")
        assert "KeyError" in run_job(job).response
        for count, counts in ((3, {"read": 3, "processed": 2, "rejected": 1}), (0, {})):
            change_settings(job, {"props": {"count": count}})
            run = run_job(job)
            assert (run.successful, loading.counts(run.children.get())) == (True, counts)


def test_a_run_waits_for_what_its_handler_submits(db, calls):
    process = process_of(loading.make_dataset(sku="text", price="decimal"))
    calls.then = lambda handler: str(handler.submit(process, [{"sku": "A", "price": 3}]))
    run = run_job(make_job())
    assert ([child.status for child in children_of(run)], products()) == ([Status.SUCCESS] * 2, {"A": "3"})


def test_a_stream_sends_when_its_job_runs(db, receiver):
    dataset = loading.make_dataset(sku="text")
    job = make_job(stream=make_stream(receiver, dataset=dataset, continuous=False))
    loading.run(dataset, "sku\nA\n")
    run = trigger(job, "test")
    perform("request", run.request_id)
    run.request.refresh_from_db()
    assert waiting_for(run.request) == 'Waiting for the stream "to-shop".'
    loading.finish(dispatch(job.stream_id, wake=False))
    assert Request.objects.get(pk=run.request_id).due_at is None
    assert (finish(job).successful, [item["sku"] for item in sent(receiver)]) == (True, ["A"])


def test_new_data_starts_a_job_once_it_is_loaded(db, calls):
    source = make_source("push")
    job, paused = make_job(after_source=source), make_job("paused", after_source=source, paused=True)
    send(source, "READY_TO_PROCESS", [{"sku": "A", "price": 1}])
    assert not job.runs.exists()
    load = loading.finish(loads(source)[0])
    run = finish(job)
    assert (run.trigger, run.started_at >= load.executed_at) == ("New data of acme", True)
    assert not paused.runs.exists()


def test_a_job_is_not_started_by_what_it_imported_itself(source, inbox):
    put(inbox, "a.csv", "sku,price\nA,1\n")
    job = make_job(source=source, after_source=source)
    run_job(job)
    assert job.runs.count() == 1


def test_only_a_success_starts_the_jobs_that_follow(database, calls):
    first = make_job()
    second = make_job("second", after_job=first)
    calls.then = lambda handler: 1 / 0
    run_job(first)
    assert not second.runs.exists()
    calls.then = None
    run_job(first)
    assert finish(second).trigger == "Success of sync"


class Refusing(Validation):
    def on_start(self, request):
        if request.origin.startswith("source:"):
            raise edl.Refused("The books are closed.")


@pytest.mark.parametrize("type", ["remote", "upload"])
def test_the_next_runs_take_on_a_load_that_failed(db, inbox, type):
    if type == "upload":
        store_upload(source := make_source("upload"), b"sku,price\nA,1\n", "a.csv")
    else:
        source = folder_source(inbox, quiet_seconds=0)
        put(inbox, "a.csv", "sku,price\nA,1\n")
    job = make_job(source=source)
    with loading.registered("refusing", Refusing):
        assert ["books are closed" in run_job(job).response for _ in range(2)] == [True, True]
    assert Job.objects.get().previous_end is None
    run = run_job(job)
    assert (run.successful, run.start.year, products(), len(loads(source))) == (True, 1970, {"A": "1"}, 1)


@pytest.mark.parametrize("full_feed", [False, True])
def test_a_failed_file_counts_until_a_newer_full_feed_replaces_it_or_it_is_discarded(db, inbox, full_feed):
    source = folder_source(inbox, quiet_seconds=0)
    source.process.options["full_feed"] = full_feed
    source.process.save()
    job = make_job(source=source)
    put(inbox, "a.csv", "name\nA\n")
    assert not run_job(job).successful
    put(inbox, "b.csv", "sku,price\nB,2\n", minute=1)
    assert (run_job(job).successful, products()) == (full_feed, {"B": "2"})
    edl.discard_request(loads(source)[0])
    assert run_job(job).successful


def test_a_renamed_job_still_takes_on_the_load_that_failed(db, inbox):
    job = make_job(source=folder_source(inbox, quiet_seconds=0))
    put(inbox, "a.csv", "name\nA\n")
    assert not run_job(job).successful
    job.key = "renamed"
    job.save()
    assert not run_job(job).successful
