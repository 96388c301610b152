import os
import signal
import time

import pytest

from edl.engine.wakeups import SHORT_QUEUE
from edl.engine.worker import MAX_CRASHES
from edl.models import Line
from tests.cluster.doubling import doubled_messages
from tests.cluster.receipts import (
    COMMIT_ITEMS,
    ITEMS,
    MID_WINDOW,
    RECORD_SIZE,
    assert_exactly_once,
    assert_held_in_mid_window,
    ended,
    feed,
    written,
)
from tests.cluster.stack import LEASE_SECONDS, frozen
from tests.loading import counts, errors, make_dataset, process_of, records
from tests.servers.process import free_port
from tests.waiting import until


def held(stack, gate):
    """Submit a feed, and return its Request and the process that is in the middle of one of its windows."""
    pk = stack.submit("receipts", feed(gate))
    pid = gate.holds()
    assert_held_in_mid_window(pk)
    return pk, pid


def test_a_worker_killed_in_mid_window_loses_and_doubles_nothing(stack, gate):
    pk, pid = held(stack, gate)
    name = stack.kill_worker_of(pid)
    try:
        assert_exactly_once(pk)
    finally:
        stack.start_worker(name)


def test_a_worker_frozen_past_its_lease_commits_nothing_when_it_wakes(stack, gate):
    pk, pid = held(stack, gate)
    with frozen(pid):
        assert_exactly_once(pk)
        gate.open()
    line = Line.objects.get(request=pk, attempt__gt=1, position__range=(MID_WINDOW - RECORD_SIZE, MID_WINDOW))
    until(lambda: f"{line} pauses" in stack.output())  # It has woken, and found its transaction ended.
    assert_exactly_once(pk)


def test_an_item_that_outlasts_the_lease_keeps_its_worker(stack, gate):
    pk, _ = held(stack, gate)
    time.sleep(LEASE_SECONDS * 1.5)
    assert_held_in_mid_window(pk)
    gate.open()
    assert_exactly_once(pk)


def test_messages_flushed_from_redis_are_sent_again(stack):
    workers = [stack.programs[name].pid for name in "ab"]
    with frozen(workers[0]), frozen(workers[1]):
        time.sleep(1.1)  # Until the pops that they had asked for have timed out.
        pk = stack.submit("receipts", feed())
        until(lambda: stack.redis.waiting_in(SHORT_QUEUE))
        stack.redis.flush()
    assert_exactly_once(pk)


def test_redis_can_be_down_during_a_submit_and_restart_in_mid_window(stack, gate):
    first, _ = held(stack, gate)
    stack.redis.stop()
    second = stack.submit("receipts", feed())
    gate.open()
    stack.redis.start()
    assert_exactly_once(first)
    assert_exactly_once(second)


def test_a_frozen_redis_does_not_hang_a_submit(stack):
    with frozen(stack.redis.process.pid):
        pk = stack.submit("receipts", feed())
    assert_exactly_once(pk)


def test_postgresql_can_crash_in_mid_window(stack, gate):
    pk, _ = held(stack, gate)
    stack.crash_postgres()
    gate.open()
    time.sleep(1)
    stack.postgres.start()
    assert_exactly_once(pk)
    assert_exactly_once(stack.submit("receipts", feed()))


def test_every_message_can_be_delivered_twice(stack):
    items = feed()
    items[MID_WINDOW]["bad"] = True
    with doubled_messages(stack.redis) as repeated:
        pk = stack.submit("receipts", items)
        request = ended(pk)
    assert repeated.count("edl.work") > ITEMS / RECORD_SIZE
    assert counts(request) == {"read": ITEMS, "created": ITEMS - 1, "rejected": 1}
    assert errors(request) == [f"Item {MID_WINDOW + 1}: This receipt is bad."]
    assert written(pk) == [number for number in range(ITEMS) if number != MID_WINDOW]


def test_a_line_that_keeps_killing_its_worker_ends_in_error_and_the_others_go_on(stack):
    items = feed()
    items[MID_WINDOW]["deadly"] = True
    request = ended(stack.submit("receipts", items), timeout=120)
    lost = range(MID_WINDOW - MID_WINDOW % COMMIT_ITEMS, MID_WINDOW - MID_WINDOW % RECORD_SIZE + RECORD_SIZE)
    assert request.status == "ERROR"
    assert f"died {MAX_CRASHES} times" in Line.objects.get(request=request, status="ERROR").error
    assert counts(request) == {"read": ITEMS, "created": ITEMS - len(lost), "rejected": len(lost)}
    assert written(request.pk) == [number for number in range(ITEMS) if number not in lost]


def test_a_child_forked_in_place_of_a_dead_one_can_use_polars(stack, gate):
    pk, pid = held(stack, gate)
    os.kill(pid, signal.SIGKILL)
    assert_exactly_once(pk)
    dataset = make_dataset(price="decimal")
    items = [{"sku": f"{number:05}", "price": "1.50"} for number in range(40_000)]
    request = ended(stack.submit(process_of(dataset).key, items))
    assert counts(request) == {"read": 40_000, "created": 40_000}
    assert len(records(dataset)) == 40_000


@pytest.mark.parametrize(("command", "sign"), [("listen", "is listening"), ("serve", "http://")])
def test_a_server_that_starts_before_postgresql_waits_for_it(stack, command, sign):
    installation = stack.installation
    stack.crash_postgres()
    server = installation.start(command, *(["--port", free_port()] if command == "serve" else []))
    try:
        until(lambda: "database" in installation.output(server), timeout=90)
        stack.postgres.start()
        until(lambda: server.poll() is not None or sign in installation.output(server), timeout=90)
        assert server.poll() is None
    finally:
        server.kill()
        server.wait()
