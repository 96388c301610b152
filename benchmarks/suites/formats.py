"""The formats other than CSV, end to end into a dataset."""

from collections.abc import Iterator

from benchmarks import peers
from benchmarks.bench import Bench
from benchmarks.feeds import Feed, feed
from benchmarks.report import TIMES, Figure
from benchmarks.sites import loader
from benchmarks.timing import Run


def against_peers(bench: Bench) -> Iterator[Figure]:
    peers.python()
    workbook = feed(bench.size(100_000), "xlsx")
    load, (theirs,) = _first_load(bench, workbook), peers.loads(bench, "django", "bulk", workbook)
    yield _figure("xlsx, Loadbay", workbook, load)
    yield _figure("xlsx, django-import-export in bulk", workbook, theirs)
    yield Figure(
        "xlsx: speed against django-import-export", theirs.seconds / load.seconds, TIMES, ("at least", 5)
    )

    for name, format in (("JSON", "json"), ("JSON Lines", "jsonl")):
        feeds = bench.catalogues(500_000, format)
        ours, dlt = bench.pair(feeds), peers.pair(bench, "dlt", "fastest", feeds)
        yield ours.figure(f"{name}, Loadbay")
        yield dlt.figure(f"{name}, dlt at its fastest")
        yield Figure(f"{name}: speed against dlt", dlt.seconds / ours.seconds, TIMES, ("at least", 2))

    catalogue = feed(bench.size(100_000), "bmecat")
    load, bare = _first_load(bench, catalogue), peers.iterparse(catalogue)
    yield _figure("BMEcat, Loadbay", catalogue, load)
    yield _figure("BMEcat, a bare `lxml.iterparse` pass", catalogue, bare)
    yield Figure("BMEcat: time against the bare pass", load.seconds / bare.seconds, TIMES, ("at most", 3))


def without_peers(bench: Bench) -> Iterator[Figure]:
    for name, format, rows in (
        ("CSV, for comparison", "csv", 500_000),
        ("Parquet", "parquet", 500_000),
        ("Fixed-width text", "fixed-columns", 500_000),
        ("HTML table", "html", 100_000),
        ("EDIFACT PRICAT", "edifact", 100_000),
    ):
        products = feed(bench.size(rows), format)
        yield _figure(name, products, _first_load(bench, products))
    packed = feed(bench.size(500_000), "zip")
    process = loader() | {"format_options": {"member": "products*"}}
    with bench.site(datasets=[packed.dataset()], processes=[process]) as site:
        site.database.checkpoint()
        load = site.load(packed, process=process["key"])
    yield _figure("CSV, chosen from a zip", packed, load)


def bmecat_memory(bench: Bench) -> Iterator[Figure]:
    product_bytes = feed(1000, "bmecat").path.stat().st_size // 1000
    catalogue = feed(bench.size(round(1.01e9 / product_bytes)), "bmecat")
    load = _first_load(bench, catalogue)
    yield _figure("BMEcat", catalogue, load)
    measure = f"Peak memory for {catalogue.path.stat().st_size / 1e6:,.0f} MB of BMEcat"
    yield Figure(measure, load.peak_mb, "MB", ("under", 400))


def _first_load(bench: Bench, rows: Feed) -> Run:
    with bench.site(datasets=[rows.dataset()]) as site:
        site.database.checkpoint()
        return site.load(rows)


def _figure(name: str, rows: Feed, run: Run) -> Figure:
    return Figure(f"{name}: {rows.rows:,} products", run.seconds, "s", note=f"{run.peak_mb:,.0f} MB")
