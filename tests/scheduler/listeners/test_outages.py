"""A handler's call fails: for every message, which is an outage, or for some, which are given up."""

import json
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

import edl
from edl.models import Line, Request
from scheduler.listeners import dispatch
from scheduler.models import FailedMessage, Listener, Route
from scheduler.routes.handlers import Handler
from tests.loading import registered
from tests.queues import envelope
from tests.waiting import until


@pytest.fixture
def shop(redis_queue, new_listener, settings, monkeypatch):
    """What the handler calls. It fails for the numbers in `failing`."""
    settings.LOADBAY_FIRST_PAUSE_SECONDS = 0.0001
    monkeypatch.setattr(dispatch, "PAUSES_FOR_EACH", 3)
    shop = SimpleNamespace(failing=set(), error=edl.Unavailable, tries=[], taken=set())
    shop.send = lambda *numbers: redis_queue.send(
        *({"number": number} for number in numbers), key=lambda body: str(body["number"])
    )

    class Calling(Handler):
        def handle(self, item):
            shop.tries.append(item["number"])
            if item["number"] in shop.failing:
                raise shop.error("No answer.")
            shop.taken.add(item["number"])

    with registered("calling", Calling):
        new_listener(redis_queue, key="calling", retry=0, visibility_timeout=0, pool_size=1)
        yield shop


def dead():
    return sorted(json.loads(bytes(row.body))["number"] for row in FailedMessage.objects.filter(state="DEAD"))


def keep_sending(send, condition):
    Listener.objects.update(visibility_timeout=1)
    until(lambda: send() or condition(), interval=0.3)


@pytest.mark.parametrize("error", [edl.Unavailable, TimeoutError])
def test_a_message_that_always_breaks_the_call_is_buried(shop, listening, redis_queue, error):
    shop.failing, shop.error = {2}, error
    shop.send(1, 2, 3)
    with listening():
        until(FailedMessage.objects.exists)
        keep_sending(lambda: shop.send(4), dead)
        ((body, notes),) = until(redis_queue.dead_letters)
    assert (json.loads(body), "No answer" in notes["loadbay-cause"]) == ({"number": 2}, True)
    assert Request.objects.earliest("pk").processed == 2


def test_several_such_messages_in_a_row_stop_no_other(shop, listening):
    shop.failing = {1, 2}
    shop.send(1, 2, 3)
    with listening():
        until(lambda: FailedMessage.objects.count() == 2)
    assert shop.taken == {3}


def test_an_outage_sets_nothing_aside_while_the_next_message_fails_too(shop, listening):
    shop.failing = set(range(50))
    shop.send(*range(50))
    with listening():
        until(lambda: Line.objects.filter(pauses__gt=7).exists())
        assert (FailedMessage.objects.count(), Request.objects.get().rejected) == (0, 0)
        shop.failing = set()
        until(lambda: Request.objects.get().status == "SUCCESS")
    assert Request.objects.get().processed == 50


def test_a_lone_message_uses_no_try_until_another_gets_through(database, shop, listening):
    shop.failing = {1}
    shop.send(1)
    with listening():
        until(lambda: shop.tries.count(1) > 6)
        assert list(FailedMessage.objects.values_list("state", "tries")) == [("RETRYING", 0)]
        keep_sending(lambda: shop.send(2), lambda: dead() == [1])
    assert shop.taken == {2}


def test_a_message_that_went_before_the_outage_costs_the_next_no_try(shop, listening):
    shop.failing = {2}
    shop.send(1, 2)
    with listening():
        until(FailedMessage.objects.exists)
        shop.failing = set()
        until(lambda: dead() or shop.taken == {1, 2})
    assert dead() == []


def test_an_outage_does_not_take_the_last_try_of_a_message_that_had_another_fault(shop, listening):
    Listener.objects.update(retry=1, visibility_timeout=100)
    shop.failing, shop.error = {1}, ValueError
    shop.send(1)
    with listening():
        until(FailedMessage.objects.exists)
        shop.send(2)
        until(Request.objects.filter(status="SUCCESS").exists)
        shop.error = edl.Unavailable
        FailedMessage.objects.update(due_at=timezone.now())
        failure = until(FailedMessage.objects.filter(cause__contains=dispatch.UNSERVED).first)
    assert (failure.state, failure.tries) == ("RETRYING", 1)


def test_one_routes_outage_makes_no_dead_letter_while_other_routes_work(shop, listening, redis_queue):
    def send(route, number):
        redis_queue.send(envelope({"number": number}, name=route), key=route)

    Route.objects.bulk_create(Route(key=key, handler="calling") for key in ("sale", "refund"))
    shop.failing = {1}
    send("sale", 1)
    with listening():
        until(FailedMessage.objects.exists)
        failure, before = FailedMessage.objects.all(), shop.tries.count(1)
        keep_sending(
            lambda: send("refund", 2), lambda: failure.get().tries or shop.tries.count(1) > before + 3
        )
        assert list(failure.values_list("state", "tries")) == [("RETRYING", 0)]
        shop.failing = set()
        until(lambda: shop.taken == {1, 2})


def test_a_lone_message_outlasts_a_weekend_and_is_given_up_after_a_week(shop, listening):
    shop.failing = {1}
    shop.send(1)
    with listening():
        until(FailedMessage.objects.exists)
        Request.objects.update(requested_at=timezone.now() - timedelta(days=4))
        before = shop.tries.count(1)
        until(lambda: dead() or shop.tries.count(1) > before + 2)
        assert dead() == []
        Request.objects.update(requested_at=timezone.now() - timedelta(days=8))
        until(lambda: dead() == [1])
