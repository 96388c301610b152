"""What the engine itself costs: for each item, for each synchronous call, and through API and workers."""

from collections.abc import Iterator
from statistics import median

from benchmarks.bench import Bench
from benchmarks.databases import KINDS
from benchmarks.feeds import Feed, feed
from benchmarks.report import TIMES, Figure
from benchmarks.sites import NOTHING, Site, loader
from benchmarks.timing import clocked, expect

_WARM_UP = 10
_GENERATE = """
from datasources.datasets.loading import process_of
from datasources.models import Dataset
process_of(Dataset.objects.get(key="products"))
"""


def suite(bench: Bench) -> Iterator[Figure]:
    yield _per_item(bench)
    for kind in KINDS:
        yield from _synchronous(bench, kind)
    yield from _through_workers(bench)


def _per_item(bench: Bench) -> Figure:
    items = feed(bench.size(1_000_000))
    with bench.site(probe=True, processes=[NOTHING]) as site:
        site.database.checkpoint()
        run = site.run("load", items.cached(), "--process", "nothing")
        expect("Items processed", site.total("processed"), items.rows)
    measure = f"Added to each of {items.rows:,} items, with start-up, reading and storing"
    return Figure(measure, run.seconds / items.rows * 1e6, "µs", ("under", 10))


def _synchronous(bench: Bench, kind: str) -> Iterator[Figure]:
    items = feed(bench.size(200, 30), "jsonl")
    processes = [process | {"synchronous": True} for process in (NOTHING, loader())]
    with bench.site(kind, probe=True, datasets=[items.dataset()], processes=processes) as site:
        site.serve()
        site.database.checkpoint()
        for process, name in (("nothing", "that does nothing"), ("products", "into a dataset")):
            measure = f"A synchronous one-item Request {name}, {kind}, median"
            seconds = median(_calls(site, process, items)[_WARM_UP:])
            expect("Items done", site.total("processed" if process == "nothing" else "created"), items.rows)
            yield Figure(measure, seconds * 1000, "ms", ("under", 30))
        site.database.check(site.table(), items)


def _calls(site: Site, process: str, items: Feed) -> list[float]:
    return [clocked(site.submit, process, item, 200)[0] for item in items.path.read_bytes().splitlines()]


def _through_workers(bench: Bench) -> Iterator[Figure]:
    command, feeds, small = bench.baseline(), bench.catalogues(), feed(1000)
    yield command.figure("`loadbay load`")
    with bench.site(datasets=[feeds[0].dataset(), small.dataset("warm")], processes=[loader("warm")]) as site:
        site.shell(_GENERATE)  # The Process that `load --into` uses.
        site.start_workers()
        site.post(small, "warm")
        workers = site.pair(feeds, Site.post, process="load-products")
    yield workers.figure("API and Celery workers")
    yield Figure(
        "Their time against the command's", workers.seconds / command.seconds, TIMES, ("at most", 1.3)
    )
