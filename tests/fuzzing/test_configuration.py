import pytest
import yaml
from django.db import transaction

from edl.config.applying import apply_file, dump_configuration
from edl.config.documents import parse_document
from tests.fuzzing.mutations import altered, damaged

BASE = """
datasets: [{key: products, key_fields: [sku], fields: {sku: text, price: decimal}}]
processes: [{key: load, processor: load-dataset, options: &products {dataset: products}}]
storages: [{key: inbox, type: folder, options: {root: /nonexistent/inbox}}]
sources: [{key: acme, type: remote, storage: inbox, path: /, filename: "*.csv", process: load}]
"""
SECTIONS = yaml.safe_load("""
clients: [{key: acme, name: Acme}]
organizations: [{key: north, client: default, name: North}]
datasets:
  - {key: products, key_fields: [sku], fields: {sku: text, cost: decimal, brand: text},
     renamed: {price: cost}, indexes: [brand], dropped: [fax]}
processes:
  - {key: other, processor: load-dataset, options: {dataset: products, full_feed: true}, record_size: 10,
     commit_items: 5, format: csv, format_options: {separator: ";", charset: cp1252, header_row: 2},
     outputs: [{type: file, options: {path: "products/{date}", filename: products.json}}]}
storages: [{key: other, type: folder, options: {root: /nonexistent/other}}]
sources:
  - {key: push, type: push, process: load}
  - {key: other, type: remote, storage: inbox, path: /, filename: "*.csv", process: load}
pipes: [{name: Checks, pipes: [{name: Validate, properties: {required: [sku]}}]}]
connectors:
  - id: prices
    fields: {price: decimal}
    pipes:
      - {name: Map, label: Gross, properties: {expressions: {gross: price * 2}}}
      - {name: Group, properties: [{name: by, value: [sku]}, {name: into, value: variants}]}
      - {name: LoadDataset, properties: {dataset: products}}
streams:
  - {key: shop, dataset: products, destination: {type: rest, url: "https://shop.invalid/in"},
     filter: price > 0, batch: true, grouping_timeout_ms: 5000, max_retries: 1}
jobs:
  - {name: nightly, source: acme, cron: "0 3 * * *", time_zone: Europe/Berlin, props: {depot: north},
     previousEndDate: "2026-01-01T00:00:00"}
listeners:
  stock: {name: STOCK_QUEUE, type: redis, fluent-account: default,
          connection: {url: {env: STOCK_URL}}, props: {process: load}}
settings:
  - {client: default, organization: default, log-level: DEBUG, custom: {stock.page-size: 50},
     account-mapping: {externalAccount: {projectKey: north}}}
""")


def test_damaged_yaml_is_read_or_refused_in_plain_words(fuzz):
    def attempt(content):
        assert isinstance(parse_document(content, "loadbay.yaml"), dict)
        return []

    text = (BASE + 'x-more:\n  <<: *products\n  a: |\n    b\n  c: ["\\u00e4", !!str 1]\n').encode()
    fuzz(500, lambda chance: damaged(chance, text), attempt)


@pytest.mark.parametrize("section", SECTIONS)
def test_an_altered_section_is_applied_or_refused_in_plain_words(fuzz, apply, tmp_path, section):
    def attempt(document):
        (path := tmp_path / "altered.yaml").write_text(yaml.safe_dump(document, sort_keys=False))
        with transaction.atomic():
            apply_file(path)
            dump_configuration()
            transaction.set_rollback(True)
        return []

    apply(BASE)
    attempt(intact := {section: SECTIONS[section]})
    fuzz(8, lambda chance: altered(chance, intact), attempt)
