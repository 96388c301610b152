import json

import pytest

import edl
from edl.engine.inline import work_on
from edl.models import Line, Request
from scheduler.listeners.dead_letters import discard, send_back
from scheduler.models import FailedMessage, Route
from tests.members import make_organization
from tests.queues import envelope, exported, numbers, settled
from tests.waiting import until

STOCK = """
    datasets: [{key: stock, key_fields: [sku], fields: {sku: text, count: integer}}]
    processes: [{key: load-stock, processor: load-dataset, options: {dataset: stock}}]
"""


@pytest.fixture
def broken(tmp_path):
    """While this file exists a message that names it fails, and adds a letter to it."""
    (path := tmp_path / "broken").touch()
    return path


def states():
    return list(FailedMessage.objects.order_by("pk").values_list("state", flat=True))


def copied(count=1):
    return until(lambda: FailedMessage.objects.exclude(copy="").count() == count)


def test_a_message_that_keeps_failing_is_buried_and_sent_back_once(queue, new_listener, listening, broken):
    new_listener(queue, key="till", retry=1)
    bad = {"number": 1, "broken": str(broken)}
    queue.send(bad, {"number": 2}, key=lambda body: str(body["number"]))
    with listening():
        copied()
        ((body, notes),) = queue.dead_letters()
        assert json.loads(body) == bad
        assert "ValueError: The till is broken." in notes["loadbay-cause"]
        assert (broken.read_text(), notes["loadbay-tries"], numbers()) == ("xx", "2", [2])
        broken.unlink()
        send_back(letter := FailedMessage.objects.get())
        with pytest.raises(edl.Refused, match="not a dead letter any more"):
            send_back(letter)
        copied(0)
        assert len(queue.dead_letters()) == (queue.type == "kafka")
        # Someone also moves the copy back, with the broker's own tools.
        queue.send(body, key="1", notes=notes)
        queue.send({"number": 3}, key="1")
        until(lambda: 3 in numbers())
    assert numbers() == [2, 1, 3]
    assert not Line.objects.filter(status="ERROR").exists()


def test_a_copy_that_is_moved_back_runs_its_error_line(redis_queue, new_listener, listening, broken):
    new_listener(redis_queue, key="till", retry=0)
    redis_queue.send({"number": 1, "broken": str(broken)})
    with listening():
        copied()
        ((body, notes),) = redis_queue.dead_letters()
        broken.unlink()
        redis_queue.send(body, body, notes=notes)
        until(lambda: states() == ["SETTLED"])
    assert (numbers(), Request.objects.get().status) == ([1], "SUCCESS")


def test_what_goes_nowhere_is_buried_at_once_with_its_cause(redis_queue, new_listener, listening):
    make_organization("other")
    Route.objects.create(key="sale", handler="till")
    new_listener(redis_queue)
    causes = {
        b'{"number": ': "not valid JSON",
        b"": "it is empty",
        b'{"a": "\xff"}': "not UTF-8",
        b"[1]": "of the form",
        b'{"a":' + b"[" * 5000 + b"]" * 5000 + b"}": "nested more than 100",
        b'{"number": 1}': "goes to no route",
        json.dumps(envelope({}, accountId="other")).encode(): 'for the account "other"',
        json.dumps(envelope({}, retailerId="7\0")).encode(): "There is no organization",
        json.dumps(envelope({}, name="\ud800")).encode(): "not valid JSON",
        json.dumps(envelope({"number": 5}, name="later")).encode(): 'There is no route "later"',
    }
    redis_queue.send(*causes, envelope({"number": 1}), key=b"\0\xff")
    with listening():
        copied(len(causes))
        for body, notes in redis_queue.dead_letters():
            assert causes[body] in notes["loadbay-cause"]
        letter = FailedMessage.objects.get(cause__contains="later")
        with pytest.raises(edl.Refused, match="There is no route"):
            send_back(letter)
        Route.objects.create(key="later", handler="till")
        send_back(letter)
        until(lambda: settled() == 2)
    assert numbers() == [1, 5]


