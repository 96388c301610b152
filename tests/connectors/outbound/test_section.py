import pytest
import yaml
from django.core.management import CommandError

from connectors.models import Stream

DATASETS = """
datasets:
  - {key: products, key_fields: [sku], fields: {sku: text, price: decimal}}
  - {key: prices, key_fields: [product, list], fields: {product: text, list: text}}
"""
STREAM = """
streams:
  - key: to-shop
    dataset: products
    destination: {type: rest, url: "https://shop.example/products"}
    batch: true
    grouping_timeout_ms: 5000
"""


def test_a_stream_is_applied_once_and_dumped_as_it_was_written(apply, dump):
    assert 'Created stream "to-shop"' in apply(DATASETS + STREAM)
    assert not any("stream" in line for line in apply(DATASETS + STREAM))
    assert yaml.safe_load(dump())["streams"] == yaml.safe_load(STREAM)["streams"]
    stream = Stream.objects.get()
    assert (stream.setting("batch"), stream.setting("batch_limit"), stream.setting("max_retries")) == (
        True,
        200,
        5,
    )


def test_a_dump_holds_children_and_no_secret_and_applies_without_a_change(apply, dump):
    more = "    children: [{name: prices, dataset: prices, by: [product]}]\n"
    apply(DATASETS + STREAM.replace("rest,", "rest, token: s3cr3t-token,") + more)
    dumped = dump()
    assert "s3cr3t" not in dumped
    assert yaml.safe_load(dumped)["streams"][0]["children"] == [
        {"name": "prices", "dataset": "prices", "by": ["product"]}
    ]
    assert not any(line.startswith(("Created", "Updated")) for line in apply(dumped))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("type: rest", "type: soap", 'There is no destination "soap"'),
        ("type: rest, ", "", "destination: Give its type"),
        ("https:", "ftp:", "url: "),
        ("batch: true", "batch_limit: 0", "batch_limit: Ensure this value is greater"),
        ("batch: true", "filter: price >", "filter: This cannot be read"),
        ("batch: true", "info_expression: sku FROM users", "info_expression: Write fields"),
        ("batch: true", "children: [{name: prices, dataset: prices}]", 'needs a field "sku"'),
        ("dataset: products", "model: auth.User", "not in LOADBAY_STREAM_MODELS"),
        ("dataset: products", "name: Nothing", "Give either a dataset or a model"),
    ],
)
def test_a_fault_is_named_and_nothing_is_applied(apply, old, new, message):
    with pytest.raises(CommandError, match=message):
        apply(DATASETS + STREAM.replace(old, new))
    assert not Stream.objects.exists()
