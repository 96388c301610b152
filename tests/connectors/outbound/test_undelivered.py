"""Cancelling or discarding loses no change."""

import pytest

from connectors.outbound import steering
from connectors.outbound.dispatch import dispatch
from connectors.outbound.processor import SendChanges
from connectors.outbound.status import error_lines, standing_of
from edl.engine.inline import work_on
from edl.engine.steering import cancel_request, discard_request
from edl.errors import Refused
from edl.inbox.remedies import discard_line
from edl.models import Request
from tests.loading import make_dataset, run
from tests.streams import delete, make_stream, send_next, sent, state_of, sync
from tests.waiting import until


@pytest.fixture
def products(db):
    return make_dataset(sku="text", stock="integer")


@pytest.mark.parametrize("begun", [False, True])
def test_a_cancelled_requests_changes_return_to_the_backlog(database, products, receiver, shop, begun):
    run(products, "sku,stock\nOLD,1\n")
    stream = make_stream(receiver, dataset=products, grouping_timeout_ms=0, send_existing=False)
    run(products, "sku,stock\nA,1\n")
    delete(products, "OLD")
    request = dispatch(stream.pk, wake=False)
    if begun:
        receiver.default = 503
        until(lambda: work_on(request, timeout=0.05).lines.filter(pauses__gt=0).exists())
        receiver.default = shop
        receiver.calls.clear()
    cancel_request(request)
    assert (state_of(stream), standing_of(stream).backlog) == ("Sending", 2)
    send_next(stream)
    assert sent(receiver) == [{"sku": "A", "stock": 1}, {"sku": "OLD", "_delete": True}]


@pytest.mark.parametrize(
    "give_up",
    [
        lambda line: discard_line(line, "someone"),
        lambda line: discard_request(line.request),
        lambda line: cancel_request(line.request),
    ],
)
def test_a_discarded_record_keeps_the_stream_out_of_step_until_it_is_delivered(
    products, receiver, shop, give_up
):
    shop.refuses = lambda item: item["stock"] == 0
    stream = make_stream(receiver, dataset=products, max_retries=0, grouping_timeout_ms=0)
    run(products, "sku,stock\nA,0\nB,1\n")
    sync(stream)
    give_up(error_lines(stream).get())
    assert send_next(stream) is None
    assert (state_of(stream), standing_of(stream).undelivered) == ("Out of step", 1)
    run(products, "sku,stock\nA,2\n")
    sync(stream)
    assert (state_of(stream), shop.column("stock")) == ("In step", {"A": 2, "B": 1})


def test_the_items_of_a_request_that_failed_as_a_whole_outlive_its_discard(
    products, receiver, shop, monkeypatch
):
    def refuse(*_):
        raise Refused("Not today.")

    stream = make_stream(receiver, dataset=products)
    run(products, "sku,stock\nA,1\nB,1\n")
    with monkeypatch.context() as patch:
        patch.setattr(SendChanges, "stage", refuse)
        sync(stream)
    discard_request(Request.objects.get(origin=stream.origin))
    assert (state_of(stream), steering.retry(stream)) == ("Out of step", 2)
    sync(stream)
    assert (state_of(stream), shop.column("stock")) == ("In step", {"A": 1, "B": 1})
