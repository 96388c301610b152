"""A pipe that lacks a field never lets its run end in Success with the work undone."""

from decimal import Decimal
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from connectors.lifecycle import upgrade_connector
from connectors.models import SeenFields
from connectors.pipes.base import Pipe
from edl.engine.steering import reprocess_request
from edl.states import Status
from tests.connecting import make_connector, pipe, tried
from tests.loading import column, counts, errors, finish, make_dataset, records, registered, run

LOAD = pipe("LoadDataset", dataset="products")
GROSS = pipe("Map", expressions={"price": "Netto * 1.19"})
PER_UNIT = pipe("Map", expressions={"unit_price": "price / price_quantity"})
FEED = [{"sku": "A", "Netto": 100, "Marke": "Acme", "size": {"width": 1}, "tiers": [{"amount": 1}]}]


@pytest.fixture
def products(db):
    return make_dataset(price="decimal", unit_price="decimal", price_quantity="integer", stock="integer")


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    ("pipes", "name", "advice"),
    [
        ([pipe("Map", expressions={"price": "Nett * 1.19"})], "Nett", 'The nearest name is "Netto".'),
        ([pipe("Filter", condition="Mark = 'Acme'")], "Mark", 'The nearest name is "Marke".'),
        (
            [pipe("Split", branches={"a": "size.widht > 0"})],
            "size.widht",
            'The nearest name is "size.width".',
        ),
        ([pipe("Validate", minimum={"Neto": 0})], "Neto", 'The nearest name is "Netto".'),
        (
            [pipe("Group", by=["sku"], shared=["Netto"]), pipe("Filter", condition="Nett > 0")],
            "Nett",
            'The nearest name is "Netto".',
        ),
        ([pipe("Explode", field="tier")], "tier", 'The nearest name is "tiers".'),
        (
            [pipe("Explode", field="tiers"), pipe("Filter", condition="amont > 0")],
            "amont",
            'The nearest name is "amount".',
        ),
        (
            [pipe("Map", rename={"Marke": "brand"}), pipe("Lookup", dataset="products", by=["Marke"])],
            "Marke",
            'An earlier pipe renames it to "brand".',
        ),
    ],
)
def test_a_field_that_never_reached_a_pipe_fails_the_request(sqlite, products, pipes, name, advice, dry_run):
    request = run(make_connector(*pipes, LOAD).process, FEED, dry_run=dry_run)
    assert request.status == Status.ERROR
    assert request.error.endswith(f'No field "{name}" has ever reached this pipe. {advice}')
    assert records(products) == []


def test_mending_the_name_mends_the_request(database, products):
    connector = make_connector(pipe("Map", expressions={"price": "Nett * 1.19"}), LOAD)
    request = run(connector.process, FEED)
    upgrade_connector(connector, {"pipes": [GROSS, LOAD]})
    assert finish(reprocess_request(request)).status == Status.SUCCESS
    assert column(products) == {"A": 119}


def test_an_earlier_input_s_field_counts_until_a_pipe_renames_it(sqlite, products):
    connector = make_connector(LOAD)
    run(connector.process, "sku,Netto,price\nA,100,119\n")
    upgrade_connector(connector, {"pipes": [GROSS, LOAD]})
    assert counts(run(connector.process, "sku,stock\nA,3\n")) == {"read": 1, "updated": 1}
    assert column(products) == {"A": 119}
    upgrade_connector(connector, {"pipes": [pipe("Map", rename={"Netto": "net"}), GROSS, LOAD]})
    assert 'renames it to "net"' in run(connector.process, "sku,stock\nA,4\n").error


def test_optional_fields_and_pipes_that_no_item_reaches_lack_nothing(sqlite, products):
    pipes = (
        pipe("Map", expressions={"unit": "if(has(unit), unit, 'piece')"}, rename={"image2": "back"}),
        pipe("Validate", gtin=["ean"]),
        pipe("Split", branches={"sale": "has(discount)"}),
        pipe("Map", branch="sale", expressions={"price": "discount * 2"}),
    )
    request = run(make_connector(*pipes, LOAD).process, "sku,image1\nA,a.png\n")
    assert (request.status, column(products, "unit")) == (Status.SUCCESS, {"A": "piece"})


