"""Shorthands for tests of data sources."""

import json
import os
from contextlib import contextmanager

from datasources.datasets.loading import process_of
from datasources.models import Dataset, Source, Storage
from datasources.push.calls import push
from datasources.signals import source_ready
from datasources.sources.importing import finish_import, start_import
from datasources.sources.types import source_types
from datasources.storages import storage_types
from edl.models import Organization, Request
from tests.loading import finish, make_dataset, records


def make_storage(type, options, key="inbox", organization=None):
    options = storage_types[type].Options.check(options, trusted=True)
    organization = organization or Organization.objects.named()
    return Storage.objects.create(organization=organization, key=key, type=type, options=options)


def make_source(type, key="acme", storage=None, format="", format_options=None, **options):
    """A source that feeds the dataset `products`."""
    dataset = Dataset.objects.filter(key="products").first() or make_dataset(sku="text", price="decimal")
    source = Source(organization=dataset.organization, key=key, type=type, storage=storage, format=format)
    source.options = source_types[type].Options.check(options)
    source.process, source.format_options = process_of(dataset), format_options or {}
    source.full_clean()
    source.save()
    return source


def folder_source(root, **options):
    storage = make_storage("folder", {"root": str(root)})
    return make_source("remote", storage=storage, **{"filename": "*.csv", **options})


def put(folder, name, content, minute=0):
    """Write a file that was last changed at this minute of 1 January 2020."""
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    os.utime(folder / name, (1_577_836_800 + 60 * minute,) * 2)


def import_source(source, **arguments):
    """Start an import, and return its first Requests."""
    return list(start_import(source, **arguments).requests.order_by("pk"))


def run_import(source, **arguments):
    """Import to the end, and return the record of the import."""
    finish_import(import_source(source, **arguments), finish)
    return source.imports.latest("pk")


def loads(source):
    return list(Request.objects.filter(origin=source.origin).order_by("pk"))


def loaded_names(source):
    return [request.input_name for request in loads(source)]


def failures(run):
    return " ".join(request.response for request in run.requests.filter(status="ERROR"))


def products(field="price"):
    found = records(Dataset.objects.get(key="products"))
    return {record["sku"]: record[field] and str(record[field]) for record in found}


def send(source, operation, data=None, execution=None, **arguments):
    body = {"operation": operation, "data": data, "executionId": execution}
    return push(source, json.dumps(body).encode(), **arguments)


@contextmanager
def ready_signals():
    heard = []

    def hear(source, request, **arguments):
        heard.append((source.key, request.pk))

    source_ready.connect(hear)
    try:
        yield heard
    finally:
        source_ready.disconnect(hear)
