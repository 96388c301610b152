"""The partners. Each repeats a call until it is acknowledged, and only then notes it in the ledger."""

import itertools
import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import redis

from tests.campaign.premises import QUEUE

_SKUS = [f"P{number}" for number in range(80)]
_PATIENCE_SECONDS = 120
_UPDATE = '<BMECAT version="2005"><HEADER/><T_UPDATE_PRODUCTS>{}</T_UPDATE_PRODUCTS></BMECAT>'
_GONE = '<PRODUCT mode="delete"><SUPPLIER_PID>{sku}</SUPPLIER_PID></PRODUCT>'
_PRODUCT = """<PRODUCT mode="update"><SUPPLIER_PID>{sku}</SUPPLIER_PID>
    <PRODUCT_DETAILS><DESCRIPTION_SHORT>{version}</DESCRIPTION_SHORT></PRODUCT_DETAILS>
    <PRODUCT_PRICE_DETAILS><PRODUCT_PRICE><PRICE_AMOUNT>{price}</PRICE_AMOUNT></PRODUCT_PRICE></PRODUCT_PRICE_DETAILS>
    </PRODUCT>"""


class Senders:
    def __init__(self, site, seed):
        self.site, self.seed = site, seed
        self.ledger = {"pushes": [], "files": [], "submissions": [], "messages": [], "sales": []}
        self.answers, self.wrong_answers, self.glimpses = Counter(), [], []
        self._numbers, self._entries = itertools.count(1), itertools.count(1)
        self._queue = redis.Redis.from_url(site.queue.url, socket_timeout=10)

    @contextmanager
    def at_work(self):
        stop = threading.Event()
        pauses = {self.push: 1.5, self.drop_file: 3, self.submit: 3, self.publish: 1.5, self.watch: 1}

        def repeat(step):
            chance = random.Random(f"{self.seed} {step.__name__}")
            step(chance)
            while not stop.wait(chance.uniform(0, 2 * pauses[step])):
                step(chance)

        with self._queue, ThreadPoolExecutor(len(pauses)) as pool:
            running = [pool.submit(repeat, step) for step in pauses]
            try:
                yield
            finally:
                stop.set()
        for each in running:
            each.result()

    def push(self, chance):
        name, items = f"push-{next(self._numbers)}", self._items(chance, chance.randint(5, 60))
        cut = chance.randrange(len(items))
        for operation, data in ("APPEND", items[:cut]), ("READY_TO_PROCESS", items[cut:]):
            body = {"executionId": name, "operation": operation, "data": data}
            self._call("POST", "/sources/shop/push", f"{name} {operation}", json=body)
        self.ledger["pushes"].append({"name": name, "items": items})
        self.update_catalogue(chance)

    def update_catalogue(self, chance):
        """Deletions among other changes. They go to the pushes' dataset, so one thread sends both."""
        name, items = f"update-{next(self._numbers)}.xml", self._items(chance, chance.randint(5, 40))
        items = [
            {"sku": item["sku"], "_delete": True} if item["sku"] in _SKUS and chance.random() < 0.6 else item
            for item in items
        ]
        body = _UPDATE.format(
            "".join((_GONE if "_delete" in item else _PRODUCT).format(**item) for item in items)
        )
        self._call("POST", "/processes/catalogue/requests", name, params={"filename": name}, content=body)
        self.ledger["pushes"].append({"name": name, "items": items})

    def drop_file(self, chance):
        name, items = f"{next(self._numbers):08}.csv", self._items(chance, chance.randint(5, 60))
        items.append({"sku": "unwanted", "version": 0, "price": "1"})
        rows = ["article,version,price", *("{sku},{version},{price}".format(**item) for item in items)]
        (part := self.site.inbox / f"{name}.part").write_text("\n".join(rows) + "\n")
        part.rename(self.site.inbox / name)
        self.ledger["files"].append({"name": name, "items": items})
        self.trigger_job()

    def trigger_job(self):
        self._call("PUT", "/fluent-connect/scheduler/add/default/default/collect")

    def submit(self, chance):
        size = chance.randint(1, 100)
        items = [{"number": next(self._numbers), "bad": chance.random() < 0.02} for _ in range(size)]
        reply = self._call("POST", "/processes/receipts/requests", f"feed {items[0]['number']}", json=items)
        self.ledger["submissions"].append({"id": reply["id"], "items": items})
        return reply["id"]

    def publish(self, chance):
        for item in self._items(chance, chance.randint(1, 20), bad=0.01):
            self._add(item["sku"], item)
            self.ledger["messages"].append(item)
        for _ in range(chance.randint(1, 8)):
            key, sale = f"till {chance.randrange(4)}", {"number": next(self._numbers)}
            self._add(key, {"name": "sale", "accountId": "default", "payload": sale})
            self.ledger["sales"].append(sale | {"key": key})

    def watch(self, _):
        """Counts must add up at every moment, not only at the end."""
        for request in self._call("GET", "/requests", params={"limit": 15})["results"]:
            self.glimpses.append({"id": request["id"], "counts": request["counts"]})

    def _items(self, chance, count, bad=0.03):
        """Each has a higher version than all before it. Some have a key that never comes again."""
        items = []
        for sku in chance.sample(_SKUS, count):
            version, luck = next(self._numbers), chance.random()
            price = "none" if luck < bad else str(chance.randrange(1, 1000))
            items.append({"sku": f"N{version}" if luck < 0.2 else sku, "version": version, "price": price})
        return items

    def _call(self, method, path, key="", **options):
        for _ in _tries(f"{method} {path}"):
            try:
                headers = {"Idempotency-Key": key} if key else {}
                reply = self.site.api.request(method, path, headers=headers, **options)
            except httpx.TransportError:
                self.answers["none"] += 1
                continue
            self.answers[str(reply.status_code)] += 1
            if reply.is_success:
                return reply.json()
            if reply.status_code != 503:
                self.wrong_answers.append(f"{method} {path}: {reply.status_code} {reply.text[:200]}")

    def _add(self, key, body):
        """With an id of our own, Redis refuses the repeat of an entry whose confirmation was lost."""
        id = f"{next(self._entries)}-0"
        for _ in _tries("XADD"):
            with suppress(redis.ConnectionError, redis.TimeoutError):
                try:
                    self._queue.xadd(QUEUE, {"key": key, "body": json.dumps(body)}, id=id)
                except redis.ResponseError as error:
                    if "equal or smaller" not in str(error):
                        raise
                return


def _tries(what):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.3)
    raise TimeoutError(f"{what} was not acknowledged in {_PATIENCE_SECONDS} seconds.")
