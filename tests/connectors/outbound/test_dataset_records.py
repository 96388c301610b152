import pytest
from django.db import transaction

from connectors.outbound.expressions import info_of
from connectors.outbound.steering import send_everything
from datasources.safety.editing import edit_record
from datasources.safety.undoing import undo
from edl.errors import Refused
from edl.models import Request
from tests.loading import counts, finish, make_dataset, make_process, run
from tests.streams import Shop, delete, make_stream, sent, sync


@pytest.fixture
def products(db):
    return make_dataset(sku="text", ean="text", price="decimal", active="boolean")


def test_creates_updates_and_deletions_are_sent_and_nothing_else(database, products, receiver):
    stream = make_stream(receiver, dataset=products, batch=True)
    run(products, "sku,price,active\nA,1.50,yes\nB,2,no\n")
    sync(stream)
    assert sent(receiver) == [
        {"sku": "A", "ean": None, "price": "1.50", "active": True},
        {"sku": "B", "ean": None, "price": "2", "active": False},
    ]
    request = Request.objects.get(origin=stream.origin)
    assert (request.status, counts(request)) == ("SUCCESS", {"read": 2, "processed": 2})
    assert '"price":"1.50"' in request.outputs.get().content

    run(products, "sku,price\nA,1.50\nB,3\n")
    delete(products, "A")
    sync(stream)
    assert sent(receiver) == [
        {"sku": "A", "_delete": True},
        {"sku": "B", "ean": None, "price": "3", "active": False},
    ]

    run(products, "sku,price\nB,4\n")
    run(products, "sku,price\nB,3\n")
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        delete(products, "B")
        raise ZeroDivisionError
    sync(stream)
    assert sent(receiver) == []


def test_a_deletion_followed_by_a_create_leaves_the_record(products, receiver):
    stream = make_stream(receiver, dataset=products)
    run(products, "sku,price\nA,1\n")
    sync(stream)
    delete(products, "A")
    run(products, "sku,price\nA,2\n")
    sync(stream)
    assert [item["price"] for item in sent(receiver)] == ["1", "2"]


def test_a_record_that_stops_matching_is_deleted_and_one_that_never_did_is_not_named(products, receiver):
    run(products, "sku,ean,active\nOLD,1,yes\nOLD-HIDDEN,2,no\n")
    stream = make_stream(
        receiver,
        dataset=products,
        filter="active",
        info_expression="ean AS gtin",
        batch=True,
        send_existing=False,
    )
    run(products, "sku,ean,active\nA,3,yes\nB,4,no\n")
    sync(stream)
    assert [item["sku"] for item in sent(receiver)] == ["A"]

    run(products, "sku,active\nA,no\n")
    delete(products, "B", "OLD", "OLD-HIDDEN")
    sync(stream)
    assert sent(receiver) == [{"gtin": "3", "_delete": True}, {"gtin": "1", "_delete": True}]


def test_deletions_can_be_switched_off(products, receiver):
    stream = make_stream(receiver, dataset=products, send_deletions=False)
    run(products, "sku\nA\n")
    sync(stream)
    delete(products, "A")
    sync(stream)
    assert len(receiver.calls) == 1


def test_a_filter_that_names_no_field_is_refused(products, receiver):
    with pytest.raises(Refused, match='The filter names "activ", which is no field'):
        make_stream(receiver, dataset=products, filter="activ")


def test_send_everything_sends_what_never_changed_and_what_was_sent_before(database, receiver, monkeypatch):
    monkeypatch.setattr("connectors.outbound.comparisons.MOST_ITEMS", 2)
    prices = make_dataset("prices", ("sku", "quantity"), sku="text", quantity="integer")
    run(prices, "sku,quantity\nA,1\nA,10\nA,2\nB,1\nC,5\n")
    stream = make_stream(receiver, dataset=prices, batch=True)
    for _ in range(2):
        send_everything(stream)
        sync(stream)
        assert len(sent(receiver)) == 5
    delete(prices, {"sku": "A", "quantity": "10"})
    sync(stream)
    assert sent(receiver) == [{"sku": "A", "quantity": 10, "_delete": True}]


def test_a_change_of_a_child_sends_its_root_whole_and_the_root_that_it_left(database, receiver):
    orders = make_dataset("orders", ("number",), number="integer")
    lines = make_dataset("lines", ("id",), id="integer", order="integer", sku="text")
    children = [{"name": "lines", "dataset": lines, "by": ["order"]}]
    stream = make_stream(receiver, dataset=orders, children=children, batch=True)

    def skus():
        sync(stream)
        return [(order["number"], [line["sku"] for line in order["lines"]]) for order in sent(receiver)]

    run(orders, "number\n1\n2\n")
    run(lines, "id,order,sku\n1,1,A\n2,1,B\n3,,C\n")
    assert skus() == [(1, ["A", "B"]), (2, [])]
    run(lines, "id,sku\n1,Z\n")
    assert skus() == [(1, ["Z", "B"])]
    run(lines, "id,order\n2,2\n")
    assert skus() == [(1, ["Z"]), (2, ["B"])]
    delete(lines, "1")
    run(lines, "id,order,sku\n9,77,Orphan\n")
    assert skus() == [(1, [])]


def test_a_deletion_does_not_remove_the_record_that_has_taken_over_its_identity(database, products, receiver):
    stream = make_stream(receiver, dataset=products, info_expression="ean", batch=True)
    run(products, "sku,ean\nZ,1\nY,2\n")
    sync(stream)
    run(products, "sku,ean\nA,1\nB,2\n")
    delete(products, "Z")
    sync(stream)
    delete(products, "Y")
    sync(stream)
    assert [item.get("sku") for item in sent(receiver)] == ["Y", "Z", "A", "B"]
    delete(products, "A")
    sync(stream)
    assert sent(receiver) == [{"ean": "1", "_delete": True}]


def test_edits_full_feeds_and_undos_are_sent_and_a_dry_run_is_not(products, receiver):
    receiver.default = shop = Shop()
    stream = make_stream(receiver, dataset=products, filter="price > 0")
    feed = make_process(
        "load-dataset", options={"dataset": "products", "full_feed": True, "max_removed_percent": 100}
    )

    def prices():
        sync(stream)
        return {sku: record["price"] for sku, record in shop.records.items()}

    run(feed, "sku,price\nA,1\nB,2\n")
    run(feed, "sku,price\nC,3\n", dry_run=True)
    assert prices() == {"A": "1", "B": "2"}
    shorter = run(feed, "sku,price\nA,1\n")
    finish(edit_record(products, "A", {"price": "5"}))
    assert prices() == {"A": "5"}
    finish(*undo(shorter))
    assert prices() == {"A": "5", "B": "2"}


def test_an_info_expression_s_arguments_are_counted_too():
    assert list(info_of("sku, lpad(ean, 14, '0') AS gtin")) == ["sku", "gtin"]
    with pytest.raises(Refused, match='"mod" takes 2'):
        info_of("sku, mod(stock, 2, 3) AS odd")
