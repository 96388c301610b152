"""Shorthands for tests of streams, and a shop that keeps what it is sent."""

import json

from django.db import connection, transaction

from connectors.models import Stream
from connectors.outbound.destinations.types import destinations
from connectors.outbound.dispatch import dispatch
from connectors.outbound.status import standing_of
from connectors.outbound.steering import drain, put_in_force
from datasources.datasets.table import DatasetTable
from datasources.loader.loader import Loader, Rules
from edl.data.batches import Batch
from edl.data.findings import Findings
from edl.data.shapes import Shape
from edl.models import Organization
from edl.values import Convention
from tests.loading import finish
from tests.servers.receiver import Answer


@transaction.atomic
def make_stream(destination, type="rest", key="to-shop", children=(), **fields):
    """`destination` is a receiver, or the options."""
    options = destination if isinstance(destination, dict) else {"url": f"{destination.url}/products"}
    stream = Stream(organization=Organization.objects.named(), key=key, destination_type=type, **fields)
    stream.destination = destinations[type].Options.check(options)
    stream.full_clean(["client"])
    stream.save()
    for child in children:
        stream.children.create(**child)
    put_in_force(stream)
    return stream


@transaction.atomic
def change(stream, **fields):
    for name, value in fields.items():
        setattr(stream, name, value)
    stream.save()
    put_in_force(stream)


def state_of(stream):
    return standing_of(stream).condition.label


def execute(statement):
    """Run SQL as a program outside Loadbay would."""
    with connection.cursor() as cursor:
        cursor.execute(statement)


def sync(stream):
    run = drain(stream, timeout=20)
    assert run.done, run.waiting_for


def send_next(stream):
    """Send what is due by the stream's own settings, and return the Request if there is one."""
    request = dispatch(stream.pk, wake=False)
    return request and finish(request)


def delete(dataset, *keys):
    """Delete records through the loader. A key is a dict, or the value of the only key field."""
    dataset.refresh_from_db()
    table = DatasetTable(dataset, 0)
    items = [key if isinstance(key, dict) else {table.key[0]: key} for key in keys]
    types = {field: column.type for field, column in table.columns.items()}
    loader = Loader(table, Shape(Findings(), types, table.key, Convention()), Rules(), 0)
    with transaction.atomic():
        loader.apply(loader.stage(Batch.of_items(items, deletes=[True] * len(items))))


def items_of(call):
    body = json.loads(call.body)
    return body if isinstance(body, list) else [body]


def sent(receiver):
    """The items that arrived since this was last asked."""
    items = [item for call in receiver.calls for item in items_of(call)]
    receiver.calls.clear()
    return items


class Shop:
    """A route for a receiver. It answers `status` to any call with an item that `refuses` picks.

    It knows a record by the field or fields `by`, and ignores a call whose Idempotency-Key it has already taken.
    """

    def __init__(self, refuses=lambda item: False, status=422, by="sku"):
        self.records, self.refuses, self.status, self.by, self.taken = {}, refuses, status, by, set()

    def __call__(self, call):
        items, key = items_of(call), call.headers["Idempotency-Key"]
        if bad := [item for item in items if self.refuses(item)]:
            return Answer(self.status, f"{self.key_of(bad[0])} has no such category")
        for item in () if key in self.taken else items:
            if item.get("_delete"):
                self.records.pop(self.key_of(item), None)
            else:
                self.records[self.key_of(item)] = item
        self.taken.add(key)
        return Answer(200, "thanks")

    def key_of(self, item):
        return item[self.by] if isinstance(self.by, str) else tuple(item[field] for field in self.by)

    def column(self, field):
        return {key: record.get(field) for key, record in self.records.items()}
