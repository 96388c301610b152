from collections import deque
from datetime import timedelta

import pytest
from django.utils import timezone

from edl.engine import readiness
from edl.engine.submission import submit
from edl.engine.summaries import waiting_for
from edl.engine.sweep import sweep
from edl.engine.wakeups import Broker
from edl.models import Request
from edl.tasks import work


@pytest.fixture
def messages(monkeypatch):
    sent = deque()
    monkeypatch.setattr(Broker, "reachable", lambda: True)
    monkeypatch.setattr(Broker, "send", lambda task, *arguments, queue: sent.append(arguments) or True)
    return sent


def test_a_queue_of_small_requests_costs_one_message_each_and_keeps_its_order(process_with, messages):
    seen = []
    process = process_with({"process_item": lambda self, item: seen.append(item["n"])})
    requests = [submit(process, [{"n": number}]) for number in range(5)]
    sweep()
    assert waiting_for(requests[2]).startswith(f"Waiting for Request {requests[0].pk},")
    for request in requests:
        assert list(messages) == [("request", request.pk)]
        work(*messages.popleft())
    assert seen == [0, 1, 2, 3, 4]


def test_a_large_request_is_read_while_it_waits(process_with, messages):
    process = process_with({"process_item": lambda self, item: None})
    submit(process, [{"n": 1}])
    large = submit(process, [{"text": "x" * readiness.SHORT_BYTES}])
    work(*messages.pop())
    large.refresh_from_db()
    assert (large.stage, large.read) == ("WAIT", 1)


def test_the_sweep_finds_the_first_of_each_queue_without_any_message(process_with, messages):
    process = process_with({"target": property(lambda self: self.context["to"])})
    requests = [submit(process, [{}], context={"to": to}, wake=False) for to in "abab"]
    sweep()
    assert list(messages) == [("request", request.pk) for request in requests[:2]]


def test_a_long_line_at_the_broker_is_not_sent_again_whole(process_with, messages):
    process = process_with({"target": None})
    old = [submit(process, [{}], wake=False).pk for _ in range(40)]
    Request.objects.update(woken_at=timezone.now() - timedelta(minutes=1))
    new = submit(process, [{}], wake=False).pk
    sweep()
    assert [pk for _, pk in messages] == [*old[:32], new]
    messages.clear()
    sweep()
    assert [pk for _, pk in messages] == old[32:]
