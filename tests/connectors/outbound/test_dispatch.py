import threading

import pytest
from django.db import connections, transaction

from connectors.models import Delivery, Stream
from connectors.outbound import backlog, steering
from connectors.outbound.dispatch import dispatch
from connectors.outbound.status import standing_of
from edl.engine.submission import submit
from edl.engine.wakeups import Broker
from edl.errors import Refused
from edl.models import Request
from edl.retention import purge
from tests.loading import finish, make_dataset, run
from tests.streams import delete, make_stream, send_next, sent, sync

HOUR = 3_600_000


@pytest.fixture
def products(db):
    return make_dataset(sku="text", stock="integer")


def test_changes_within_the_timeout_are_one_change_for_each_item(database, products, receiver, later):
    stream = make_stream(receiver, dataset=products, grouping_timeout_ms=HOUR)
    run(products, "sku,stock\nA,1\n")
    later(HOUR // 2)
    run(products, "sku,stock\nA,2\nB,1\n")
    assert send_next(stream) is None
    standing = standing_of(stream)
    assert standing.backlog == 2 and standing.oldest_seconds >= 1800
    later(HOUR // 2)
    send_next(stream)
    assert sent(receiver) == [{"sku": "A", "stock": 2}]
    assert standing_of(stream).sent_last_minute == 1


@pytest.mark.parametrize("gathered_between", [True, False])
def test_enough_changes_release_an_item_early(products, receiver, gathered_between):
    stream = make_stream(receiver, dataset=products, grouping_timeout_ms=HOUR, group_size_max=3)
    for stock in (1, 2, 3):
        assert not gathered_between or send_next(stream) is None
        run(products, f"sku,stock\nA,{stock}\nB,1\n")
    send_next(stream)
    assert sent(receiver) == [{"sku": "A", "stock": 3}]


def test_without_a_timeout_each_change_goes_at_once(products, receiver, settings):
    settings.LOADBAY_STREAM_DEFAULTS = settings.LOADBAY_STREAM_DEFAULTS | {"grouping_timeout_ms": 0}
    stream = make_stream(receiver, dataset=products)
    for stock in (1, 2):
        run(products, f"sku,stock\nA,{stock}\n")
        send_next(stream)
    assert [call.json()["stock"] for call in receiver.calls] == [1, 2]


def test_full_batches_go_at_once_and_the_rest_after_the_release_timeout(products, receiver, later):
    tuning = {"grouping_timeout_ms": 0, "batch": True, "batch_limit": 3, "batch_release_timeout_ms": HOUR}
    stream = make_stream(receiver, dataset=products, **tuning)
    run(products, [{"sku": str(number)} for number in range(7)])
    send_next(stream)
    assert send_next(stream) is None
    later(HOUR)
    send_next(stream)
    assert [len(call.json()) for call in receiver.calls] == [3, 3, 1]


def test_a_paused_stream_keeps_its_changes_and_stops_the_request_that_it_has(products, receiver):
    stream = make_stream(receiver, dataset=products, grouping_timeout_ms=0)
    run(products, "sku\nA\n")
    dispatch(stream.pk, wake=False)
    steering.pause(stream)
    run(products, "sku\nB\n")
    assert steering.drain(stream, 0.2).waiting_for == "The stream is paused."
    assert (sent(receiver), standing_of(stream).backlog) == ([], 2)
    steering.resume(stream)
    sync(stream)
    assert [item["sku"] for item in sent(receiver)] == ["A", "B"]


def test_a_stream_for_a_job_sends_only_what_came_before_its_run(products, receiver, later):
    stream = make_stream(receiver, dataset=products, continuous=False, grouping_timeout_ms=0)
    run(products, "sku\nA\n")
    assert send_next(stream) is None
    started = steering.send_due(stream)
    later(1)
    run(products, "sku\nB\n")
    assert not started.done
    send_next(stream)
    assert send_next(stream) is None
    assert steering.send_due(stream, started.mark).done
    assert [item["sku"] for item in sent(receiver)] == ["A"]


def test_a_run_cannot_start_before_its_state_is_stored_and_rivals_make_one_request(
    postgresql, products, receiver
):
    stream = make_stream(receiver, dataset=products, continuous=False)
    run(products, "sku\nA\n")
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        steering.send_due(stream)
        raise ZeroDivisionError
    assert dispatch(stream.pk) is None

    def rival():
        dispatch(stream.pk)
        connections.close_all()

    rivals = [threading.Thread(target=rival) for _ in range(4)]
    with transaction.atomic():
        started = steering.send_due(stream)
        for thread in rivals:
            thread.start()
    for thread in rivals:
        thread.join()
    assert not steering.send_due(stream, started.mark).done
    finish(Request.objects.get(origin=stream.origin))
    assert steering.send_due(stream, started.mark).done


def test_a_streams_process_takes_no_other_requests_and_ends_with_it(products, receiver):
    stream = make_stream(receiver, dataset=products, grouping_timeout_ms=0)
    with pytest.raises(Refused, match="only serves its stream"):
        submit(stream.process, [{"key": "A"}])
    run(products, "sku\nA\n")
    send_next(stream)
    run(products, "sku\nB\n")
    request = dispatch(stream.pk)
    Stream.objects.all().delete()
    assert (finish(request).status, Delivery.objects.count()) == ("VOIDED", 0)


def test_retention_keeps_each_items_last_delivery(database, products, receiver, later):
    stream = make_stream(receiver, dataset=products)
    for stock in (1, 2, 3):
        run(products, f"sku,stock\nA,{stock}\nB,1\n")
        sync(stream)
    assert purge().counts["history rows"] == 0
    later(24 * HOUR * 1000)
    assert not purge().failures
    assert sorted(Delivery.objects.values_list("key", "number")) == [("A", 3), ("B", 1)]


def test_a_backlog_of_several_requests_sends_each_record_once(database, products, receiver, monkeypatch):
    monkeypatch.setattr("connectors.outbound.dispatch._CALLS", 2)
    stream = make_stream(receiver, dataset=products, batch=True, batch_limit=3, grouping_timeout_ms=HOUR)
    run(products, [{"sku": f"P{number:02}", "stock": 1} for number in range(2)])
    assert send_next(stream) is None
    run(products, [{"sku": f"P{number:02}", "stock": 2} for number in range(20)])
    sync(stream)
    assert sorted((item["sku"], item["stock"]) for item in sent(receiver)) == [
        (f"P{n:02}", 2) for n in range(20)
    ]
    assert sorted(Request.objects.filter(origin=stream.origin).values_list("read", flat=True)) == [2, 6, 6, 6]


def test_only_a_stream_without_a_timeout_is_woken_by_the_commit(products, receiver, monkeypatch):
    at_once = make_stream(receiver, dataset=products, grouping_timeout_ms=0)
    make_stream(receiver, dataset=products, key="grouping")
    woken = []
    monkeypatch.setattr(Broker, "send", lambda task, stream, queue: woken.append(stream))
    run(products, "sku,stock\nA,1\n")
    assert woken == [at_once.pk]


def test_what_is_captured_beyond_one_gathering_stays_captured_whole(products, receiver, monkeypatch):
    run(products, [{"sku": sku, "stock": number} for number, sku in enumerate("ABCDE")])
    stream = make_stream(receiver, dataset=products, info_expression="stock AS n")
    monkeypatch.setattr(backlog, "MOST_ITEMS", 3)
    delete(products, "A", "B")
    delete(products, "C", "D", "E")
    sync(stream)
    assert sorted(item["n"] for item in sent(receiver)) == [0, 1, 2, 3, 4]
