"""A BMEcat catalogue goes from SFTP through a connector into a dataset, and on to a second connector."""

import json
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from connectors.models import Connector
from datasources.models import Dataset, Source
from edl.models import Organization
from tests.connecting import settle
from tests.loading import records
from tests.members import make_superuser, signed_in
from tests.sources import run_import

PRODUCT = """<PRODUCT><SUPPLIER_PID>{}</SUPPLIER_PID>
<PRODUCT_DETAILS><DESCRIPTION_SHORT>{}</DESCRIPTION_SHORT></PRODUCT_DETAILS>
<PRODUCT_PRICE_DETAILS><PRODUCT_PRICE price_type="net_list"><PRICE_AMOUNT>{}</PRICE_AMOUNT></PRODUCT_PRICE>
</PRODUCT_PRICE_DETAILS></PRODUCT>"""
GOODS = [("007", "Säge", "10.00"), ("008", "Hobel &lt;b&gt;", "100.50"), ("009", "Zwinge", "250")]
PRODUCTS = "".join(PRODUCT.format(*good) for good in GOODS)
CATALOGUE = f'<BMECAT version="2005"><T_NEW_CATALOG>{PRODUCTS}</T_NEW_CATALOG></BMECAT>'.encode()

CONFIGURATION = """
datasets:
  - {key: products, key_fields: [sku]}
  - {key: dear, key_fields: [sku]}
storages:
  - {key: supplier, type: sftp, options: OPTIONS}
connectors:
  - id: acme.catalogue
    pipes:
      - name: Map
        properties: {rename: {id: sku}, expressions: {gross: "round(price * 1.19, 2)"}}
      - {name: Keep}
      - {name: LoadDataset, properties: {dataset: products}}
  - id: acme.dear
    pipes:
      - {name: Filter, properties: {condition: gross > 100}}
      - {name: LoadDataset, properties: {dataset: dear}}
sources:
  - {key: acme, type: remote, storage: supplier, filename: "*.xml", quiet_seconds: 0, process: acme.catalogue}
  - {key: on, type: operation, connector: acme.catalogue, result: result, automatic: true, process: acme.dear}
jobs:
  - {name: acme-nightly, process: acme.catalogue, cron: "0 3 * * *"}
"""


@pytest.fixture
def supplier(new_remote):
    remote = new_remote("sftp")
    remote.put("catalogue.xml", CATALOGUE)
    return remote


def gross(key):
    return {record["sku"]: record["gross"] for record in records(Dataset.objects.get(key=key))}


def assert_both_are_loaded():
    dear = {"008": Decimal("119.60"), "009": Decimal("297.50")}
    assert gross("products") == {"007": Decimal("11.90"), **dear}
    assert gross("dear") == dear


def test_it_is_set_up_from_yaml(supplier, apply):
    apply(CONFIGURATION.replace("OPTIONS", json.dumps(supplier.options)))
    run_import(Source.objects.get(key="acme"))
    settle()
    assert_both_are_loaded()


def test_a_suppliers_real_catalogue_reaches_the_second_connector_unchanged(supplier, apply, samples):
    sample = next(samples.rglob("WEI_BMECat_1609801044.xml"))
    (supplier.folder / "catalogue.xml").write_bytes(sample.read_bytes())
    apply(CONFIGURATION.replace("OPTIONS", json.dumps(supplier.options)).replace("gross > 100", "sku <> ''"))
    run_import(Source.objects.get(key="acme"))
    settle()
    first, second = (records(Dataset.objects.get(key=key)) for key in ("products", "dear"))
    assert first[0]["features"]
    assert first == second


class Desk:
    def __init__(self, page, url):
        self.page, self.url = page, url

    def add(self, window, **inputs):
        self.page.goto(f"{self.url}/admin/{window}/add/")
        self.fill(**inputs)

    def fill(self, prefix="", **inputs):
        for name, value in inputs.items():
            field = self.page.locator(f'[name="{prefix}{name}"]')
            if field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(value)
            else:
                field.check() if value is True else field.fill(str(value))

    def save(self):
        self.page.get_by_role("button", name="Save", exact=True).click()
        self.page.wait_for_url(lambda url: not url.endswith(("/add/", "/edit/")))

    def add_pipe(self, name, **options):
        self.page.select_option("#new-pipe", name)
        self.page.get_by_role("button", name="Add the pipe").click()
        card = self.page.locator(f"[data-pipe={name}]")
        for option, value in options.items():
            place = card.locator(f'[data-for$="-{option}"]')
            if isinstance(value, tuple):
                place.get_by_role("button", name="Add a row").click()
                place.get_by_placeholder("Name").fill(value[0])
                place.get_by_placeholder("Value").fill(value[1])
            else:
                place.locator("input").fill(value)
        return card


def test_it_is_set_up_in_a_browser(sqlite, supplier, live_server, page):
    expect.set_options(timeout=20_000)
    Organization.objects.named()  # As the first `serve` does.
    session = signed_in(make_superuser()).cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    desk = Desk(page, live_server.url)
    for key in ("products", "dear"):
        desk.add("datasources/dataset", key=key, key_fields="sku")
        desk.save()

    desk.add("connectors/connector", key="acme.catalogue")
    page.set_input_files("#sample-file", supplier.folder / "catalogue.xml")
    keep = desk.add_pipe("Keep")
    mapping = desk.add_pipe("Map", rename=("id", "sku"), expressions=("gross", "round(price * 1.19, 2"))
    expect(mapping.locator('[data-for$="-expressions"] .lb-fault')).to_contain_text("gross:")
    mapping.get_by_placeholder("Value").last.fill("round(price * 1.19, 2)")
    mapping.get_by_role("button", name="Move up").click()
    expect(keep.locator(".lb-sample")).to_contain_text("119.60")
    expect(keep.locator(".lb-sample")).to_contain_text("Hobel <b>")
    sending = desk.add_pipe("Send")
    sending.locator("[data-redraw]").select_option("wsrest")
    expect(sending.locator('[name$="-token"]')).to_be_visible()
    sending.get_by_role("button", name="Remove", exact=True).click()
    desk.add_pipe("LoadDataset", dataset="products")
    desk.save()
    first = page.url

    desk.add("connectors/connector", key="acme.dear")
    desk.add_pipe("Filter", condition="gross > 100")
    desk.add_pipe("LoadDataset", dataset="dear")
    desk.save()
    page.get_by_role("link", name="Add a source").click()
    desk.fill(key="on", type="operation")
    desk.fill("options-operation-", connector="acme.catalogue", result="result", automatic=True)
    page.click("[name=_save]")
    expect(page.get_by_text("was added successfully")).to_be_visible()

    desk.add("datasources/storage", key="supplier", type="sftp")
    desk.fill("options-sftp-", **supplier.options)
    desk.save()
    page.goto(first)
    page.get_by_role("link", name="Add a source").click()
    desk.fill(key="acme", type="remote", storage="supplier")
    desk.fill("options-remote-", filename="*.xml", quiet_seconds=0)
    page.click("[name=_save]")
    expect(page.get_by_text("was added successfully")).to_be_visible()
    page.goto(first)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_text("is being imported")).to_be_visible()
    settle()
    assert_both_are_loaded()

    page.reload()
    expect(page.locator(".lb-box", has_text="LoadDataset")).to_contain_text("3 in, 3 out")
    page.get_by_role("link", name="Edit", exact=True).click()
    expect(page.locator("[data-pipe=Terminal] .lb-sample")).to_contain_text("297.50")
    desk.save()
    assert Connector.objects.get(key="acme.catalogue").revision.number == 1
