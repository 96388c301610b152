import threading
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from edl.engine.leases import LeaseLost
from edl.models import Request
from edl.states import Stage
from scheduler.listeners.brokers.redis import RedisStream
from scheduler.listeners.brokers.types import listener_types
from scheduler.listeners.leases import ReadingLease
from scheduler.listeners.purging import purge
from scheduler.models import Burst, Intake, Listener, ListenerLease, Receipt, Route, Setup
from tests.members import make_organization
from tests.queues import RedisQueue, SqsQueue, envelope, exported, numbers, settled
from tests.servers.redis import Redis
from tests.shop.gates import Gate
from tests.shop.handlers import Till
from tests.shop.models import Receipt as Sale
from tests.waiting import until


def state():
    return ListenerLease.objects.values_list("state", "detail").first() or ("", "")


def test_each_body_is_an_item_of_the_process_in_the_props(queue, apply, new_listener, listening):
    apply("""
        datasets: [{key: stock, key_fields: [sku], fields: {sku: text, price: decimal}}]
        processes: [{key: load-stock, processor: load-dataset, options: {dataset: stock}}]
    """)
    new_listener(queue, props={"process": "load-stock"})
    queue.send(*({"sku": f"s{n % 5}", "price": n} for n in range(25)), key=lambda body: body["sku"])
    queue.send(b'\xef\xbb\xbf{\r\n "sku": "s0",\r\n "price": 0.12345678901234567891}', key="s0")
    with listening():
        until(lambda: settled() == 26)
    assert [Decimal(record["price"]) for record in exported("stock")] == [
        Decimal("0.12345678901234567891"),
        21,
        22,
        23,
        24,
    ]
    assert Request.objects.count() < 26
    assert not Intake.objects.exists()


def test_a_message_whose_acknowledgement_was_lost_is_recognised(queue, new_listener, listening, monkeypatch):
    kind, calls = listener_types[queue.type], []
    acknowledge = kind.acknowledge

    def lose_the_first(self, messages):
        calls.append(len(messages))
        if len(calls) == 1:
            assert Receipt.objects.count() == len(messages)
            raise ConnectionError("The broker went away.")
        acknowledge(self, messages)
        calls.append("done")

    monkeypatch.setattr(kind, "acknowledge", lose_the_first)
    new_listener(queue, key="till")
    queue.send({"number": 1}, {"number": 1}, {"number": 2})
    with listening():
        until(lambda: "done" in calls and settled() == 3)
    assert numbers() == [1, 1, 2]


def test_an_envelope_goes_to_its_route_and_retailer(redis_queue, new_listener, listening):
    shop = make_organization("100", "default")
    Route.objects.create(key="sale", handler="till", props={"add": 1000})
    new_listener(redis_queue, key="till", props={"add": 10})
    redis_queue.send(envelope({"number": 1}, retailerId=100), {"number": 2})
    with listening():
        until(lambda: settled() == 2)
    assert sorted(numbers()) == [12, 1001]
    assert Request.objects.get(pk=Sale.objects.get(number=1001).request).organization == shop


def test_a_standard_queue_is_read_by_its_url(moto, new_listener, listening, monkeypatch):
    standard = SqsQueue(moto, fifo=False)
    new_listener(standard, key="till")
    monkeypatch.setenv("ORDERS_QUEUE", standard.url)
    standard.send({"number": 1}, b"not JSON")
    with listening():
        until(lambda: standard.dead_letters() and settled() == 1)
    assert numbers() == [1]


def test_pool_size_is_how_many_run_at_once_in_threads_named_by_the_prefix(
    postgresql, redis_queue, new_listener, listening, monkeypatch
):
    together, names = threading.Barrier(3, timeout=10), set()

    def handle(self, item):
        if (name := threading.current_thread().name) not in names:
            names.add(name)
            together.wait()

    monkeypatch.setattr(Till, "handle", handle)
    new_listener(redis_queue, key="till", pool_size=3, prefix="cashier")
    redis_queue.send(*({"number": n} for n in range(30)), key=lambda body: str(body["number"]))
    with listening():
        until(lambda: settled() == 30)
    assert names == {"cashier-1", "cashier-2", "cashier-3"}


