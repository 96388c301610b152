import secrets
import threading

import pytest
from django.core.management import CommandError
from django.db import connection, connections, transaction
from django.utils import timezone

import edl
from datasources.datasets import ddl
from datasources.datasets.fields import change_field, drop_field
from datasources.datasets.loading import process_of
from datasources.models import Dataset
from datasources.safety.undoing import undo
from edl.engine.submission import submit
from edl.models import Request
from tests.api import Api
from tests.loading import column, counts, finish, make_dataset, priced, records, run


def field(dataset, name="price"):
    return dataset.fields.get(name=name)


def indexes():
    found = connection.introspection.get_constraints(connection.cursor(), "data_products").values()
    return sorted(each["columns"] for each in found if each["index"] and not each["primary_key"])


def test_every_index_survives_a_retype_and_history_a_rename(database):
    run(dataset := make_dataset(), priced(a=1))
    change_field(field(dataset), indexed=True)
    connection.cursor().execute("CREATE INDEX own ON data_products (price, sku)")
    change_field(field(dataset), type="integer")
    assert indexes() == [["price"], ["price", "sku"]]
    second = run(dataset, priced(a=2))
    change_field(field(dataset), name="cost")
    change_field(field(dataset, "sku"), name="id")
    finish(undo(second)[0])
    assert records(dataset) == [{"id": "a", "cost": 1}]


def test_an_indexed_field_takes_a_long_text(database):
    dataset, text = make_dataset(sku="text", price="text"), secrets.token_hex(10_000)
    change_field(field(dataset), indexed=True)
    run(dataset, priced(a=text))
    assert column(dataset) == {"a": text}


@pytest.mark.parametrize("columns", [1, 320])
def test_a_dropped_field_comes_back_with_the_same_file_and_undo_still_works(database, monkeypatch, columns):
    monkeypatch.setattr(ddl, "MAX_COLUMNS", columns)
    dataset, text = make_dataset(), "sku,brand,price\na,Acme,1\n"
    first = run(dataset, text)
    drop_field(field(dataset))
    assert records(dataset) == [{"sku": "a", "brand": "Acme"}]
    assert counts(finish(undo(first, dry_run=True)[0])) == {"read": 1, "deleted": 1}
    run(dataset, text)
    assert column(dataset) == {"a": "1"}


def test_a_view_keeps_its_column(database):
    run(dataset := make_dataset(), priced(a=1))
    connection.cursor().execute("CREATE VIEW report AS SELECT price FROM data_products")
    with pytest.raises(edl.Refused, match="in use"):
        drop_field(field(dataset))
    assert column(dataset) == {"a": "1"}


def test_a_change_is_refused_while_a_worker_has_a_load_and_one_that_waits_sees_it(postgresql):
    run(dataset := make_dataset(), priced(a=1))
    waiting = submit(process_of(dataset), priced(a="02"), name="feed.csv", wake=False)
    Request.objects.filter(pk=waiting.pk).update(lease_until=timezone.now())
    with pytest.raises(edl.Refused, match="is loading"):
        change_field(field(dataset), type="integer")
    Request.objects.filter(pk=waiting.pk).update(lease_until=None)
    worker = threading.Thread(target=lambda: (finish(waiting), connections.close_all()))
    with transaction.atomic():
        change_field(field(dataset), name="cost", type="integer")
        worker.start()
        worker.join(0.5)
    worker.join()
    assert records(dataset) == [{"sku": "a", "cost": 2}]


def test_apply_renames_indexes_and_drops_only_with_force(db, apply, dump):
    run(dataset := make_dataset(), "sku,cost,old,brand\na,1,x,Acme\n")
    text = """
        datasets:
          - {key: products, name: Goods, key_fields: sku, fields: {price: decimal},
             renamed: {cost: price}, indexes: [brand], dropped: [old]}
    """
    with pytest.raises(CommandError, match='drop the field "old"'):
        apply(text)
    assert list(records(dataset)[0]) == ["sku", "cost", "old", "brand"]
    apply(text, "--force")
    assert (records(dataset), indexes()) == ([{"sku": "a", "price": 1, "brand": "Acme"}], [["brand"]])
    assert Dataset.objects.get().name == "Goods"
    assert apply(text) == apply(dump()) == ["Nothing changed."]


def test_the_api_adds_changes_and_drops_a_field(db):
    run(dataset := make_dataset(), priced(a="1.5"))
    api, fields = Api(), "datasets/products/fields"
    assert api.post(fields, {"name": "stock", "type": "integer", "indexed": True}).json()["indexed"]
    assert api.post(fields, {"name": "Stock", "type": "text"}).status_code == 400
    price = f"{fields}/{field(dataset).pk}"
    assert "1.5" in api.patch(price, {"name": "cost", "type": "integer"}, "application/json").json()["detail"]
    assert api.delete(price).status_code == 409
    assert [each["name"] for each in api.get(fields).json()["results"]] == ["sku", "price", "stock"]
    assert api.delete(f"{price}?force=true").status_code == 204
    assert records(dataset) == [{"sku": "a", "stock": None}]
