"""Inputs that nothing was tuned to, in every format, through every interface, on both databases."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.databases import KINDS, POSTGRESQL
from benchmarks.feeds import Feed, feed
from benchmarks.report import RATE, Figure
from benchmarks.sites import Site, loader
from benchmarks.timing import Run
from benchmarks.workload import all_changed, all_spoiled, long_texts, many_columns, spares
from benchmarks.writers import WRITERS

#: By what has to run for them.
_INTERFACES = {
    None: {"command": Site.load},
    Site.serve: {"API": Site.post, "admin": Site.upload},
    Site.start_workers: {"workers": Site.post},
}


def suite(bench: Bench) -> Iterator[Figure]:
    for kind in KINDS:
        yield from _formats(bench, kind)
    for kind in KINDS:
        yield from _shapes(bench, kind)


def requests(bench: Bench) -> Iterator[Figure]:
    for kind in reversed(KINDS):
        yield _one_item_requests(bench, kind)


def large(bench: Bench) -> Iterator[Figure]:
    rows = feed(bench.size(5_000_000), make=spares)
    for kind in KINDS:
        with bench.site(kind, datasets=[rows.dataset()]) as site:
            site.database.checkpoint()
            yield _figure(f"{kind}, command, csv", rows, site.load(rows))


def _formats(bench: Bench, kind: str) -> Iterator[Figure]:
    feeds = {format: feed(bench.size(20_000), format, spares) for format in WRITERS}
    warm = feed(300, make=spares)
    for start, interfaces in _INTERFACES.items():
        loads = {f"{way.lower()}-{format}": (way, format) for way in interfaces for format in feeds}
        datasets = [warm.dataset("warm"), *(feeds[format].dataset(key) for key, (_, format) in loads.items())]
        processes = [loader(dataset["key"]) for dataset in datasets]
        with bench.site(kind, datasets=datasets, processes=processes) as site:
            if start:
                start(site)
                site.post(warm, "warm")
            site.database.checkpoint()
            for key, (way, format) in loads.items():
                run = interfaces[way](site, feeds[format], key)
                yield _figure(f"{kind}, {way}, {format}", feeds[format], run)


def _shapes(bench: Bench, kind: str) -> Iterator[Figure]:
    rows = bench.size(100_000)
    feeds = {
        "small": feed(100, make=spares),
        "300 columns": feed(bench.size(10_000), make=many_columns),
        "texts of 20 KB": feed(bench.size(3_000, 10), make=long_texts),
        "all rows bad": feed(rows, make=spares, change=all_spoiled),
        "all rows new": feed(rows, make=spares),
    }
    keys = {name: name.lower().replace(" ", "-") for name in feeds}
    datasets = [feeds[name].dataset(key) for name, key in keys.items()]
    processes = [loader("all-rows-bad", max_rejected_percent=100)]
    with bench.site(kind, datasets=datasets, processes=processes) as site:
        for name, key in keys.items():
            site.database.checkpoint()
            run = site.load(feeds[name], key, process=key if feeds[name].bad else "")
            yield _figure(f"{kind}, command, {name}", feeds[name], run)
        changed = feed(rows, make=spares, change=all_changed)
        run = site.load(changed, "all-rows-new", **changed.reload_counts)
        yield _figure(f"{kind}, command, all rows changed", changed, run)


def _one_item_requests(bench: Bench, kind: str) -> Figure:
    """From the first call to `serve` until the last Request has ended."""
    items = feed(bench.size(10_000 if kind == POSTGRESQL else 1_000, 20), "jsonl", spares)
    with bench.site(kind, datasets=[items.dataset()], processes=[loader()]) as site:
        site.serve()
        site.api.get("/requests").raise_for_status()
        site.database.checkpoint()
        accepted, seconds = site.submit_each(items)
    note = f"{seconds:.1f} s; all accepted after {accepted:.1f} s"
    return Figure(
        f"{kind}, API: {items.rows:,} one-item Requests", items.rows / seconds, "Requests/s", note=note
    )


def _figure(name: str, rows: Feed, run: Run) -> Figure:
    note = f"{run.seconds:.2f} s" + (f", {run.peak_mb:,.0f} MB" if run.peak_mb else "")
    return Figure(f"{name}: {rows.rows:,} rows", rows.rows / run.seconds, RATE, note=note)