def test_a_new_pool_size_lets_no_message_overtake(postgresql, redis_queue, new_listener, listening, tmp_path):
    gate = Gate(tmp_path / "gate")
    new_listener(redis_queue, key="till", pool_size=1)
    redis_queue.send({"number": 1, "gate": str(gate.path)})
    with listening():
        gate.holds()
        first = ListenerLease.objects.get().holder
        Listener.objects.update(pool_size=7)
        until(lambda: ListenerLease.objects.get().holder not in ("", first))
        redis_queue.send({"number": 2})
        with pytest.raises(TimeoutError):
            until(numbers, timeout=0.5)
        gate.open()
        until(lambda: settled() == 2)
    assert numbers() == [1, 2]


def test_no_pull_asks_for_more_than_the_pull_size(redis_queue, new_listener, listening, monkeypatch):
    sizes, pull = [], RedisStream.pull
    monkeypatch.setattr(RedisStream, "pull", lambda *given: sizes.append(len(got := pull(*given))) or got)
    new_listener(redis_queue, key="till", max_allowed_pull_size=4)
    redis_queue.send(*({"number": n} for n in range(10)))
    with listening():
        until(lambda: settled() == 10)
    assert sizes[:3] == [4, 4, 2]
    assert Request.objects.filter(stage=Stage.DONE).count() == 1


def test_listeners_start_stop_and_change_without_a_restart(redis_queue, new_listener, listening):
    Setup(available_listeners=["sqs"]).save()
    with listening():
        new_listener(redis_queue, key="till")
        until(lambda: "available-listeners" in state()[1])
        Setup(available_listeners=["redis"]).save()
        until(lambda: state()[0] == "LISTENING")
        Listener.objects.update(name="NO_SUCH_QUEUE_VARIABLE")
        until(lambda: state()[0] == "FAILED")
        assert "NO_SUCH_QUEUE_VARIABLE is not set" in state()[1]
        redis_queue.send({"number": 1})
        Listener.objects.update(name="ORDERS_QUEUE", props={"add": 5})
        until(lambda: numbers() == [6])


def test_a_broker_that_goes_away_is_reconnected_to(new_listener, listening):
    with Redis() as server, listening():
        source = RedisQueue(server)
        new_listener(source, key="till")
        until(lambda: state()[0] == "LISTENING")
        server.stop()
        until(lambda: state()[0] == "RECONNECTING")
        server.start()
        source.send({"number": 1})
        until(lambda: numbers() == [1])


def test_a_reader_that_lost_its_lease_stores_nothing(database, redis_queue, new_listener):
    listener = new_listener(redis_queue)
    first, second = ReadingLease(listener), ReadingLease(listener)
    assert first.take()
    assert not second.take()
    ListenerLease.objects.update(until=timezone.now() - timedelta(seconds=1))
    assert second.take()
    with pytest.raises(LeaseLost), first.transaction():
        pytest.fail("It went on.")


def test_an_entry_that_a_former_reader_took_comes_in_its_place(redis_queue, new_listener):
    former, current = (
        RedisStream(listener, redis_queue.name) for listener in [new_listener(redis_queue)] * 2
    )
    former.connect()
    current.connect()
    redis_queue.send(b"1", b"2")
    assert [message.body for message in former.pull(1, 0)] == [b"1"]
    assert [message.body for message in current.pull(5, 0)] == [b"1", b"2"]


def test_only_old_receipts_that_the_broker_confirmed_are_purged(redis_queue, new_listener):
    listener = new_listener(redis_queue)
    for name, hours, acknowledged in [("old", 25, True), ("unconfirmed", 900, False), ("new", 23, True)]:
        at = timezone.now() - timedelta(hours=hours)
        burst = Burst.objects.create(listener=listener, size=1, received_at=at, acknowledged=acknowledged)
        Receipt.objects.create(digest=name, burst=burst)
    purge(listener)
    assert set(Receipt.objects.values_list("pk", flat=True)) == {"unconfirmed", "new"}
