"""The demo's catalogue: a supplier's two files, a bad one that was undone, a held one and a dry run."""

import csv
import io
import itertools
import random
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from datasources.datasets.loading import process_of
from datasources.datasets.schema import define_dataset
from datasources.models import Dataset
from datasources.safety.undoing import undo
from datasources.sources.demo import populate_sources
from edl.engine.inline import work_on
from edl.engine.steering import release_request
from edl.engine.submission import submit
from edl.models import Organization, Request

#: Named so that it cannot be taken for, or mixed with, anyone's real products.
DATASET = "demo-products"
FIELDS = {
    "sku": "text",
    "name": "text",
    "category": "text",
    "price": "decimal",
    "stock": "integer",
    "active": "boolean",
    "available_from": "date",
}
_GOODS = {
    "Kitchen": ("Kettle", "Mixing bowl", "Colander", "Pepper mill", "Bread bin", "Ladle"),
    "Garden": ("Watering can", "Trowel", "Planter", "Lantern", "Bird feeder", "Bucket"),
    "Office": ("Desk lamp", "Letter tray", "Bookend", "Pen cup", "Wall clock", "Stool"),
}
_MATERIALS = ("steel", "enamel", "copper", "bamboo", "recycled plastic")
_COLOURS = ("slate", "moss", "sand", "crème", "rust", "navy", "white")
_SIZES = ("S", "M", "L")
_FIRST_PRODUCTS = 1800
_WHO = "loadbay demo"
_FAULTS = {
    40: ("price", "on request"),
    41: ("price", "on request"),
    310: ("stock", "12.5"),
    702: ("available_from", "2026-02-30"),
    955: ("sku", ""),
}


def populate(organization: Organization) -> None:
    dataset = Dataset.objects.filter(organization=organization, key=DATASET).first()
    process = process_of(dataset or define_dataset(organization, DATASET, ["sku"], FIELDS))

    def load(name: str, rows: list[dict[str, str]], **options: Any) -> Request:
        given: dict[str, Any] = {"organization": organization, "idempotency_key": f"demo {name}"}
        request = Request.objects.filter(process=process, **given).first() or submit(
            process, _as_csv(rows), name=name, submitted_by=_WHO, wake=False, **given, **options
        )
        return work_on(request, timeout=60)

    load("catalogue-week-1.csv", _first_file())
    load("catalogue-week-2.csv", _second_file())
    in_cents = load("prices-in-cents.csv", _prices(_second_file()[:30], 100))
    if in_cents.held:  # The guard was right, and someone did not believe it.
        in_cents = work_on(release_request(in_cents, _WHO), timeout=60)
    if not in_cents.history_purged_at and not Request.objects.filter(origin=f"undo:{in_cents.pk}").exists():
        for undoing in undo(in_cents, by=_WHO, wake=False):
            work_on(undoing, timeout=60)
    load("catalogue-cut-short.csv", _first_file()[:600], pinned={"full_feed": True})
    load("proposed-prices.csv", _prices(_second_file()[:12], 2), dry_run=True)
    populate_sources(organization, process, [row["sku"] for row in _products()[1000:1200]])


def _products() -> list[dict[str, str]]:
    chance = random.Random(1)
    goods = [(category, good) for category, names in _GOODS.items() for good in names]
    return [
        {
            "sku": f"{category[0]}-{number:05}",
            "name": f"{good}, {material}, {colour}, {size}",
            "category": category,
            "price": f"{chance.randrange(4, 120)}.{chance.choice(('00', '50', '90', '95'))}",
            "stock": str(chance.randrange(400)),
            "active": "yes" if chance.random() < 0.95 else "no",
            "available_from": str(date(2026, 1, 5) + timedelta(weeks=chance.randrange(50))),
        }
        for number, ((category, good), material, colour, size) in enumerate(
            itertools.product(goods, _MATERIALS, _COLOURS, _SIZES), 1
        )
    ]


def _first_file() -> list[dict[str, str]]:
    return _products()[:_FIRST_PRODUCTS]


def _second_file() -> list[dict[str, str]]:
    rows = _products()
    for row in rows[::9]:
        units, cents = row["price"].split(".")
        row["price"] = f"{int(units) + 2}.{cents}"
    for row in rows[::14]:
        row["stock"] = str(int(row["stock"]) // 2)
    for index, (field, value) in _FAULTS.items():
        rows[index][field] = value
    return rows


def _prices(rows: list[dict[str, str]], factor: int) -> list[dict[str, str]]:
    return [{"sku": row["sku"], "price": str(Decimal(row["price"]) * factor)} for row in rows]


def _as_csv(rows: list[dict[str, str]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
