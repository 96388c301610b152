import datetime as dt
import threading

import pytest
from django.core.management import call_command
from django.db import connection, connections, transaction

from connectors.models import Capture
from connectors.outbound.status import standing_of
from connectors.outbound.steering import drain, send_everything
from tests.shop.models import Offer, Order, OrderLine, Product
from tests.streams import make_stream, sent, sync


@pytest.fixture(autouse=True)
def allowed(settings):
    settings.LOADBAY_STREAM_MODELS = ["shop.Order", "shop.Offer"]


def test_every_way_of_writing_is_captured_and_an_order_goes_once_and_whole(database, receiver):
    stream = make_stream(receiver, model="shop.Order", children=[{"name": "lines"}], batch=True)

    def changes():
        sync(stream)
        return [
            (order["id"], "deleted" if "_delete" in order else len(order["lines"]))
            for order in sent(receiver)
        ]

    moment = dt.datetime(2026, 3, 1, 12, tzinfo=dt.UTC)
    Order.objects.create(pk=1, number="A", total="9.50", placed_at=moment, extra={"gift": True})
    OrderLine.objects.bulk_create(OrderLine(pk=n, order_id=1, sku=f"S{n}") for n in range(1, 11))
    sync(stream)
    [order] = sent(receiver)
    assert order.pop("lines") == [{"id": n, "order_id": 1, "sku": f"S{n}"} for n in range(1, 11)]
    assert order == {
        "id": 1,
        "number": "A",
        "total": "9.50",
        "paid": False,
        "placed_at": "2026-03-01T12:00:00+00:00",
        "extra": {"gift": True},
    }

    Order.objects.bulk_create([Order(pk=2), Order(pk=3)])
    assert changes() == [(2, 0), (3, 0)]
    OrderLine.objects.filter(pk__lte=4).update(order=2)
    assert changes() == [(1, 6), (2, 4)]
    Order.objects.get(pk=1).save()
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        Order.objects.update(paid=True)
        raise ZeroDivisionError
    assert not Capture.objects.exists()
    Order.objects.filter(pk=3).update(id=4)
    Order.objects.filter(pk=1).delete()
    assert changes() == [(1, "deleted"), (3, "deleted"), (4, 0)]

    call_command("migrate", verbosity=0)
    OrderLine.objects.filter(pk=1).delete()
    assert changes() == [(2, 3)]
    stream.delete()
    Order.objects.all().delete()
    assert not Capture.objects.exists()


def test_a_row_that_was_never_sent_is_identified_after_it_is_gone(database, receiver):
    moment = dt.datetime(2026, 3, 1, 12, tzinfo=dt.UTC)
    Order.objects.bulk_create(
        [Order(number="A", paid=True, total=2, placed_at=moment), Order(number="B", total=2)]
    )
    stream = make_stream(
        receiver, model="shop.Order", filter="paid AND total > 1", info_expression="number, placed_at AS at"
    )
    Order.objects.all().delete()
    sync(stream)
    assert sent(receiver) == [{"number": "A", "at": "2026-03-01T12:00:00+00:00", "_delete": True}]


def test_a_uuid_key_has_one_spelling_through_a_copy_and_a_cascade(database, receiver):
    offer = Offer.objects.create(product=Product.objects.create(sku="A"), quantity=1, amount=2)
    stream = make_stream(receiver, model="shop.Offer")
    send_everything(stream)
    sync(stream)
    Product.objects.all().delete()
    sync(stream)
    assert [(item["id"], "_delete" in item) for item in sent(receiver)] == [
        (str(offer.pk), False),
        (str(offer.pk), True),
    ]


def test_a_late_commit_and_a_truncation_are_not_missed(postgresql, receiver):
    stream = make_stream(receiver, model="shop.Order")
    written, commit = threading.Event(), threading.Event()

    def slow():
        with transaction.atomic():
            Order.objects.create(number="slow")
            written.set()
            commit.wait(20)
        connections.close_all()

    (thread := threading.Thread(target=slow)).start()
    written.wait(20)
    Order.objects.create(number="quick")
    sync(stream)
    commit.set()
    thread.join()
    sync(stream)
    assert [order["number"] for order in sent(receiver)] == ["quick", "slow"]
    connection.cursor().execute("TRUNCATE shop_order CASCADE")
    sync(stream)
    assert [order["_delete"] for order in sent(receiver)] == [True, True]


def test_the_triggers_are_back_after_a_migration_has_made_the_table_anew(sqlite, receiver):
    stream = make_stream(receiver, model="shop.Order", children=[{"name": "lines"}])
    call_command("migrate", "shop", "0002", verbosity=0)
    call_command("migrate", verbosity=0)
    Order.objects.create(number="A")
    assert standing_of(stream).backlog == 1


def test_a_model_that_is_no_longer_allowed_is_not_sent(sqlite, receiver, settings):
    stream = make_stream(receiver, model="shop.Order")
    Order.objects.create(number="A")
    settings.LOADBAY_STREAM_MODELS = []
    assert "not in LOADBAY_STREAM_MODELS" in drain(stream, 0.1).waiting_for
    assert not receiver.calls
