import pytest
from django.core.management import CommandError
from django.db import connection

import edl
from datasources.datasets.schema import drop_dataset
from datasources.models import Dataset
from edl.models import Process

FILE = """
    processes:
      - {key: load-products, processor: load-dataset, options: {dataset: products}, synchronous: true}
    datasets:
      - key: products
        key_fields: [no]
        fields: {no: text, on: boolean, 010: integer, price: text}
"""


def types():
    return dict(Dataset.objects.get().fields.values_list("name", "type"))


def test_a_dataset_is_made_with_its_table_and_dumped_as_declared(database, apply, dump):
    assert apply(FILE)[0] == 'Created dataset "products"'
    assert types() == {"no": "text", "on": "boolean", "010": "integer", "price": "text"}
    assert edl.add_request("load-products", [{"no": "1", "stock": 5}]).created == 1
    dumped = dump()
    assert "stock" not in dumped
    assert apply(FILE) == apply(dumped) == ["Nothing changed."]
    drop_dataset(Dataset.objects.get())
    assert apply(dumped) == ['Created dataset "products"']
    assert dump() == dumped


def test_a_field_that_is_left_out_stays_and_a_new_type_must_fit_the_records(database, apply):
    apply(FILE)
    edl.add_request("load-products", [{"no": "1", "price": "9.50"}])
    with pytest.raises(CommandError, match=r'line 4, dataset "products": .*cannot become integer'):
        apply(FILE.replace("price: text", "price: integer"))
    changed = FILE.replace("on: boolean, ", "").replace(
        "price: text}", "price: decimal}\n        name: Products"
    )
    assert apply(changed) == ['Updated dataset "products": name, price is decimal']
    assert (types()["on"], Dataset.objects.get().name) == ("boolean", "Products")


def test_a_process_for_a_misspelt_dataset_leaves_not_even_a_table(database, apply):
    tables = connection.introspection.table_names()
    with pytest.raises(CommandError, match=r'line 2, .*options: .* has no dataset "prodcuts"'):
        apply(FILE.replace("dataset: products", "dataset: prodcuts"))
    assert (connection.introspection.table_names(), Process.objects.count()) == (tables, 0)


def test_two_clients_each_have_their_own_products(apply, dump):
    apply(FILE + "      - {key: products, client: acme, key_fields: id}\n    clients: [{key: acme}]")
    assert dict(Dataset.objects.values_list("client__key", "key_fields")) == {
        "default": ["no"],
        "acme": ["id"],
    }
    assert apply(dump()) == ["Nothing changed."]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", "key_fields: This field is required"),
        ("key_fields: [a], fields: [a]", "fields: Give each field with its type"),
        ("key_fields: [a], fields: {a: }", "fields, a: This key is required"),
        ("key_fields: [a], fields: {a: money}", 'a: there is no type "money"'),
    ],
)
def test_a_fault_is_named(apply, keys, message):
    with pytest.raises(CommandError, match=f'line 1, dataset "d".*{message}'):
        apply(f"datasets: [{{key: d, {keys}}}]")
