"""A small installation with one of each stored thing, and the check that all of it still works.

Both run in a `loadbay shell`, so that the installation's own settings and keys apply.
"""

import tempfile
from decimal import Decimal

from django.core.management import call_command

import edl
from datasources.models import Dataset
from datasources.safety.undoing import undo
from edl.engine.steering import release_request
from edl.models import ConfigurationOutput, Process, Request
from edl.outputs.types import output_types
from tests.loading import column, errors, finish, run

SET_UP = """
datasets:
  - {key: products, key_fields: [sku], fields: {sku: text, price: decimal}}
processes:
  - {key: feed, processor: load-dataset, options: {dataset: products, full_feed: true}}
  - key: notify
    processor: load-dataset
    options: {dataset: products}
    has_output: true
    outputs: [{type: wsrest, options: {path: "http://127.0.0.1:9/", user: shop, password: sample-password}}]
connectors:
  - id: doubled
    pipes:
      - {name: Map, properties: {expressions: {price: "price * 2"}}}
      - {name: LoadDataset, properties: {dataset: products}}
sources:
  - {key: shop-push, type: push, process: feed}
jobs:
  - {name: nightly, source: shop-push, cron: "0 3 * * *"}
"""


def build():
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        file.write(SET_UP)
        file.flush()
        call_command("apply", file.name)
    feed = Process.objects.get(key="feed")
    run(feed, "sku;price\na;1,50\nb;2\nc;3\nd;bad\n", name="first.csv")
    run(feed, "sku;price\na;1,75\nb;2\nc;3\nd;bad\n", name="second.csv")
    run(feed, "sku;price\nb;5\n", name="held.csv")


def check():
    dataset, requests = Dataset.objects.get(), {r.input_name: r for r in Request.objects.all()}
    assert column(dataset) == {"a": Decimal("1.75"), "b": 2, "c": 3}
    output = ConfigurationOutput.objects.get()
    assert output_types[output.type](output.options).options["password"] == "sample-password"

    first = finish(edl.reprocess_request(requests["first.csv"]))
    assert errors(first) == ['Row 5, price: "bad" is not a number.']
    assert finish(edl.reprocess_request(first, only_errors=False)).read == 4
    finish(undo(requests["second.csv"])[0])
    assert column(dataset)["a"] == Decimal("1.50")

    assert finish(release_request(requests["held.csv"], "a test")).status == "SUCCESS"
    run(Process.objects.get(key="doubled"), "sku,price\ne,4\n")
    # The undo came after the held feed, so its record stays.
    assert column(dataset) == {"a": Decimal("1.50"), "b": 5, "e": 8}
    print("It is whole.")
