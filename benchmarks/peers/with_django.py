"""Load a file into a Django model: with_django.py default|bulk|bulk_create FILE DATABASE_URL

`default` and `bulk` are set-ups of django-import-export.
"""

import csv
import itertools
import sys
from pathlib import Path
from urllib.parse import urlsplit

import django
from django.conf import settings
from django.db import connection, models, transaction

SET_UP, FILE, URL = sys.argv[1], Path(sys.argv[2]), urlsplit(sys.argv[3])
DATABASE = {"NAME": URL.path[1:], "USER": URL.username, "HOST": URL.hostname, "PORT": URL.port}
settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", **DATABASE}},
    TIME_ZONE="UTC",
    INSTALLED_APPS=["__main__"],
)
django.setup()


class Product(models.Model):
    sku = models.TextField(primary_key=True, db_collation="C")
    name = models.TextField()
    description = models.TextField()
    brand = models.TextField()
    category = models.TextField()
    ean = models.TextField()
    price = models.DecimalField(max_digits=18, decimal_places=2)
    currency = models.TextField()
    weight = models.DecimalField(max_digits=18, decimal_places=3)
    stock = models.BigIntegerField()
    active = models.BooleanField()
    updated_at = models.DateTimeField()

    class Meta:
        app_label = "__main__"
        db_table = "products"


def bulk_create() -> None:
    with FILE.open(newline="") as file, transaction.atomic():
        rows = csv.DictReader(file)
        upsert = {"update_conflicts": True, "unique_fields": ["sku"], "update_fields": rows.fieldnames[1:]}
        products = (Product(**row | {"active": row["active"] == "true"}) for row in rows)
        while batch := list(itertools.islice(products, 2000)):
            Product.objects.bulk_create(batch, **upsert)


def import_export(empty: bool) -> None:
    from import_export import instance_loaders, resources
    from import_export.formats import base_formats

    options = {
        "import_id_fields": ["sku"],
        "widgets": {"updated_at": {"format": "%Y-%m-%dT%H:%M:%SZ"}},
    }
    if SET_UP == "bulk":
        options |= {"use_bulk": True, "batch_size": 1000, "skip_html_diff": True}
        # An empty table needs no look-ups. In a full one, comparing is cheaper than updating every row.
        if empty:
            options |= {"force_init_instance": True, "skip_diff": True}
        else:
            options |= {
                "instance_loader_class": instance_loaders.CachedInstanceLoader,
                "skip_unchanged": True,
            }

    class Products(resources.ModelResource):
        Meta = type("Meta", (), {"model": Product, **options})

    if FILE.suffix == ".xlsx":
        rows = base_formats.XLSX().create_dataset(FILE.read_bytes())
    else:
        rows = base_formats.CSV().create_dataset(FILE.read_text())
    Products().import_data(rows, raise_errors=True)


if __name__ == "__main__":
    if is_new := "products" not in connection.introspection.table_names():
        with connection.schema_editor() as editor:
            editor.create_model(Product)
    bulk_create() if SET_UP == "bulk_create" else import_export(is_new)
