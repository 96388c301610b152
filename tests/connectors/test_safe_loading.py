import pytest

from datasources.safety.undoing import undo
from edl.engine.rehearsals import apply_dry_run
from tests.connecting import make_connector, pipe
from tests.loading import column, counts, errors, finish, make_dataset, records, run


@pytest.fixture
def dataset(database):
    return make_dataset(sku="text", price="decimal")


def full_feed(**mapping):
    return make_connector(
        pipe("Map", **mapping),
        pipe("Filter", condition="price > 0"),
        pipe("LoadDataset", dataset="products", full_feed=True, max_removed_percent=50),
    ).process


def test_a_full_feed_through_pipes_is_guarded_spares_rejects_and_can_be_undone(dataset):
    process = full_feed(rename={"id": "sku"})
    run(process, "id,price\na,1\nb,2\nc,3\n")
    assert run(process, "id,price\na,1\n").held
    request = run(process, "id,price\na,5\nb,bad\nc,0\n")
    assert (column(dataset), request.removed) == ({"a": 5, "b": 2}, 1)
    finish(undo(request)[0])
    assert column(dataset) == {"a": 1, "b": 2, "c": 3}


def test_a_rejected_items_key_is_worked_out_all_the_same(dataset):
    process = full_feed(expressions={"sku": "upper(id)"})
    run(process, "id,price\na,1\nb,2\nc,3\n")
    run(process, "id,price\na,1\nb,bad\n")
    assert list(column(dataset)) == ["A", "B"]


def test_nothing_is_removed_where_a_rejected_items_record_cannot_be_told(dataset):
    process = full_feed(expressions={"sku": "id + 100"})
    run(process, "id,price\n1,1\n2,2\n3,3\n")
    request = run(process, "id,price\n1,1\ntwo,2\n")
    assert list(column(dataset)) == ["101", "102", "103"]
    assert 'Nothing was removed from "products"' in request.response


def test_a_connectors_dry_run_writes_and_sends_nothing(dataset, receiver):
    process = make_connector(
        pipe("Map", expressions={"gross": "price * 2"}),
        pipe("LoadDataset", dataset="products"),
        pipe("Send", type="wsrest", path=receiver.url),
    ).process
    dry = run(process, "sku,price\na,1.5\n", dry_run=True)
    assert (counts(dry), column(dataset), dataset.fields.count()) == ({"read": 1, "created": 1}, {}, 2)
    assert dry.report["changes"][0]["fields"]["gross"]["after"] == "3.0"
    assert not receiver.calls
    finish(apply_dry_run(dry))
    assert (column(dataset, "gross"), len(receiver.calls)) == ({"a": 3}, 1)


def test_a_run_that_rejects_every_item_changes_no_field(database):
    products = make_dataset(price="decimal")
    process = make_connector(pipe("LoadDataset", dataset="products")).process
    run(process, [{"sku": "A", "price": 1, "weight": 1}])
    types = dict(products.fields.values_list("name", "type"))
    items = [{"sku": "A", "price": "x", "weight": 1.5, "colour": "red"}]
    assert errors(run(process, items)) == ['Item 1, price: "x" is not a number. (pipe "LoadDataset")']
    assert dict(products.fields.values_list("name", "type")) == types
    items[0]["price"] = 2
    assert counts(run(process, [{"sku": "A", "weight": 1.5}], dry_run=True)) == {"read": 1, "updated": 1}
    run(process, items)
    assert records(products) == items


def test_a_renamed_column_is_held_where_the_rows_are_grouped(sqlite):
    make_dataset()
    process = make_connector(pipe("Group", by=["sku"]), pipe("LoadDataset", dataset="products")).process
    rows = "".join(f"S{number},5\n" for number in range(20))
    run(process, "sku,price\n" + rows)
    assert (
        'The column "price" has vanished and "Preis" has appeared' in run(process, "sku,Preis\n" + rows).error
    )
