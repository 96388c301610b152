"""A stream follows changes of its own set-up, and of the fields and datasets that it reads."""

import pytest
from django.core.management import call_command

from connectors.lifecycle import upgrade_connector
from connectors.models import Delivery, StreamState
from connectors.outbound import comparisons, steering
from connectors.outbound.dispatch import CHECK_EVERY_MS, dispatch, wake_streams
from datasources.datasets.fields import add_field, change_field, drop_field
from edl.engine.wakeups import Broker
from edl.models import Request
from tests.connecting import make_connector, pipe
from tests.loading import finish, make_dataset, run
from tests.streams import Shop, change, delete, execute, make_stream, send_next, sent, state_of, sync
from tests.waiting import until


@pytest.fixture
def products(db):
    dataset = make_dataset(sku="text", stock="integer", brand="text")
    run(dataset, "sku,stock,brand\nA,1,acme\nB,5,bolt\nC,9,acme\n")
    return dataset


def filled(receiver, **fields):
    sync(stream := make_stream(receiver, batch=True, max_retries=0, **fields))
    receiver.calls.clear()
    assert state_of(stream) == "In step"
    return stream


def items_read(stream):
    return Request.objects.filter(origin=stream.origin).latest("pk").read


def test_a_new_stream_fills_its_destination(database, products, receiver, shop, monkeypatch):
    monkeypatch.setattr(comparisons, "MOST_ITEMS", 2)
    stream = make_stream(receiver, dataset=products)
    assert state_of(stream) == "Sending"
    sync(stream)
    assert (shop.column("stock"), len(receiver.calls)) == ({"A": 1, "B": 5, "C": 9}, 3)
    assert state_of(stream) == "In step"


def test_the_first_load_into_a_watched_dataset_is_read_once(db, receiver, shop):
    stream = make_stream(receiver, dataset=(dataset := make_dataset()), batch=True)
    run(dataset, "sku,stock\nA,1\nB,2\n")
    sync(stream)
    assert list(Request.objects.filter(origin=stream.origin).values_list("read", "processed")) == [(2, 2)]


def test_a_stream_that_leaves_out_existing_records_says_so_until_it_is_filled(products, receiver, shop):
    stream = make_stream(receiver, dataset=products, send_existing=False)
    run(products, "sku,stock\nA,2\nB,6\n")
    sync(stream)
    change(stream, filter="stock > 3")
    sync(stream)
    assert (shop.column("stock"), state_of(stream)) == ({"B": 6}, "Not filled")
    steering.send_everything(stream)
    sync(stream)
    assert (shop.column("stock"), state_of(stream)) == ({"B": 6, "C": 9}, "In step")


def test_switching_send_existing_on_fills_the_destination(products, receiver, shop):
    sync(stream := make_stream(receiver, dataset=products, send_existing=False))
    change(stream, send_existing=True)
    sync(stream)
    assert (sorted(shop.records), state_of(stream)) == (["A", "B", "C"], "In step")


def test_a_changed_filter_deletes_what_leaves_it_and_sends_what_enters(database, products, receiver):
    stream = filled(receiver, dataset=products, filter="stock < 7")
    change(stream, filter="stock > 3")
    assert state_of(stream) == "Sending"
    sync(stream)
    assert sent(receiver) == [{"sku": "A", "_delete": True}, {"sku": "C", "stock": 9, "brand": "acme"}]


def test_deletions_are_caught_up_on_when_they_are_switched_on(products, receiver, shop):
    stream = filled(receiver, dataset=products, send_deletions=False)
    delete(products, "A")
    sync(stream)
    change(stream, send_deletions=True)
    sync(stream)
    assert sent(receiver) == [{"sku": "A", "_delete": True}]


def test_a_new_revision_of_the_connector_is_noticed_by_the_sweep(
    products, receiver, shop, later, monkeypatch
):
    connector = make_connector(pipe("Map", expressions={"stock": "stock * 2"}))
    stream = filled(receiver, dataset=products, connector=connector, batch_release_timeout_ms=0)
    upgrade_connector(connector, {"id": "feed", "pipes": [pipe("Map", expressions={"stock": "stock * 3"})]})
    assert state_of(stream) == "Sending"
    woken = []
    monkeypatch.setattr(Broker, "send", lambda task, *given, queue: woken.append((task, *given)))
    later(CHECK_EVERY_MS)
    wake_streams()
    assert woken == [("connectors.dispatch", stream.pk)]
    send_next(stream)
    assert (shop.column("stock"), state_of(stream)) == ({"A": 3, "B": 15, "C": 27}, "In step")


def test_added_and_removed_children_are_sent(products, receiver, shop):
    prices = make_dataset("prices", ("sku", "list"), sku="text", list="text")
    run(prices, "sku,list\nA,net\n")
    stream = filled(receiver, dataset=products)
    stream.children.create(name="prices", dataset=prices)
    sync(stream)
    assert shop.column("prices") == {"A": [{"sku": "A", "list": "net"}], "B": [], "C": []}
    stream.children.all().delete()
    sync(stream)
    assert "prices" not in shop.records["A"]


def test_deletions_say_what_the_new_info_expression_gives(products, receiver):
    stream = filled(receiver, dataset=products, info_expression="sku AS id")
    change(stream, info_expression="lower(sku) AS slug")
    sync(stream)
    assert not any("_delete" in item for item in sent(receiver))
    delete(products, "A")
    sync(stream)
    assert sent(receiver) == [{"slug": "a", "_delete": True}]


