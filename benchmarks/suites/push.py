"""Items pushed to `loadbay serve` in calls of 1,000, one call at a time."""

import time
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.databases import KINDS
from benchmarks.feeds import Feed, feed
from benchmarks.report import Figure
from benchmarks.sites import loader
from benchmarks.timing import expect

_CALL = 1000
_SOURCE = {"key": "shop", "type": "push", "process": "products"}


def suite(bench: Bench) -> Iterator[Figure]:
    items = feed(bench.size(200_000), "jsonl")
    bodies = list(_bodies(items))
    for kind in KINDS:
        with bench.site(kind, datasets=[items.dataset()], processes=[loader()], sources=[_SOURCE]) as site:
            site.serve()
            api = site.api
            site.database.checkpoint()
            start = time.perf_counter()
            for number, body in enumerate(bodies):
                reply = api.post("/sources/shop/push", content=body, headers={"Idempotency-Key": str(number)})
                expect("Refused items", reply.raise_for_status().json() or None, None)
            pushed = time.perf_counter() - start
            site.wait(request := site.database.value("SELECT max(id) FROM edl_request"))
            loaded = time.perf_counter() - start
            site.check(request, items)
        name = f"{items.rows:,} items, {kind}"
        yield Figure(f"{name}: acknowledged", items.rows / pushed, "items/s")
        yield Figure(f"{name}: in the dataset", items.rows / loaded, "items/s", ("at least", 30_000))


def _bodies(items: Feed) -> Iterator[bytes]:
    lines = items.path.read_bytes().splitlines()
    for start in range(0, len(lines), _CALL):
        operation = b"APPEND" if start else b"CLEAR"
        yield b'{"operation": "%b", "data": [%b]}' % (operation, b",".join(lines[start : start + _CALL]))
    yield b'{"operation": "READY_TO_PROCESS"}'
