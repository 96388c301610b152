"""A stream's cost to the load that feeds it, and how fast and in how much memory its backlog drains."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.bench import Bench
from benchmarks.feeds import Feed, feed
from benchmarks.report import TIMES, Figure
from benchmarks.sites import Site
from benchmarks.timing import Run, expect
from tests.servers.receiver import Received, Receiver

_DRAIN = """
from connectors.models import Stream
from connectors.outbound.steering import drain
assert drain(Stream.objects.get(), timeout=3600).done
"""


class Shop(Receiver):
    """Of each call it keeps only the records' stock."""

    def __init__(self) -> None:
        super().__init__()
        self.stocks: list[list[int]] = []

    def answer(self, call: Received) -> object:
        self.stocks.append([int(stock) for stock in re.findall(rb'"stock": ?(\d+)', call.body)])
        answer = super().answer(call)
        self.calls.clear()
        return answer


def suite(bench: Bench) -> Iterator[Figure]:
    alone, feeds = bench.baseline(), bench.catalogues()
    yield alone.figure("No stream")
    with _streaming(bench, feeds[0]) as (site, shop):
        fed = site.pair(feeds)
        yield fed.figure("With a stream")
        yield Figure("Added by the stream", (fed.seconds / alone.seconds - 1) * 100, "%", ("at most", 30))
        large = _drain(site, shop, feeds[1])
    measure = f"Draining {fed.rows:,} records in batches of 200"
    yield Figure(measure, fed.rows / large.seconds, "records/s", ("at least", 20_000))
    tenth = feed(bench.size(100_000))
    with _streaming(bench, tenth) as (site, shop):
        site.load(tenth)
        small = _drain(site, shop, tenth)
    note = f"{large.peak_mb:,.0f} MB against {small.peak_mb:,.0f} MB"
    measure = f"Peak memory against a backlog of {tenth.rows:,}"
    yield Figure(measure, large.peak_mb / small.peak_mb, TIMES, ("at most", 1.25), note)


@contextmanager
def _streaming(bench: Bench, rows: Feed) -> Iterator[tuple[Site, Shop]]:
    with Shop() as shop:
        stream = {"key": "shop", "dataset": "products", "batch": True}
        stream["destination"] = {"type": "rest", "url": shop.url}
        with bench.site(datasets=[rows.dataset()], streams=[stream]) as site:
            yield site, shop


def _drain(site: Site, shop: Shop, rows: Feed) -> Run:
    expect("Calls before the drain", len(shop.stocks), 0)
    site.database.checkpoint()
    run = site.shell(_DRAIN)
    received = sum(map(len, shop.stocks)), sum(map(sum, shop.stocks)), max(map(len, shop.stocks))
    wanted = rows.rows, rows.totals["sum(stock)"], min(rows.rows, 200)
    expect("Records received, their stock, and the largest batch", received, wanted)
    return run