def test_later_messages_with_the_key_wait_for_a_retry(database, redis_queue, new_listener, listening, broken):
    new_listener(redis_queue, key="till", retry=50, pool_size=3)
    redis_queue.send({"number": 1, "broken": str(broken)}, {"number": 2})
    with listening():
        until(lambda: states() == ["RETRYING", "HELD"])
        redis_queue.send({"number": 3})
        redis_queue.send({"number": 9}, key="other")
        until(lambda: len(states()) == 3 and numbers() == [9])
        broken.unlink()
        until(lambda: settled() == 4)
    assert numbers() == [9, 1, 2, 3]


def test_a_dead_letter_frees_the_messages_behind_it(redis_queue, new_listener, listening, broken):
    new_listener(redis_queue, key="till", retry=0, visibility_timeout=600)
    redis_queue.send({"number": 1, "broken": str(broken)}, {"number": 2})
    with listening():
        until(lambda: states() == ["DEAD", "SETTLED"], timeout=5)
    assert numbers() == [2]


def test_a_message_sent_back_overwrites_nothing_newer(redis_queue, apply, new_listener, listening):
    apply(STOCK)
    new_listener(redis_queue, props={"process": "load-stock"}, retry=0)
    redis_queue.send({"sku": "b", "count": 1}, {"sku": "a", "count": "many", "name": "old", "size": "L"})
    with listening():
        copied()
        assert 'count: "many"' in redis_queue.dead_letters()[0][1]["loadbay-cause"]
        redis_queue.send({"sku": "a", "count": 7, "name": "new"})
        until(lambda: settled() == 1)
        send_back(FailedMessage.objects.get())
        copied(0)
    assert exported("stock")[0] == {"sku": "a", "count": 7, "name": "new", "size": "L"}


def test_the_messages_of_a_request_that_fails_whole_are_buried(redis_queue, apply, new_listener, listening):
    apply(STOCK)
    new_listener(redis_queue, props={"process": "load-stock"}, retry=1)
    redis_queue.send({"count": 1}, {"count": 2})
    with listening():
        copied(2)
        assert all("no key field" in notes["loadbay-cause"] for _, notes in redis_queue.dead_letters())
        edl.discard_request(Request.objects.get())
        copied(0)
    assert redis_queue.dead_letters() == []


def test_a_synchronous_process_fails_only_the_bad_message(redis_queue, apply, new_listener, listening):
    apply("processes: [{key: strict, processor: receipts, synchronous: true}]")
    new_listener(redis_queue, props={"process": "strict"}, retry=0)
    redis_queue.send({"number": 1}, {"number": 2, "bad": True}, {"number": 3})
    with listening():
        copied()
        until(lambda: settled() == 2)
    assert numbers() == [1, 3]


def test_mending_the_error_line_by_hand_settles_the_letter(redis_queue, new_listener, listening, broken):
    new_listener(redis_queue, key="till", retry=0)
    redis_queue.send({"number": 1, "broken": str(broken)})
    with listening():
        copied()
    broken.unlink()
    work_on(edl.process_line(Line.objects.get(status="ERROR")))
    with pytest.raises(edl.Refused):
        send_back(FailedMessage.objects.get())
    assert (numbers(), bytes(FailedMessage.objects.get().body)) == ([1], b"")


@pytest.mark.parametrize("field", ["sku", "name"], ids=["each has a line", "the request fails whole"])
def test_discarding_a_letter_closes_its_error(redis_queue, apply, new_listener, listening, field):
    apply(STOCK)
    new_listener(redis_queue, props={"process": "load-stock"}, retry=0)
    redis_queue.send({field: "a", "count": "many"}, {field: "b", "count": "few"})
    with listening():
        copied(2)
    first, second = FailedMessage.objects.order_by("position")
    discard(first, "ada")
    assert (states(), Request.objects.get().status) == (["SETTLED", "DEAD"], "ERROR")
    assert list(Line.objects.filter(status="ERROR").values_list("position", flat=True)) == [2] * (
        field == "sku"
    )
    discard(second, "ada")
    assert (Request.objects.get().status, Line.objects.filter(status="ERROR").count()) == ("VOIDED", 0)