def test_a_field_that_a_pipe_in_python_has_made_before_counts(sqlite, products):
    class Doubling(Pipe):
        def process_item(self, item):
            return item | ({"Netto": int(item["half"]) * 2} if "half" in item else {})

    with registered("Doubling", Doubling):
        process = make_connector(pipe("Doubling"), GROSS, LOAD).process
        statuses = [run(process, f"sku,{name}\nA,50\n").status for name in ("stock", "half", "stock")]
    assert statuses == [Status.ERROR, Status.SUCCESS, Status.SUCCESS]


def test_the_fields_of_runs_from_before_the_migration_count(database, products):
    connector = make_connector(GROSS, pipe("Filter", condition="coalesce(size.width, 1) > 0"), LOAD)
    run(connector.process, FEED)
    SeenFields.objects.all().delete()
    migration = import_module("connectors.migrations.0003_seen_fields")
    migration.note_earlier_fields(apps, SimpleNamespace(connection=connection))
    update = [{"sku": "A", "stock": 1, "size": {"depth": 1}}]
    assert run(connector.process, update).status == Status.SUCCESS
    upgrade_connector(connector, {"pipes": [pipe("Filter", condition="size.dept > 0"), LOAD]})
    assert 'The nearest name is "size.depth"' in run(connector.process, update).error


@pytest.mark.parametrize(
    ("pipes", "message"),
    [
        ([LOAD], 'no key field "sku"'),
        ([pipe("Map", expressions={"sku": "upper(id)"}), LOAD], 'no key field "id"'),
        ([pipe("Explode", field="rows"), LOAD], 'no key field "sku"'),
        ([GROSS, pipe("Keep")], 'none of the fields "Netto"'),
    ],
)
def test_a_header_without_items_must_be_the_connector_s_own(sqlite, products, pipes, message):
    process = make_connector(*pipes).process
    assert message in run(process, "some,other,line\n").error
    assert run(process, "sku,id,rows,Netto\n").status == Status.SUCCESS


def test_an_expression_takes_what_an_item_lacks_from_its_record(database, products):
    process = make_connector(pipe("Map", rename={"id": "sku"}), PER_UNIT, LOAD).process
    run(process, "id,price,price_quantity\nA,50,10\nB,50,100\n")
    request = run(process, "id,price\nA,70\nB,70\nC,70\n")
    run(process, "id,stock\nA,1\n")
    assert column(products, "unit_price") == {"A": 7, "B": Decimal("0.7")}
    assert errors(request) == [
        'Row 4, price_quantity: The item lacks this field, which the expression for "unit_price" needs,'
        ' and no stored value can stand in. (pipe "Map 2")'
    ]


def test_an_item_is_rejected_where_the_lacking_field_is_not_stored(sqlite, products):
    mapping = pipe("Map", expressions={"price": "price / price_quantity"}, drop=["price_quantity"])
    process = make_connector(mapping, LOAD).process
    run(process, "sku,price,price_quantity\nA,50,10\n")
    assert counts(run(process, "sku,price\nA,70\n")) == {"read": 1, "rejected": 1}
    assert column(products) == {"A": 5}


def test_a_stored_value_that_the_same_window_changes_is_not_used(sqlite, products):
    process = make_connector(PER_UNIT, LOAD).process
    run(process, "sku,price,price_quantity\nA,50,10\n")
    request = run(process, [{"sku": "A", "price": 50, "price_quantity": 5}, {"sku": "A", "price": 70}])
    assert (request.rejected, column(products, "unit_price")) == (1, {"A": 10})
    finish(reprocess_request(request))
    assert column(products, "unit_price") == {"A": 14}


def test_keys_and_constants_do_not_make_a_stock_update_partial(sqlite):
    offers = make_dataset("offers", ["sku", "supplier"], price="decimal")
    pipes = (
        pipe("Map", constants={"vat": 2, "supplier": "acme"}),
        pipe("Map", expressions={"price": "net * vat", "url": "sku || name"}, drop=["net", "name"]),
        pipe("LoadDataset", dataset="offers"),
    )
    process = make_connector(*pipes).process
    run(process, "sku,net,name\nA,5,saw\n")
    assert counts(run(process, "sku,stock\nA,1\n")) == {"read": 1, "updated": 1}
    assert (column(offers), column(offers, "url")) == ({"A": 10}, {"A": "Asaw"})


