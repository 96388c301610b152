import datetime as dt
import json
from decimal import Decimal

import pytest

from tests.datasources.formats.outcomes import read, refusal


def price(cents, currency="EUR", **more):
    return {"value": {"currencyCode": currency, "centAmount": cents, **more}}


DATA = {
    "name": {"de": "Säge", "en-GB": "Saw"},
    "categories": [{"typeId": "category", "id": "c1"}],
    "attributes": [{"name": "brand", "value": "Acme"}],
    "masterVariant": {
        "id": 1,
        "sku": "S1",
        "prices": [price(1050) | {"country": "DE", "tiers": [price(900) | {"minimumQuantity": 10}]}],
        "attributes": [{"name": "deposit", "value": price(25)["value"]}],
    },
    "variants": [{"id": 2, "prices": [price(5, "JPY")]}],
}
TOP = {"id": "p1", "key": "saw", "productType": {"id": "t1"}, "lastModifiedAt": "2026-03-04T05:06:07.000Z"}
PRODUCT = TOP | {"masterData": {"published": True, "current": DATA, "staged": DATA | {"name": {"en": "New"}}}}


@pytest.fixture
def saved(tmp_path):
    def write(*values, name="products.json"):
        path = tmp_path / name
        path.write_text("\n".join(map(json.dumps, values)))
        return path

    return write


def test_a_product_is_one_item(saved):
    (item,) = read(saved(PRODUCT)).items
    tier = {"amount": Decimal("9.00"), "currency": "EUR", "minimum_quantity": 10}
    expected = {
        **{
            "id": "p1",
            "key": "saw",
            "name": "Saw",
            "sku": "S1",
            "price": Decimal("10.50"),
            "currency": "EUR",
        },
        **{"product_type": "t1", "categories": ["c1"], "published": True, "description": None, "other": None},
        "texts": {"de": {"name": "Säge"}, "en-GB": {"name": "Saw"}},
        "prices": [{"amount": Decimal("10.50"), "currency": "EUR", "country": "DE", "tiers": [tier]}],
        "attributes": {"brand": "Acme", "deposit": {"amount": Decimal("0.25"), "currency": "EUR"}},
        "modified_at": dt.datetime(2026, 3, 4, 5, 6, 7, tzinfo=dt.UTC),
    }
    assert {name: item[name] for name in expected} == expected
    assert [variant["id"] for variant in item["variants"]] == [1, 2]


def test_every_form_and_wrapper_gives_the_same_items(saved):
    expected = read(saved([PRODUCT, PRODUCT])).items
    projection = TOP | DATA | {"published": True}
    for wrapper in ("results", "resources", "products"):
        assert read(saved({"count": 2, wrapper: [PRODUCT, projection]})).items == expected
    page = {"results": [PRODUCT]}
    assert read(saved(PRODUCT, projection, name="p.jsonl")).items == expected
    assert read(saved(page, page, name="p.jsonl")).items == read(saved([page, page])).items == expected


def test_options_choose_variants_staged_data_and_language(saved):
    items = read(saved(PRODUCT), item="variant", language="de", size=1).items
    assert [(each["id"], each["name"], each["price"], each["master"], each.position) for each in items] == [
        ("p1:1", "Säge", Decimal("10.50"), True, 1),
        ("p1:2", "Säge", 5, False, 2),
    ]
    assert items[1]["attributes"] == {"brand": "Acme"}
    assert read(saved(PRODUCT), projection="staged").items[0]["name"] == "New"


def test_a_draft_is_known_by_its_key_or_its_sku(saved):
    assert [item["id"] for item in read(saved([DATA | {"key": "saw"}, DATA])).items] == ["saw", "S1"]


@pytest.mark.parametrize(
    ("given", "amount"),
    [
        (price(5, "JPY"), "5"),
        (price(1234, "KWD"), "1.234"),
        (price(-1), "-0.01"),
        (price(108.0, fractionDigits=2.0), "1.08"),
        (price(2**63 - 1), "92233720368547758.07"),
        (price(123, type="highPrecision", preciseAmount=1234567, fractionDigits=6), "1.234567"),
    ],
)
def test_money_is_exact(saved, given, amount):
    assert str(read(saved({"masterVariant": {"prices": [given]}})).items[0]["price"]) == amount


def test_a_bad_product_is_rejected_alone(saved):
    bad = [
        {"id": "x", "masterVariant": {"prices": [each]}} for each in (price(1.5), price(1, preciseAmount=1))
    ]
    outcome = read(saved([PRODUCT, *bad, 7, DATA | {"variants": "none"}, PRODUCT]))
    assert list(outcome.problems) == [2, 3, 4, 5]
    assert outcome.problems[2] == "centAmount: 1.5 is not a whole number."
    assert (outcome.items[1], outcome.items[5]["id"]) == ({"id": "x"}, "p1")


def test_other_json_is_not_taken_for_commercetools(saved):
    path = saved([{"sku": "1", "productType": "tool", "masterData": {"a": 1}}])
    assert read(path).reading.used["format"] == "json"
    assert "no commercetools product" in refusal(path, "commercetools")


BARE = {name: value for name, value in DATA.items() if "ariant" not in name} | {"slug": {"en": "saw"}}
BOTH = [DATA["masterVariant"], *DATA["variants"]]


@pytest.mark.parametrize(
    "variants",
    [
        {"variants": BOTH},
        {"masterVariant": None, "variants": BOTH},
        {"masterVariant": {}, "variants": BOTH},
        {"allVariants": BOTH},
        {"masterVariant": BOTH[0], "allVariants": BOTH},
    ],
)
def test_a_product_without_a_master_variant_gives_its_variants(saved, variants):
    data = BARE | variants
    for product in (TOP | data, TOP | data | {"slug": None}, TOP | {"masterData": {"current": data}}):
        (item,) = read(saved(product)).items
        assert (item["sku"], item["price"], item["other"]) == ("S1", Decimal("10.50"), None)
        assert [each["id"] for each in read(saved(product), item="variant").items] == ["p1:1", "p1:2"]


@pytest.mark.parametrize("item", ["product", "variant"])
def test_a_product_without_any_variant_is_rejected(saved, item):
    bare = [TOP | BARE, TOP | {"masterData": {"current": BARE | {"variants": []}}}]
    outcome = read(saved([*bare, PRODUCT]), item=item)
    assert list(outcome.problems) == [1, 2]
    assert "no masterVariant and no variants" in outcome.problems[1]
    assert (outcome.items[0], outcome.items[2]["sku"]) == ({"id": "p1"}, "S1")
