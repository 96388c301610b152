"""The demo's sources: a supplier's folder, a shop in the middle of a push, a late feed, and an upload."""

import json
from datetime import time, timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone

from datasources.models import Source, Storage
from datasources.push.calls import push
from datasources.sources.importing import finish_import, start_import
from datasources.sources.upload import store_upload
from edl.models import Organization, Process

_WHO = "loadbay demo"


def populate_sources(organization: Organization, process: Process, skus: list[str]) -> None:
    def new_source(key: str, name: str, type: str, **fields: Any) -> Source | None:
        fields |= {"organization": organization, "name": name, "type": type, "process": process}
        source, created = Source.objects.get_or_create(client=organization.client, key=key, defaults=fields)
        return source if created else None

    inbox = Path(settings.LOADBAY_HOME, "demo-inbox").absolute()
    storage, _ = Storage.objects.get_or_create(
        organization=organization,
        key="demo-inbox",
        defaults={"name": "Supplier inbox", "type": "folder", "options": {"root": str(inbox)}},
    )
    options = {"filename": "stock-*.csv", "quiet_seconds": 0}
    if source := new_source("demo-stock", "Supplier stock", "remote", storage=storage, options=options):
        inbox.mkdir(parents=True, exist_ok=True)
        rows = "".join(f"{sku};{number * 7 % 90}\n" for number, sku in enumerate(skus))
        (inbox / "stock-monday.csv").write_text(f"sku;stock\n{rows}")
        for _ in range(2):
            finish_import(start_import(source, submitted_by=_WHO).requests.all())
    if source := new_source("demo-shop", "Shop push", "push"):
        items = [{"sku": sku, "active": False} for sku in skus[:12]]
        for run, operation, data in (
            ("monday", "READY_TO_PROCESS", items[:8]),
            ("tuesday", "APPEND", items[8:]),
        ):
            body = {"executionId": run, "operation": operation, "data": data}
            push(source, json.dumps(body).encode(), submitted_by=_WHO)
        finish_import(source.imports.get().requests.all())
    yesterday = timezone.now() - timedelta(days=1)
    new_source("demo-warehouse", "Warehouse counts", "push", expected_by=time(6), expected_since=yesterday)
    if source := new_source("demo-upload", "Price changes", "upload"):
        rows = "".join(f"{sku};{19 + number},90\n" for number, sku in enumerate(skus[:15]))
        store_upload(source, f"sku;price\n{rows}", "price-changes.csv")
