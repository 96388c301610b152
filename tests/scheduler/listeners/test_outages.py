"""A handler's call fails: for every message, which is an outage, or for some, which are given up."""

import json
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

import edl
from edl.models import Line, Request
from scheduler.listeners import dispatch
from scheduler.models import FailedMessage, Listener
from scheduler.routes.handlers import Handler
from tests.loading import registered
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


@pytest.mark.parametrize("error", [edl.Unavailable, TimeoutError])
def test_a_message_that_always_breaks_the_call_is_buried(shop, listening, redis_queue, error):
    shop.failing, shop.error = {2}, error
    shop.send(1, 2, 3)
    with listening():
        ((body, notes),) = until(redis_queue.dead_letters)
    assert (json.loads(body), "No answer" in notes["loadbay-cause"]) == ({"number": 2}, True)
    assert (shop.tries.count(2), Request.objects.get().processed) == (4, 2)


def test_several_such_messages_in_a_row_stop_no_other(shop, listening):
    shop.failing = {1, 2}
    shop.send(1, 2, 3)
    with listening():
        until(lambda: dead() == [1, 2])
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
        Listener.objects.update(visibility_timeout=1)
        until(lambda: shop.send(2) or dead() == [1], interval=0.5)
    assert shop.taken == {2}


def test_a_lone_message_is_given_up_after_a_day(shop, listening):
    shop.failing = {1}
    shop.send(1)
    with listening():
        until(FailedMessage.objects.exists)
        Request.objects.update(requested_at=timezone.now() - timedelta(hours=25))
        until(lambda: dead() == [1])
