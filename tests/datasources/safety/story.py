"""Random things that happen to a dataset. Each step does one to the real dataset, and the same to the model."""

import random
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from datasources.datasets.loading import process_of
from datasources.safety.editing import edit_record
from datasources.safety.undoing import changed_datasets, left_alone, undo
from edl.data.cells import from_json, to_json
from edl.engine.steering import cancel_request, discard_request, release_request
from edl.engine.submission import submit
from edl.engine.worker import perform
from edl.inbox.closing import close_superseded
from edl.inbox.remedies import retry_line
from edl.models import Line, Process, Request
from edl.retention import purge
from tests.connecting import make_connector, pipe
from tests.datasources.safety.model import BAD, Arrival, Item, Model, Row
from tests.loading import finish, make_dataset, make_process, records
from tests.streams import Shop, make_stream, state_of, sync

SKUS, SHOPS, BRANDS = "abc", ("north", "south"), ("acme", "bolt")
FIXED, MOST_REMOVED, LINE_SIZE = 77, 50, 2


@dataclass(frozen=True)
class Supplier:
    process: Process
    #: What its full feeds cover, as in the model.
    scope: str = "own"
    #: Its own names for the dataset's fields.
    names: dict = field(default_factory=dict)
    #: Set if its connector adds this to every key.
    shop: str | None = None

    @property
    def tag(self):
        return f"process:{self.process.pk}"

    def row(self, key, values):
        (sku, shop), values = key, {"_delete": True} if values is None else values
        row = {"sku": sku, **({} if self.shop else {"shop": shop}), **values}
        return {self.names.get(name, name): value for name, value in row.items()}


def suppliers_of(dataset, commit_items):
    full = {"dataset": dataset.key, "full_feed": True, "max_removed_percent": MOST_REMOVED}
    renaming = pipe("Map", rename={"id": "sku", "eks": "x"})
    # The expression rejects a bad x before the load sees the item, and the load rejects a bad y.
    constant = pipe("Map", constants={"shop": "north"}, expressions={"x": "x * 1"})
    scoped = full | {"scope_field": "brand", "scope_value": "acme"}
    suppliers = [
        Supplier(process_of(dataset)),
        Supplier(make_process("load-dataset", "scoped", options=scoped), scope="acme"),
        Supplier(
            make_connector(renaming, pipe("LoadDataset", **full), key="renaming").process,
            names={"sku": "id", "x": "eks"},
        ),
        Supplier(make_connector(constant, pipe("LoadDataset", **full), key="constant").process, shop="north"),
    ]
    Process.objects.update(record_size=LINE_SIZE, commit_items=commit_items)
    for supplier in suppliers:
        supplier.process.refresh_from_db()
    return suppliers


