import threading
import time

import pytest

from connectors.models import Delivery
from connectors.outbound import steering
from connectors.outbound.dispatch import dispatch
from connectors.outbound.history import deliveries_of
from connectors.outbound.processor import LATEST_ARRIVAL_MS
from connectors.outbound.status import error_lines, standing_of
from edl.engine.inline import work_on
from edl.models import Request
from tests.loading import counts, make_dataset, run
from tests.servers.receiver import Answer
from tests.streams import Shop, delete, items_of, make_stream, send_next, sync
from tests.waiting import until


@pytest.fixture
def products(db):
    return make_dataset(sku="text", stock="integer")


def load(products, count, stock=1):
    run(products, [{"sku": f"P{number:02}", "stock": stock} for number in range(count)])


def is_bad(item):
    return item["sku"] == "P05" and item.get("stock") == 1


def wait_until_it_says(stream, words, pauses=3):
    steering.send_due(stream)
    request = dispatch(stream.pk, wake=False)
    until(lambda: work_on(request, timeout=0.05).lines.filter(pauses__gte=pauses).exists())
    assert words in standing_of(stream).waiting_for


def test_a_refused_item_is_retried_alone_waits_as_an_error_line_and_closes_when_mended(
    database, products, receiver
):
    receiver.default = shop = Shop(is_bad)
    stream = make_stream(receiver, dataset=products, batch=True, batch_limit=8, max_retries=2)
    load(products, 20)
    sync(stream)
    assert len(shop.records) == 19
    assert sum(items_of(call) == [{"sku": "P05", "stock": 1}] for call in receiver.calls) == 3
    line = error_lines(stream).get()
    assert "P05" in line.error and "answered 422: P05 has no such category" in line.error

    assert steering.retry(stream) == 1
    sync(stream)
    assert error_lines(stream).get() == line

    run(products, [{"sku": "P05", "stock": 2}])
    sync(stream)
    assert shop.records["P05"]["stock"] == 2
    assert not Request.objects.exclude(status="SUCCESS").exists()
    assert counts(line.request) == {"read": 1, "skipped": 1}
    assert [(found.answer, found.call.reply) for found in deliveries_of(products, "P05")] == [
        ("delivered", "thanks"),
        *[("refused", "P05 has no such category")] * 4,
    ]


def test_a_retried_error_line_sends_the_record_as_it_is_now(products, receiver):
    receiver.default = shop = Shop(is_bad)
    stream = make_stream(receiver, dataset=products, max_retries=0)
    run(products, [{"sku": "P05", "stock": 1}])
    sync(stream)
    run(products, [{"sku": "P05", "stock": 7}])
    steering.retry(stream)
    work_on(stream.open_requests().get())
    assert shop.records["P05"]["stock"] == 7


def test_an_error_line_closes_when_its_record_goes_unannounced(products, receiver):
    receiver.default = 400
    stream = make_stream(receiver, dataset=products, max_retries=0, send_deletions=False)
    load(products, 1)
    sync(stream)
    assert standing_of(stream).failures == 1
    delete(products, "P00")
    sync(stream)
    assert standing_of(stream).failures == 0


@pytest.mark.parametrize(
    "reply",
    [
        [{"ok": True}, {"error": "too dear"}, {}],
        {"results": [{"status": 201}, {"status": 422, "message": "too dear"}, {"status": "created"}]},
        {"errors": [{"index": 1, "message": "too dear"}]},
    ],
)
def test_results_for_each_item_are_read(products, receiver, reply):
    receiver.script(Answer(200, reply))
    stream = make_stream(receiver, dataset=products, batch=True, max_retries=0)
    load(products, 3)
    sync(stream)
    assert [(line.key, "too dear" in line.error) for line in error_lines(stream)] == [("P01", True)]
    assert len(receiver.calls) == 1


@pytest.mark.parametrize(
    ("status", "batch", "words"),
    [(503, True, "503"), (401, False, "credentials were refused"), (500, True, "500"), (404, False, "404")],
)
def test_an_outage_uses_up_no_retries_and_the_stream_catches_up(products, receiver, status, batch, words):
    receiver.default = status
    stream = make_stream(receiver, dataset=products, batch=batch, max_retries=0)
    load(products, 6)
    wait_until_it_says(stream, words)
    assert Delivery.objects.count() <= 6
    load(products, 3, stock=2)
    receiver.default = shop = Shop()
    sync(stream)
    assert [record["stock"] for _, record in sorted(shop.records.items())] == [2, 2, 2, 1, 1, 1]
    assert standing_of(stream).failures == 0


@pytest.mark.parametrize("batch", [True, False])
def test_an_item_that_crashes_the_destination_holds_up_no_other(products, receiver, batch):
    receiver.default = shop = Shop(is_bad, status=500)
    stream = make_stream(receiver, dataset=products, batch=batch, max_retries=0)
    # It is blamed only once it has failed between other items' successes, so those must keep coming.
    for count in range(12, 100, 12):
        load(products, count)
        until(lambda count=count: steering.drain(stream, 0.1) and len(shop.records) == count - 1)
        if error_lines(stream).exists():
            break
    assert [line.key for line in error_lines(stream)] == ["P05"]