def test_a_record_whose_info_changes_is_deleted_under_the_old_one(database, products, receiver):
    receiver.default = shop = Shop(by="stock")
    stream = filled(receiver, dataset=products, info_expression="stock")
    run(products, "sku,stock\nA,2\nB,9\nC,5\n")
    sync(stream)
    assert shop.column("sku") == {2: "A", 9: "B", 5: "C"}

    shop.refuses = lambda item: "_delete" in item
    run(products, "sku,stock\nA,3\n")
    sync(stream)
    assert state_of(stream) == "Out of step"
    shop.refuses = lambda item: False
    steering.retry(stream)
    sync(stream)
    assert (shop.column("sku"), state_of(stream)) == ({3: "A", 9: "B", 5: "C"}, "In step")


def test_info_that_has_the_whole_key_never_deletes_a_living_record(products, receiver):
    stream = filled(receiver, dataset=products, info_expression="sku AS key, stock")
    run(products, "sku,stock\nA,2\n")
    sync(stream)
    assert sent(receiver) == [{"sku": "A", "stock": 2, "brand": "acme"}]


def test_another_address_gets_everything_and_other_credentials_nothing(products, receiver, new_receiver):
    stream = filled(receiver, dataset=products)
    change(stream, destination=stream.destination | {"token": "s3cr3t-token", "timeout": 5, "method": "POST"})
    sync(stream)
    assert not receiver.calls
    other = new_receiver()
    other.default = shop = Shop()
    change(stream, destination={"url": other.url})
    sync(stream)
    assert shop.column("stock") == {"A": 1, "B": 5, "C": 9}


def test_a_request_that_is_under_way_follows_a_set_up_that_is_changed_and_changed_back(
    products, receiver, shop
):
    stream = filled(receiver, dataset=products, grouping_timeout_ms=0, batch_release_timeout_ms=0)
    run(products, "sku,stock\nA,2\n")
    request = dispatch(stream.pk, wake=False)
    change_field(products.fields.get(name="stock"), name="units", force=True)
    finish(request)
    change_field(products.fields.get(name="units"), name="stock", force=True)
    sync(stream)
    assert shop.column("stock") == {"A": 2, "B": 5, "C": 9}


def test_a_field_that_is_renamed_retyped_added_or_dropped_is_sent(database, products, receiver, shop):
    stream = filled(receiver, dataset=products)

    def record():
        assert state_of(stream) == "Sending"
        sync(stream)
        return shop.records["A"]

    field = change_field(products.fields.get(name="stock"), name="units", force=True)
    assert record() == {"sku": "A", "units": 1, "brand": "acme"}
    change_field(field, type="text")
    assert record() == {"sku": "A", "units": "1", "brand": "acme"}
    drop_field(field)
    assert record() == {"sku": "A", "brand": "acme"}
    add_field(products, "colour", "text")
    assert record() == {"sku": "A", "brand": "acme", "colour": None}


def test_a_filter_whose_field_was_renamed_stops_the_stream_and_says_why(products, receiver):
    stream = filled(receiver, dataset=products, filter="stock > 0")
    change_field(products.fields.get(name="stock"), name="units", force=True)
    assert state_of(stream) == "Waiting"
    assert 'The filter names "stock"' in steering.drain(stream, 0.2).waiting_for and not receiver.calls


def test_a_connector_whose_field_was_renamed_deletes_nothing(products, receiver):
    stream = filled(
        receiver, dataset=products, connector=make_connector(pipe("Filter", condition="stock > 0"))
    )
    change_field(products.fields.get(name="stock"), name="stocks", force=True)
    assert 'The nearest name is "stocks"' in until(lambda: steering.drain(stream, 0.2).waiting_for)
    assert not receiver.calls


@pytest.mark.parametrize(("by", "read"), [("brand", 2), ("made", 3)])
def test_a_change_in_a_looked_up_dataset_sends_the_records_that_it_concerns(
    database, products, receiver, shop, by, read
):
    brands = make_dataset("brands", ("code",), code="text", title="text")
    run(brands, "code,title\nacme,Acme\nbolt,Bolt\n")
    lookup = pipe("Lookup", dataset="brands", by=[by], fields=["title"])
    connector = make_connector(pipe("Map", expressions={"made": "lower(brand)"}), lookup)
    stream = filled(receiver, dataset=products, connector=connector)

    run(brands, "code,title\nacme,ACME Ltd\n")
    assert state_of(stream) == "Sending"
    sync(stream)
    assert ([item["sku"] for item in sent(receiver)], items_read(stream)) == (["A", "C"], read)
    execute("DELETE FROM data_brands WHERE code = 'bolt'")
    sync(stream)
    assert state_of(stream) == "Out of step"
    run(brands, "code,title\nbolt,Bolt AG\n")
    sync(stream)
    assert shop.column("title") == {"A": "ACME Ltd", "B": "Bolt AG", "C": "ACME Ltd"}
    assert state_of(stream) == "In step"


def test_an_upgrade_mends_a_filled_stream_and_sends_no_old_record_for_another(
    database, products, receiver, shop
):
    whole = filled(receiver, dataset=products)
    partial = make_stream(
        {"url": f"{receiver.url}/partial"}, key="partial", dataset=products, send_existing=False
    )
    Delivery.objects.filter(key="B").update(digest=0)  # As after an UPDATE that went unnoticed.
    run(products, "sku,stock\nD,1\n")  # It stays in the backlogs.
    call_command("migrate", "connectors", "0003", verbosity=0)
    call_command("migrate", verbosity=0)
    for stream in (whole, partial):
        stream.refresh_from_db()
        change(stream, send_existing=True)  # As YAML does that leaves the key out.
        sync(stream)
    assert sorted(item["sku"] for item in sent(receiver)) == ["B", "D", "D"]
    assert [state_of(stream) for stream in (whole, partial)] == ["In step", "Not filled"]
    assert StreamState.objects.values("token").distinct().count() == 2