class Story:
    def __init__(self, seed):
        self.chance, self.model = random.Random(seed), Model()
        fields = {"sku": "text", "shop": "text", "brand": "text", "x": "integer", "y": "integer"}
        self.dataset = make_dataset("products", ("sku", "shop"), **fields)
        suppliers = suppliers_of(self.dataset, self.chance.choice([1, LINE_SIZE]))
        self.plain, self.suppliers = (
            suppliers[0],
            self.chance.sample(suppliers, self.chance.choice([2, 2, 4])),
        )
        #: The Request and the supplier of each of the model's arrivals.
        self.requests, self.senders = {}, {}
        #: The items of each one's latest turn, and whether that was a retry. A release takes it again.
        self.turns = {}
        #: Called with the story after each step. Whatever must follow the dataset adds its check here.
        self.checks = [Story.check_records]
        #: What has happened, for the message of a failure.
        self.told = []

    def step(self, action):
        action()
        if self.chance.random() < 0.5:
            close_superseded()
        for check in self.checks:
            check(self)

    def check_records(self):
        with connection.cursor() as cursor:
            cursor.execute("SELECT sku, shop, _tags FROM data_products")
            claims = {(sku, shop): frozenset((tags or "").split()) for sku, shop, tags in cursor.fetchall()}
        found = {}
        for record in records(self.dataset):
            key = record.pop("sku"), record.pop("shop")
            found[key] = Row(
                {name: value for name, value in record.items() if value is not None}, claims[key]
            )
        expected = self.model.records()
        wrong = {key: (found.get(key), expected.get(key)) for key in found | expected}
        self.require(found == expected, {key: pair for key, pair in wrong.items() if pair[0] != pair[1]})

    def add_stream(self, receiver):
        """A shop that gets the records with an x of 1. It hears now and then, so that changes pile up."""
        receiver.routes["/products"] = shop = Shop(by=("sku", "shop"))
        stream, chance = make_stream(receiver, dataset=self.dataset, filter="x = 1"), random.Random(0)

        def check_shop(story, *, always=False):
            if always or chance.random() < 0.5:
                sync(stream)
                rows = story.model.records().items()
                expected = {key: row.values for key, row in rows if row.values.get("x") == 1}
                found = {
                    key: {name: item[name] for name in ("brand", "x", "y") if item.get(name) is not None}
                    for key, item in shop.records.items()
                }
                story.require((found, state_of(stream)) == (expected, "In step"), (found, expected))

        self.checks.append(check_shop)
        return check_shop

    def require(self, condition, what):
        assert condition, "\n".join([*self.told, f"Loadbay and the model differ: {what}"])

    def tell(self, what, arrival):
        self.told.append(
            f"{what} {self.requests[arrival]} {arrival.supplier} {arrival.scope} {arrival.items}"
        )

    def _key(self, supplier):
        return self.chance.choice(SKUS), supplier.shop or self.chance.choice(SHOPS)

    def _submit(self):
        """Now and then the supplier's last input comes again, so that it changes nothing."""
        chance, supplier = self.chance, self.chance.choice(self.suppliers)
        earlier = [arrival for arrival, sender in self.senders.items() if sender is supplier]
        if earlier and chance.random() < 0.25:
            items = [Item(item.key, item.values) for item in earlier[-1].items]
        else:
            items = [Item(self._key(supplier), {}) for _ in range(chance.randint(1, 5))]
            for item in items:
                item.values = {
                    name: chance.choice([1, 1, 2, 2, None, BAD]) for name in "xy" if chance.random() < 0.7
                }
                item.values |= {"brand": chance.choice(BRANDS)} if chance.random() < 0.6 else {}
                item.key = None if item.values.get("x") and chance.random() < 0.1 else item.key
                item.values = None if item.key and chance.random() < 0.08 else item.values
            if supplier.shop:  # Its expression fails a Request until the field has come once.
                items[0].values = {"x": 1} | (items[0].values or {})
        full = chance.random() < 0.6
        rows = [supplier.row(item.key or ("", "north"), item.values) for item in items]
        pinned = {"full_feed": full} if supplier is self.plain else {"partial": not full}
        computed = ("x",) if supplier.shop else ()
        arrival = self.model.add(Arrival(supplier.tag, items, supplier.scope if full else None, computed))
        self.requests[arrival] = submit(supplier.process, rows, pinned=pinned)
        self.senders[arrival] = supplier
        return arrival

    def _is_held(self, arrival):
        lacking, _, scope = self.model.gap(arrival)
        most = 20 if self.senders[arrival] is self.plain else MOST_REMOVED
        return self.model.may_remove(arrival) and len(lacking) * 100 > scope * most

    def _turn(self, arrival, indexes, *, guarded=True, retry=False):
        held = guarded and self._is_held(arrival)
        request = finish(self.requests[arrival], threads=2)
        self.require(request.held == held and (held or not request.error), request.response)
        if not held:
            self.model.apply(arrival, indexes, retry)
            self.model.remove_lacking(arrival)
        self.turns[arrival] = indexes, retry

    def feed(self):
        self.tell("Feed", arrival := self._submit())
        self._turn(arrival, range(len(arrival.items)))

    def cancel(self):
        """A feed is stopped after its first Line, or while it is held."""
        self.tell("Cancelled feed", arrival := self._submit())
        request, held = self.requests[arrival], self._is_held(arrival)
        perform("request", request.pk)
        if not held:
            perform("line", request.lines.order_by("pk").first().pk)
            self.model.apply(arrival, range(len(arrival.items))[:LINE_SIZE])
        cancel_request(request)

    def _any(self, **conditions):
        pks = set(Request.objects.filter(**conditions).values_list("pk", flat=True))
        found = [arrival for arrival, request in self.requests.items() if request.pk in pks]
        return self.chance.choice(found) if found else None

    def release(self):
        if arrival := self._any(held=True):
            self.tell("Release", arrival)
            release_request(self.requests[arrival], "admin")
            indexes, retry = self.turns[arrival]
            self._turn(arrival, indexes, guarded=False, retry=retry)

    def discard(self):
        if arrival := self._any(status="ERROR"):
            self.tell("Discard", arrival)
            discard_request(self.requests[arrival])

    def fix(self):
        lines = Line.objects.filter(status="ERROR", request__held=False).order_by("request", "position")
        if not lines:
            return
        line = self.chance.choice(list(lines))
        arrival = next(each for each, request in self.requests.items() if request.pk == line.request_id)
        item, supplier = arrival.items[line.position - 1], self.senders[arrival]
        fixes = {name: FIXED for name, value in item.values.items() if value == BAD}
        item.key, item.values = item.key or (self.chance.choice(SKUS), "north"), item.values | fixes
        self.tell(f"Fix of item {line.position}", arrival)
        retry_line(line, "admin", {name: str(value) for name, value in supplier.row(item.key, fixes).items()})
        self._turn(arrival, [line.position - 1], retry=True)

    def edit(self):
        if rows := self.model.records():
            item = Item(
                self.chance.choice(sorted(rows)), {self.chance.choice("xy"): self.chance.choice([1, 9])}
            )
            arrival = self.model.add(Arrival(None, [item]))
            self.requests[arrival] = edit_record(self.dataset, to_json(item.key), item.values)
            self.tell("Edit", arrival)
            self.model.apply(arrival, [0])

    def undoable(self):
        ended = Request.objects.in_bulk([request.pk for request in self.requests.values()])
        self.requests = {arrival: ended[request.pk] for arrival, request in self.requests.items()}
        return [arrival for arrival, request in self.requests.items() if changed_datasets(request)]

    def undo(self, arrival=None):
        """Of any earlier feed, edit or undo."""
        if not (undoable := self.undoable()):
            return
        self.tell("Undo", arrival := arrival or self.chance.choice(undoable))
        (request,) = undo(self.requests[arrival])
        self.require((request := finish(request, threads=2)).status == "SUCCESS", request.response)
        undoing = self.model.undo(arrival)
        self.requests[undoing] = request
        left = {tuple(from_json(key)) for key in left_alone(request)}
        # Items with one key may undo each other within a window, and then nothing was changed to be left.
        keys = [item.key for item in arrival.items]
        self.require(all(keys.count(key) > 1 for key in left ^ undoing.left), (left, undoing.left))
        undoing.left = left

    def purge_lines(self):
        """A month passes, in which every open error is given up."""
        for request in Request.objects.filter(status="ERROR"):
            discard_request(request)
        Request.objects.update(executed_at=timezone.now() - timedelta(days=31))
        assert (purge().failures, Line.objects.count()) == ([], 0)
        self.told.append("Purge")
        for arrival in self.model.arrivals:
            arrival.left = set()
