"""SQL from outside reaches a stream's destination."""

import pytest
from django.db import connection, transaction

from datasources.datasets import outside_changes
from datasources.datasets.fields import change_field, drop_field
from datasources.models import OutsideChange
from datasources.safety.undoing import undo
from tests.loading import finish, make_dataset, run
from tests.streams import delete, execute, make_stream, sent, state_of, sync


@pytest.fixture
def products(database):
    dataset = make_dataset(sku="text", stock="integer")
    run(dataset, "sku,stock\nA,1\nB,2\n")
    return dataset


@pytest.fixture
def stream(products, receiver, shop):
    sync(stream := make_stream(receiver, dataset=products, batch=True))
    return stream


def test_every_kind_of_statement_is_sent(stream, shop):
    def after(*statements):
        for statement in statements:
            execute(statement)
        assert state_of(stream) == "Sending"
        sync(stream)
        assert state_of(stream) == "In step"
        return shop.column("stock")

    execute("CREATE TABLE saved AS SELECT * FROM data_products")
    assert after("UPDATE data_products SET stock = 7 WHERE sku = 'A'") == {"A": 7, "B": 2}
    assert after("UPDATE data_products SET stock = 8 WHERE sku = 'A'") == {"A": 8, "B": 2}
    assert after("INSERT INTO data_products (sku, stock) VALUES ('C', 3)") == {"A": 8, "B": 2, "C": 3}
    assert after("UPDATE data_products SET sku = 'D' WHERE sku = 'B'") == {"A": 8, "C": 3, "D": 2}
    assert after("DELETE FROM data_products WHERE sku = 'A'") == {"C": 3, "D": 2}
    assert after(f"{'DELETE FROM' if connection.vendor == 'sqlite' else 'TRUNCATE'} data_products") == {}
    assert after("INSERT INTO data_products SELECT * FROM saved") == {"A": 1, "B": 2}


def test_loadbays_own_writes_and_a_rollback_leave_no_note(products, stream):
    request = run(products, "sku,stock\nA,5\nB,2\nC,3\n")
    finish(*undo(request))
    with transaction.atomic():
        delete(products, "A")
        assert not OutsideChange.objects.exists()
        execute("DELETE FROM data_products")
        assert OutsideChange.objects.count() == 1
        transaction.set_rollback(True)
    drop_field(change_field(products.fields.get(name="stock"), type="text"))
    assert not OutsideChange.objects.exists()


def test_keys_of_every_type_are_found(database, receiver):
    types = {"day": "date", "at": "datetime", "size": "decimal", "open": "boolean", "N%": "integer"}
    slots = make_dataset("slots", tuple(types), **types, stock="integer")
    run(slots, "day,at,size,open,N%,stock\n2026-03-01,2026-03-01T12:00:00.25+02:00,1.50,yes,7,1\n")
    sync(stream := make_stream(receiver, dataset=slots))
    [record] = sent(receiver)
    with transaction.atomic():
        if database.vendor == "postgresql":
            execute("SET LOCAL TimeZone = 'Asia/Tokyo'; SET LOCAL DateStyle = 'German'")
        execute("UPDATE data_slots SET stock = 2")
    sync(stream)
    assert sent(receiver) == [record | {"stock": 2}]


@pytest.mark.parametrize("key", [("id",), ("sku", "id")])
def test_a_child_that_is_moved_leaves_its_root(products, receiver, shop, key):
    prices = make_dataset("prices", key, id="integer", sku="text")
    run(prices, "id,sku\n1,A\n")
    sync(stream := make_stream(receiver, dataset=products, children=[{"name": "prices", "dataset": prices}]))
    execute("UPDATE data_prices SET sku = 'B'")
    sync(stream)
    assert shop.column("prices") == {"A": [], "B": [{"id": 1, "sku": "B"}]}


def test_what_changed_while_the_triggers_were_gone_reaches_every_stream(products, stream, receiver):
    sync(other := make_stream(receiver, dataset=products, key="other"))
    receiver.calls.clear()
    outside_changes.unwatch(products)
    execute("UPDATE data_products SET stock = 7 WHERE sku = 'A'")
    for each in (stream, other):
        assert state_of(each) == "Sending"
        sync(each)
        assert sent(receiver) == [{"sku": "A", "stock": 7}]


def test_the_triggers_go_with_the_last_stream(products, stream, receiver):
    other = make_stream(receiver, dataset=products, key="other")
    products.refresh_from_db()
    stream.delete()
    assert outside_changes.is_watched(products)
    other.delete()
    execute("DELETE FROM data_products")
    assert not OutsideChange.objects.exists()


def test_a_role_needs_no_right_beyond_the_datasets_table(postgresql, receiver, shop):
    run(dataset := make_dataset(sku="text"), "sku\nA\n")
    sync(stream := make_stream(receiver, dataset=dataset))
    with transaction.atomic():
        execute("CREATE ROLE clerk; GRANT ALL ON data_products TO clerk; SET LOCAL ROLE clerk")
        execute("DELETE FROM data_products; RESET ROLE; DROP OWNED BY clerk; DROP ROLE clerk")
    sync(stream)
    assert shop.records == {}
