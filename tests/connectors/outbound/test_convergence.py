"""After any mix of events, the destination holds what the stream should give, or the stream says otherwise."""

import os
import random
from contextlib import suppress

import pytest

from connectors.lifecycle import upgrade_connector
from connectors.outbound import backlog, comparisons, steering
from connectors.outbound.dispatch import dispatch
from connectors.outbound.status import error_lines
from datasources.safety.undoing import undo
from edl.engine.inline import work_on
from edl.engine.steering import cancel_request
from edl.errors import Refused
from edl.inbox.remedies import discard_line
from tests.connecting import make_connector, pipe
from tests.loading import finish, make_dataset, records, run
from tests.servers.receiver import Answer
from tests.streams import Shop, change, delete, execute, make_stream, state_of, sync

SEEDS, STEPS = int(os.environ.get("STREAM_SEEDS", "2")), 40
FILTERS = {"": lambda stock: True, "stock > 2": lambda stock: stock > 2, "stock < 5": lambda stock: stock < 5}


def descriptor(factor):
    lookup = pipe("Lookup", dataset="brands", by=["brand"], fields=["title"], missing="skip")
    return {"id": "shape", "pipes": [lookup, pipe("Map", expressions={"units": f"stock * {factor}"})]}


class World:
    def __init__(self, seed, receiver):
        self.random, self.receiver, self.loads, self.factor = random.Random(seed), receiver, [], 1
        self.products = make_dataset(sku="text", stock="integer", brand="text")
        self.brands = make_dataset("brands", ("code",), code="text", title="text")
        self.parts = make_dataset("parts", ("id",), id="integer", sku="text")
        run(self.brands, "code,title\nx,X\ny,Y\n")
        self.load()
        self.connector = make_connector(*descriptor(1)["pipes"], key="shape")
        self.shop = receiver.default = Shop()
        tuning = {"grouping_timeout_ms": 0, "batch_release_timeout_ms": 0, "max_retries": 0}
        self.stream = make_stream(receiver, dataset=self.products, batch=bool(seed % 2), **tuning)

    def expected(self):
        titles, wanted = {brand["code"]: brand["title"] for brand in records(self.brands)}, {}
        for record in records(self.products):
            if self.stream.children.exists():
                record["parts"] = [part for part in records(self.parts) if part["sku"] == record["sku"]]
            if self.stream.connector:
                record |= {"title": titles.get(record["brand"]), "units": record["stock"] * self.factor}
            if FILTERS[self.stream.filter](record["stock"]) and record.get("title", "") is not None:
                wanted[record["sku"]] = record
        return wanted

    def sku(self):
        return self.random.choice("ABCDEF")

    def load(self):
        rows = [f"{self.sku()},{self.random.randrange(8)},{self.random.choice('xyz')}\n" for _ in range(3)]
        self.loads.append(run(self.products, "sku,stock,brand\n" + "".join(rows)))

    def load_others(self):
        run(self.brands, f"code,title\n{self.random.choice('xyz')},T{self.random.randrange(9)}\n")
        run(self.parts, f"id,sku\n{self.random.randrange(3)},{self.sku()}\n")

    def delete(self):
        delete(self.products, self.sku())

    def undo(self):
        with suppress(Refused):
            for request in undo(self.random.choice(self.loads)):
                finish(request)

    def sql(self):
        sku, stock = self.sku(), self.random.randrange(8)
        statements = [
            f"UPDATE data_products SET stock = {stock} WHERE sku <= '{sku}'",
            f"DELETE FROM data_products WHERE sku = '{sku}'",
            f"INSERT INTO data_products (sku, stock, brand) VALUES ('{sku}', 3, 'x') ON CONFLICT DO NOTHING",
            f"UPDATE data_brands SET title = 'S{stock}'",
            f"UPDATE data_parts SET sku = '{sku}'",
        ]
        execute(self.random.choice(statements))

    def set_up(self):
        match self.random.randrange(5):
            case 0:
                change(
                    self.stream,
                    filter=self.random.choice([other for other in FILTERS if other != self.stream.filter]),
                )
            case 1:
                change(self.stream, connector=None if self.stream.connector else self.connector)
            case 2:
                self.factor += 1
                upgrade_connector(self.connector, descriptor(self.factor))
                self.connector.refresh_from_db()
            case 3 if not self.stream.children.all().delete()[0]:
                self.stream.children.create(name="parts", dataset=self.parts)
            case 4:
                self.shop = self.receiver.default = Shop()
                change(self.stream, destination={"url": f"{self.receiver.url}/{self.random.random()}"})

    def work(self):
        if request := dispatch(self.stream.pk, wake=False) or self.stream.open_requests().first():
            work_on(request, timeout=0.05)

    def cancel(self):
        if request := dispatch(self.stream.pk, wake=False) or self.stream.open_requests().first():
            cancel_request(request)

    def outage(self):
        """The shop is down, or takes calls whose answers are lost."""
        takes = self.random.random() < 0.5
        self.receiver.default = lambda call: (takes and self.shop(call), Answer(503))[1]
        self.work()
        self.receiver.default = self.shop

    def refuse_and_discard(self):
        sku = self.sku()
        self.shop.refuses = lambda item: item["sku"] == sku
        sync(self.stream)
        self.shop.refuses = lambda item: False
        for line in error_lines(self.stream):
            discard_line(line, "someone")

    def sync(self):
        sync(self.stream)
        assert state_of(self.stream) in ("In step", "Out of step")


EVENTS = [
    *(World.load, World.load, World.load_others, World.delete, World.undo, World.sql, World.sql),
    *[World.set_up] * 4,
    *(World.work, World.cancel, World.outage, World.refuse_and_discard),
]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_destination_is_equal_or_the_stream_says_otherwise(database, receiver, seed, monkeypatch):
    for module in (backlog, comparisons):
        monkeypatch.setattr(module, "MOST_ITEMS", 4)
    world, events = World(seed + 1001 * (database.vendor == "postgresql"), receiver), []
    for _ in range(STEPS):
        events.append((event := world.random.choice(EVENTS)).__name__)
        event(world)
        if world.random.random() < 0.6:
            events.append("sync")
            world.sync()
        assert state_of(world.stream) != "In step" or world.shop.records == world.expected(), events
    steering.retry(world.stream)
    sync(world.stream)
    assert (state_of(world.stream), world.shop.records) == ("In step", world.expected()), events