def test_a_condition_takes_what_an_item_lacks_from_its_record(sqlite, products):
    process = make_connector(pipe("Filter", condition="price > 0 and brand = 'Acme'"), LOAD).process
    run(process, "sku,price,brand\nA,1,Acme\n")
    assert counts(run(process, "sku,price\nA,2\nB,2\n")) == {"read": 2, "updated": 1, "skipped": 1}


def test_a_lookup_names_its_whole_key_and_needs_all_of_it(sqlite):
    run(make_dataset("sizes", ["brand", "size"]), "brand,size\nAcme,S\n")
    items = [{"brand": "Acme", "size": "S"}, {"brand": "Acme", "size": "XL"}, {"brand": "Acme"}]
    assert tried(items, pipe("Lookup", dataset="sizes"))[1] == [
        'Item 2, brand, size: "Acme", "XL" is not in the dataset "sizes". (pipe "Lookup")',
        "Item 3, size: The item lacks this field, which the key to look up needs, and no stored value can"
        ' stand in. (pipe "Lookup")',
    ]


@pytest.mark.parametrize("condition", ["price > 0", "sku <> 'X' and price > 0"])
def test_a_stock_update_passes_a_filter_that_its_record_meets(database, products, condition):
    run(products, "sku,price\nB,0\n")
    process = make_connector(pipe("Filter", condition=condition), LOAD).process
    run(process, "sku,price\nA,1\n")
    assert counts(run(process, "sku,stock\nA,5\nB,5\nC,5\n")) == {"read": 3, "updated": 1, "skipped": 2}
    run(process, [{"sku": "A", "stock": 6}, {"sku": "D", "price": 1}])
    assert column(products, "stock") == {"A": 6, "B": None, "D": None}


def test_a_stock_update_takes_the_branch_that_its_record_took(sqlite, products):
    dear = make_dataset("dear", price="decimal", stock="integer")
    split = pipe("Split", branches={"dear": "price > 100"})
    process = make_connector(split, LOAD, pipe("LoadDataset", branch="dear", dataset="dear")).process
    run(process, "sku,price\nA,1\nB,200\n")
    run(process, "sku,stock\nA,5\nB,6\n")
    assert (column(products, "stock"), column(dear, "stock")) == ({"A": 5}, {"B": 6})


def test_a_stock_update_is_rejected_where_its_record_lacks_the_filter_s_field(sqlite, products):
    process = make_connector(
        pipe("Filter", condition="kind = 'goods'"), pipe("Map", drop=["kind"]), LOAD
    ).process
    run(process, "sku,kind\nA,goods\nB,service\n")
    request = run(process, "sku,stock\nA,5\nB,5\n")
    assert counts(request) == {"read": 2, "rejected": 1, "skipped": 1}
    assert errors(request)[0].startswith("Row 2, kind: The item lacks this field, which the condition needs")
    assert counts(run(process, [{"sku": "A"}, {"sku": "B", "kind": "service"}])) == {"read": 2, "skipped": 2}


def test_a_full_feed_s_item_without_the_filter_s_field_is_removed(sqlite, products):
    full_feed = pipe("LoadDataset", dataset="products", full_feed=True, max_removed_percent=100)
    process = make_connector(pipe("Filter", condition="discount > 0"), full_feed).process
    run(process, [{"sku": "A", "discount": 5}, {"sku": "B", "discount": 5}])
    run(process, [{"sku": "A", "discount": 5}, {"sku": "B"}])
    assert list(column(products)) == ["A"]


def test_a_condition_takes_a_field_that_only_some_items_have_for_null(sqlite):
    items = [{"price": 5}, {"price": 5, "cost": 1}]
    assert tried(items, pipe("Validate", rules={"Too cheap.": "price >= cost"})) == (items, [])
    assert tried(items, pipe("Filter", condition="price >= cost")) == (items[1:], [])


def test_an_empty_cell_that_keeps_its_value_counts_as_that_value(sqlite, products):
    process = make_connector(
        PER_UNIT, pipe("LoadDataset", dataset="products", empty_keeps_value=True)
    ).process
    run(process, "sku,price,price_quantity\nA,50,10\n")
    run(process, "sku,price,price_quantity\nA,70,\nB,70,\n")
    assert column(products, "unit_price") == {"A": 7, "B": None}
