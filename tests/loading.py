"""Shorthands for tests that load datasets and run processors in this process."""

from datasources.datasets.loading import process_of
from datasources.datasets.records import pages
from datasources.datasets.schema import define_dataset
from datasources.datasets.table import DatasetTable
from datasources.models import Dataset
from edl.engine.inline import work_on
from edl.engine.submission import submit
from edl.models import Configuration, Organization, Process
from edl.states import Status
from edl.testing import registered as registered


def make_dataset(key="products", key_fields=("sku",), **fields):
    return define_dataset(Organization.objects.named(), key, key_fields, fields)


def make_process(processor, key=None, **fields):
    process = Process.objects.create(key=key or processor, processor=processor, **fields)
    Configuration.objects.create(process=process, client=Organization.objects.named().client)
    return process


def run(process, data, threads=1, **options):
    """Submit text as CSV, or Python items, to a Process or a dataset, and work until the Request ends."""
    if isinstance(process, Dataset):
        process = process_of(process)
    if isinstance(data, str):
        options.setdefault("name", "feed.csv")
    return finish(submit(process, data, **options), threads)


def finish(request, threads=1):
    return work_on(request, threads=threads, timeout=60)


def records(dataset):
    dataset.refresh_from_db()
    return [record for page in pages(DatasetTable(dataset)) for record in page.dicts()]


def counts(request):
    """The counts that are not zero."""
    request.refresh_from_db()
    return {name: number for name, number in request.counts.items() if number}


def errors(request):
    return list(
        request.lines.filter(status=Status.ERROR).order_by("position").values_list("error", flat=True)
    )


def priced(**prices):
    """A CSV file of these SKUs and prices."""
    return "sku,price\n" + "".join(f"{sku},{price}\n" for sku, price in prices.items())


def column(dataset, field="price"):
    return {record["sku"]: record[field] for record in records(dataset)}
