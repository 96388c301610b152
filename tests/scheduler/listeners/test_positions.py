import pytest

from scheduler.models import Burst, Listener, ListenerLease, ListenerPosition
from tests.loading import make_process
from tests.queues import RedisQueue, numbers
from tests.servers.redis import Redis
from tests.waiting import until

PROPS = {"process": "receipts"}


@pytest.fixture(params=["redis", "kafka"])
def log(request):
    return request.getfixturevalue(f"{request.param}_queue")


@pytest.fixture
def read(listening):
    """Send these numbers, and listen until the last has been applied. Then let the receipts expire."""
    make_process("receipts")

    def send_and_listen(queue, *sent):
        queue.send(*({"number": number} for number in sent))
        before = numbers().count(sent[-1])
        with listening():
            until(lambda: numbers().count(sent[-1]) > before, timeout=30)
        Burst.objects.all().delete()

    return send_and_listen


def lose_the_group(listener):
    """The broker knows as little of another group as of one that has expired."""
    listener.connection = listener.connection | {"group": "another"}
    listener.save()


@pytest.mark.parametrize("change", ["rename", "replace", "lose the group"])
def test_nothing_is_read_twice(database, log, new_listener, read, change):
    listener = new_listener(log, props=PROPS)
    read(log, 1, 2)
    if change == "rename":
        Listener.objects.update(key="sales")
    elif change == "replace":
        listener.delete()
        new_listener(log, key="sales", props=PROPS)
    else:
        lose_the_group(listener)
    read(log, 3)
    assert numbers() == [1, 2, 3]


def test_a_listener_without_a_position_takes_that_of_its_group(log, new_listener, read, listening):
    listener = new_listener(log, props=PROPS)
    read(log, 1, 2)
    ListenerPosition.objects.all().delete()
    with listening():
        until(ListenerLease.objects.filter(state="LISTENING").exists, timeout=30)
    lose_the_group(listener)
    read(log, 3)
    assert numbers() == [1, 2, 3]


def test_a_restored_database_gets_the_messages_that_it_lacks(log, new_listener, read):
    new_listener(log, props=PROPS)
    read(log, 1)
    backup = ListenerPosition.objects.get()
    read(log, 2)
    backup.save()
    read(log, 3)
    assert numbers() == [1, 2, 2, 3]


def test_a_group_that_is_destroyed_while_it_is_read_goes_on(redis_queue, new_listener, read, listening):
    new_listener(redis_queue, props=PROPS)
    read(redis_queue, 1, 2)
    redis_queue.client.xdel(redis_queue.name, redis_queue.client.xrange(redis_queue.name)[-1][0])
    with listening():
        until(ListenerLease.objects.filter(state="LISTENING").exists)
        redis_queue.client.xgroup_destroy(redis_queue.name, "loadbay.orders")
        redis_queue.send({"number": 3})
        until(lambda: 3 in numbers())
    assert numbers() == [1, 2, 3]


@pytest.mark.parametrize("count", [1, 3])
def test_a_stream_that_was_made_anew_is_read_from_its_start(redis_queue, new_listener, listening, count):
    def read_all(first, last):
        redis_queue.client.delete(redis_queue.name)
        for id, number in enumerate(range(first, last + 1), 1):
            redis_queue.client.xadd(redis_queue.name, {"body": f'{{"number": {number}}}'}, id=f"{id}-0")
        with listening():
            until(lambda: last in numbers())

    new_listener(redis_queue, key="till")
    read_all(1, 2)
    read_all(3, 2 + count)
    assert numbers() == list(range(1, 3 + count))


def test_a_queue_of_the_same_name_on_another_server_is_read_whole(redis_queue, new_listener, read):
    with Redis() as server:
        other = RedisQueue(server)
        other.name = redis_queue.name
        other.send({"number": 2})
        first = new_listener(redis_queue, props=PROPS)
        read(redis_queue, 1)
        first.delete()
        new_listener(other, props=PROPS)
        read(other, 3)
    assert numbers() == [1, 2, 3]


def test_a_listener_for_another_process_starts_at_the_oldest_message(redis_queue, new_listener, read):
    first = new_listener(redis_queue, props=PROPS)
    read(redis_queue, 1)
    first.delete()
    make_process("receipts", key="copies")
    new_listener(redis_queue, key="copies", props={"process": "copies"})
    read(redis_queue, 2)
    assert numbers() == [1, 1, 2]
