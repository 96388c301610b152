import pytest
from django.core.management import CommandError

from datasources.datasets.fields import InUse, change_field
from datasources.datasets.uses import uses_of
from tests.api import Api
from tests.connecting import make_connector, pipe
from tests.loading import make_dataset, make_process, priced, run
from tests.members import make_member, signed_in
from tests.sources import make_source
from tests.streams import make_stream

SHOP = {"url": "http://127.0.0.1:9/products"}


@pytest.fixture
def dataset(db):
    run(dataset := make_dataset(sku="text", price="decimal", brand="text"), priced(a=1))
    return dataset


@pytest.fixture
def watched(dataset):
    make_process("load-dataset", "watch", options={"dataset": dataset.key, "watch_field": "Price"})
    return dataset.fields.get(name="price")


def test_sources_and_failed_requests_that_have_the_header_are_named(database, dataset):
    failed = run(dataset, priced(a="x"), origin=make_source("push").origin)
    assert uses_of(dataset, "price") == [
        'The source "acme" brings it under this name.',
        f"{failed} is in Error, and a retry would bring it under this name.",
    ]
    assert uses_of(dataset, "brand") == uses_of(dataset, "price", "PRICE") == []


def test_a_connector_is_named_until_it_has_the_new_name(dataset):
    load = pipe("LoadDataset", dataset=dataset.key)
    make_connector(load, key="passes")
    make_connector(pipe("Map", rename={"price": "cost"}), load, key="adapted")
    make_connector(pipe("Lookup", dataset=dataset.key, fields=["price"]), key="looks")
    make_connector(pipe("LoadDataset", dataset=make_dataset("other").key), key="elsewhere")

    def named(*names):
        return [use.split('"')[1] for use in uses_of(dataset, *names)]

    assert named("price", "cost") == ["looks", "passes"]
    assert named("brand", "maker") == ["adapted", "passes"]
    assert named("sku", "id") == ["adapted", "looks", "passes"]


def test_a_stream_is_named_with_what_it_does_with_the_field(dataset):
    sizes = make_dataset("sizes", ["sku", "size"], sku="text", size="text")
    make_stream(SHOP, dataset=dataset, filter="price > 0", children=[{"name": "sizes", "dataset": sizes}])
    assert "in its filter" in uses_of(dataset, "price")[0]
    assert uses_of(dataset, "brand") == ['The stream "to-shop" sends it under this name.']
    assert uses_of(sizes, "sku") == ['The stream "to-shop" finds its "sizes" with it.']


def test_the_api_renames_a_field_in_use_only_with_force(watched):
    with pytest.raises(InUse, match='"watch" has it as its watch_field'):
        change_field(watched, name="cost")
    api, address = Api(), f"datasets/products/fields/{watched.pk}"
    for refused in (api.patch(address, {"name": "cost"}, "application/json"), api.delete(address)):
        assert (refused.status_code, '"watch"' in refused.json()["detail"]) == (409, True)
    assert api.patch(f"{address}?force=true", {"name": "cost"}, "application/json").json()["name"] == "cost"


def test_the_admin_lists_the_uses_and_asks_before_a_rename(dataset, watched):
    browser, start = signed_in(make_member()), f"/admin/datasources/dataset/{dataset.pk}"
    assert "as its watch_field" in browser.get(f"{start}/drop/?id={watched.pk}").text
    address, form = f"{start}/field/?id={watched.pk}", {"name": "cost", "type": "decimal"}
    assert "as its watch_field" in browser.post(address, form).text
    assert dataset.fields.filter(name="price").exists()
    browser.post(address, form | {"rename_anyway": "on"})
    assert dataset.fields.filter(name="cost").exists()


def test_apply_renames_a_field_together_with_what_names_it(dataset, watched, apply):
    text = "datasets: [{key: products, key_fields: sku, renamed: {price: cost}}]\n"
    with pytest.raises(CommandError, match=r'renamed: The name "price" is still in use.*"watch"'):
        apply(text)
    assert dataset.fields.filter(name="price").exists()
    apply(
        f"{text}processes: [{{key: watch, processor: load-dataset, options: {{dataset: products, watch_field: cost}}}}]"
    )
    assert dataset.fields.filter(name="cost").exists()
