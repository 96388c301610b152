"""SQL from outside reaches a stream's destination."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from django.db import connection, transaction

from datasources.datasets import outside_changes
from datasources.datasets.fields import change_field, drop_field
from datasources.models import OutsideChange
from datasources.safety.undoing import undo
from tests.loading import finish, make_dataset, run
from tests.stored.opening import FOLDER, KEYS
from tests.streams import delete, execute, make_stream, sent, state_of, sync
from tests.waiting import until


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


def test_the_triggers_give_sqlite_no_journal_to_keep_for_each_row_of_a_load(sqlite, receiver):
    run(dataset := make_dataset(sku="text", stock="integer"), "sku,stock\nA,1\n")
    make_stream(receiver, dataset=dataset)
    writes = []

    def note(run_it, statement, parameters, many, context):
        if many and '"data_products"' in statement:
            writes.append(statement)
        return run_it(statement, parameters, many, context)

    with connection.execute_wrapper(note):
        run(dataset, "sku,stock\nA,2\nB,1\n")
    assert {statement.split()[0] for statement in writes} == {"INSERT", "UPDATE"}
    for statement in writes:
        with connection.cursor() as cursor:
            cursor.execute(f"EXPLAIN {statement}", [None] * statement.count("%s"))
            steps = cursor.fetchall()
        may_abort = [s for s in steps if s[1] in ("Function", "PureFunc") or ("Halt" in s[1] and s[3] == 2)]
        assert may_abort == []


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


def test_a_value_that_sqlite_should_not_have_taken_stops_no_other_record(sqlite, receiver, shop):
    run(dataset := make_dataset(sku="text", stock="integer"), "sku,stock\nA,1\nB,2\n")
    sync(stream := make_stream(receiver, dataset=dataset))
    execute("UPDATE data_products SET stock = CASE sku WHEN 'A' THEN 'many' ELSE 5 END")
    sync(stream)
    assert (shop.column("stock"), state_of(stream)) == ({"A": 1, "B": 5}, "Out of step")


def test_a_server_follows_a_table_that_the_first_release_made(new_installation, receiver, shop):
    home, new_installation.env = new_installation.home, new_installation.env | KEYS
    shutil.copytree(FOLDER / "0.1" / "attachments", home / "attachments")
    stream = {"key": "to-shop", "dataset": "products", "destination": {"type": "rest", "url": receiver.url}}
    (home / "stream.yml").write_text(json.dumps({"streams": [stream | {"grouping_timeout_ms": 0}]}))
    with closing(sqlite3.connect(home / "loadbay.sqlite3", timeout=30, isolation_level=None)) as outside:
        outside.executescript((FOLDER / "0.1" / "database.sql").read_text())
        new_installation.run("apply", home / "stream.yml", check=True)
        new_installation.serve()
        until(lambda: shop.column("price") == {"a": "1.75", "b": "2", "c": "3"})
        outside.execute("UPDATE data_products SET price = '9' WHERE sku = 'a'")
        outside.execute("DELETE FROM data_products WHERE sku = 'b'")
        until(lambda: shop.column("price") == {"a": "9", "c": "3"})