def test_the_idempotency_key_stays_for_a_repeat_and_changes_for_a_return_to_an_earlier_state(
    products, receiver
):
    receiver.script(*[Answer(hang_up=True)] * 4)
    stream = make_stream(receiver, dataset=products)
    for stock in (1, 2, 1):
        load(products, 1, stock)
        sync(stream)
    keys = [call.headers["Idempotency-Key"] for call in receiver.calls]
    assert (len(keys), len(set(keys[:5])), len(set(keys))) == (7, 1, 3)


def test_what_was_delivered_before_an_outage_is_not_sent_again(products, receiver):
    receiver.script(200, 200, 503, 503, 503)
    stream = make_stream({"url": receiver.url, "concurrency": 1}, dataset=products)
    load(products, 4)
    sync(stream)
    assert [call.json()["sku"] for call in receiver.calls] == ["P00", "P01", *["P02"] * 4, "P03"]
    assert counts(Request.objects.get(origin=stream.origin)) == {"read": 4, "processed": 4}


def test_a_call_that_arrives_after_its_timeout_does_not_overwrite_a_newer_state(products, receiver):
    receiver.default = shop = Shop()
    arrived = threading.Event()

    def late(call):
        time.sleep(0.9)
        shop(call)
        arrived.set()
        return 200

    receiver.script(late)
    stream = make_stream({"url": receiver.url, "timeout": 0.6}, dataset=products)
    load(products, 1)
    wait_until_it_says(stream, "did not answer in time", pauses=1)
    load(products, 1, stock=2)
    sync(stream)
    assert arrived.wait(5) and shop.records["P00"]["stock"] == 2


def test_a_newer_state_is_sent_once_more_in_case_a_call_that_was_given_up_arrives_later_still(
    database, products, receiver, later
):
    receiver.default = shop = Shop()
    receiver.script(*[504] * 3)
    stream = make_stream(receiver, dataset=products, batch=True)
    load(products, 2)
    wait_until_it_says(stream, "504", pauses=1)
    load(products, 1, stock=2)
    later(60_000)
    sync(stream)
    assert (shop.records["P00"]["stock"], standing_of(stream).backlog, send_next(stream)) == (2, 0, None)
    shop(receiver.calls[0])
    later(LATEST_ARRIVAL_MS)
    send_next(stream)
    assert items_of(receiver.calls[-1]) == [shop.records["P00"]] == [{"sku": "P00", "stock": 2}]
    assert len({call.headers["Idempotency-Key"] for call in receiver.calls[-2:]}) == 2
    later(LATEST_ARRIVAL_MS)
    assert send_next(stream) is None


def test_the_rate_and_the_concurrency_are_limited(products, receiver):
    spans = []

    def slow(call):
        start = time.monotonic()
        time.sleep(0.05)
        spans.append((start, time.monotonic()))
        return 200

    receiver.default = slow
    narrow = make_stream({"url": receiver.url, "concurrency": 2}, dataset=products)
    sparse = make_stream({"url": receiver.url, "rate_limit": 20}, key="sparse", dataset=products)
    load(products, 9)
    sync(narrow)
    assert max(sum(start <= moment < end for start, end in spans) for moment, _ in spans) == 2
    spans.clear()
    begun = time.monotonic()
    sync(sparse)
    assert len(spans) == 9 and max(spans)[0] - begun >= 8 / 20


def test_a_deletion_can_be_a_delete_of_the_records_own_address(products, receiver):
    stream = make_stream(
        {"url": receiver.url, "delete_url": f"{receiver.url}/p/{{sku}}"},
        dataset=products,
        batch=True,
        max_retries=0,
    )
    run(products, "sku\na/b?\n..\n")
    sync(stream)
    receiver.default = 404
    delete(products, "a/b?", "..")
    sync(stream)
    assert [(call.method, call.path) for call in receiver.calls[1:]] == [("DELETE", "/p/a%2Fb%3F")]
    assert [line.key for line in error_lines(stream)] == [".."]


def test_an_item_that_is_refused_again_has_one_error_line(products, receiver):
    receiver.default = 400
    stream = make_stream(receiver, dataset=products, max_retries=0)
    for stock in (1, 2):
        load(products, 1, stock)
        sync(stream)
    assert (error_lines(stream).count(), len(receiver.calls)) == (1, 2)


def test_a_reply_that_repeats_the_records_refuses_none_for_their_own_status(products, receiver):
    receiver.default = lambda call: Answer(201, call.body)
    stream = make_stream(receiver, dataset=products, batch=True, max_retries=0)
    run(products, "sku,status\nA,rejected\n")
    sync(stream)
    assert [found.answer for found in deliveries_of(stream, "A")] == ["delivered"]
