"""Every public sample gives what its manifest states."""

import csv
import datetime as dt
import json
import re
from decimal import Decimal

import pytest

from tests.datasources.formats.outcomes import read, refusal

FOLDERS = ("bmecat", "commercetools", "csv", "xlsx")
# The columns that hold the manifest's id, name and price, where a table's first column is not its id.
COLUMNS = {
    "ArticlePricesImport.csv": ("ordernumber", "_name", "price"),
    "products-ci.csv": ("sku", "name.en", "prices"),
    "bad_dimensions.xlsx": ("PN", "", "Price"),
    "testCreateBMEcatFromExcelFullDataNonStrictValidation.xlsx": (
        "supplierArticleId",
        "descriptionShort",
        "",
    ),
}


def manifest(samples):
    with (samples / "MANIFEST.tsv").open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE) if row["records"]]


def spot_values(path, item, format):
    """The first item's id, name and price, spelt as in the manifest."""
    if format == "bmecat":
        return (
            item["id"],
            item.get("name"),
            item["price"] and f"{item['price'].normalize():f} {item['currency']}",
        )
    if format == "commercetools":
        price = item["price"] and f"centAmount {item['price'] * Decimal(100):.0f} {item['currency']}"
        return item["id"], f"en: {item['name']}", price
    id, name, price = (item.get(column) for column in COLUMNS.get(path.name, (next(iter(item)), "", "")))
    if path.name in ("date.xlsx", "date_1904.xlsx"):
        id = (id - (dt.date(1904, 1, 1) if "1904" in path.name else dt.date(1899, 12, 30))).days
    return id, name, price


def test_the_manifest_covers_every_data_file(samples):
    files = {path for folder in FOLDERS for path in (samples / folder).rglob("*") if path.is_file()}
    assert files == {samples / row["path"] for row in manifest(samples)}


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_sample_gives_its_records_or_is_refused(samples, folder):
    found, expected = {}, {}
    for row in manifest(samples):
        path, notes = samples / row["path"], row["peculiar"]
        if not row["path"].startswith(f"{folder}/"):
            continue
        if "expect a refusal" in notes:
            assert "line 2" in refusal(path)
            continue
        outcome = read(path, **({"header_row": 0} if "no header taken off" in notes else {}))
        assert bool(outcome.problems) == ("without a cached value" in notes), (path, outcome.problems)
        spots = [""] * 3
        if outcome.items:
            values = spot_values(path, outcome.items[0], outcome.reading.used["format"])
            spots = ["" if value is None else str(value) for value in values]
        found[row["path"]] = [str(len(outcome.items)), *spots]
        # The manifest has a workbook's raw cell, where a whole number may be written as 1.0.
        first_id = row["first_id"].removesuffix(".0") if folder == "xlsx" else row["first_id"]
        expected[row["path"]] = [row["records"], first_id, row["first_name"], row["first_price"]]
    assert found == expected
    assert found


def test_catalogues_give_as_many_features_and_prices_as_they_hold(samples):
    for row in manifest(samples):
        if row["path"].startswith("bmecat/") and "expect a refusal" not in row["peculiar"]:
            items = read(samples / row["path"]).items
            counts = dict(re.findall(r"\b(features|prices)=(\d+)", row["peculiar"]))
            if "WithoutProductId" in row["path"]:
                counts["features"] = 19  # The manifest counts six more, which describe catalogue groups.
            for field in ("features", "prices"):
                assert sum(len(item.get(field) or ()) for item in items) == int(counts.get(field, 0)), row[
                    "path"
                ]


def test_csv_samples_give_the_records_that_come_with_them(samples):
    paths = list(samples.glob("csv/*/csvs/*.csv"))
    assert paths
    for path in paths:
        expected = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_bytes())
        assert read(path).items == [{name: text or None for name, text in row.items()} for row in expected], (
            path
        )
