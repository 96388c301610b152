"""Requests that take their turn in several queues."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, connections, transaction

from datasources.datasets.fields import change_field, field_named
from edl import Processor, cancel_request
from edl.engine.inline import work_on
from edl.engine.steering import park
from edl.engine.submission import submit
from edl.engine.turns import join_queue
from edl.engine.wakeups import Broker
from edl.engine.worker import take_through
from edl.inputs.forgetting import forget_items
from edl.models import Seat
from edl.tasks import work
from tests.loading import finish, make_dataset, make_process, records, registered, run
from tests.waiting import until


class Both(Processor):
    target, further_targets = "b", ("a",)

    def process_item(self, item):
        return None


@pytest.fixture
def both():
    with registered("both", Both):
        yield


def test_a_processor_may_name_its_own_target_among_the_further_ones(sqlite, both, monkeypatch):
    monkeypatch.setattr(Both, "further_targets", ("a", "b"))
    assert work_on(submit(make_process("both"), [{"sku": "x"}]), timeout=3).status == "SUCCESS"


def test_those_who_wait_need_not_look_through_the_seats_of_ended_requests(sqlite, both):
    process = make_process("both")
    done, cancelled, waiting = (submit(process, [{"sku": "x"}]) for _ in range(3))
    finish(done)
    cancel_request(cancelled)
    assert [seat.request for seat in Seat.objects.exclude(turn=None)] == [waiting]


def test_a_purge_locks_targets_in_the_same_order_as_a_submission(postgresql, both):
    request = run(make_process("both"), [{"sku": "x"}])
    client = request.organization.client_id

    def purge():
        try:
            return forget_items(request)
        finally:
            connections.close_all()

    def someone_waits():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
            return cursor.fetchone()

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            join_queue(client, "a")
            purged = pool.submit(purge)
            until(someone_waits, 10)
            join_queue(client, "b")
        assert purged.result()


def test_a_request_forgets_what_it_looked_up_before_it_had_its_turn(sqlite):
    dataset = make_dataset(sku="text", price="integer")
    process = make_process("load-dataset", options={"dataset": "products"}, synchronous=True)
    request = submit(process, [{"code": "a", "price": 1}], wake=False)
    change_field(field_named(dataset, "sku"), name="code", force=True)
    take_through(request)
    assert records(dataset) == [{"code": "a", "price": 1}]


@pytest.mark.parametrize("seed", range(2))
def test_wake_ups_alone_take_every_queue_to_its_end_in_order(database, monkeypatch, seed):
    chance, messages, applied = random.Random(seed), [], []
    monkeypatch.setattr(Broker, "reachable", lambda: True)
    monkeypatch.setattr(Broker, "send", lambda task, *message, queue: not messages.append(message))

    class Anywhere(Processor):
        target = property(lambda self: self.context["targets"][0])
        further_targets = property(lambda self: self.context["targets"][1:])

        def process_item(self, item):
            applied.append(self.request)

    with registered("anywhere", Anywhere):
        process = make_process("anywhere")
        requests = [
            submit(process, [{}], context={"targets": chance.sample("abcd", chance.choice((1, 1, 2, 3)))})
            for _ in range(20)
        ]
        dropped = chance.sample(requests, 4)
        for number, request in enumerate(dropped):
            cancel_request(request) if number % 2 else park(request, "Held up.")
        while messages:
            work(*messages.pop(chance.randrange(len(messages))))
    for target in "abcd":
        expected = [each for each in requests if target in each.context["targets"] and each not in dropped]
        assert [each for each in applied if target in each.context["targets"]] == expected
