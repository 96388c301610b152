"""`loadbay load` of a CSV catalogue: against its peers, on SQLite, with bad rows, small and huge."""

from collections.abc import Iterator
from statistics import median

from benchmarks import peers
from benchmarks.bench import Bench
from benchmarks.databases import KINDS, SQLITE
from benchmarks.feeds import feed
from benchmarks.report import TIMES, Figure
from benchmarks.workload import changed_and_spoiled, spoiled

#: Each with as many rows as it loads in some seconds.
_SLOW_PEERS = {
    "dlt, default": ("dlt", "default", 40_000),
    "django-import-export, default": ("django", "default", 2_000),
    "django-import-export, bulk": ("django", "bulk", 15_000),
    "`bulk_create`": ("django", "bulk_create", 60_000),
}


def headline(bench: Bench) -> Iterator[Figure]:
    peers.python()
    ours = bench.baseline()
    yield ours.figure("Loadbay")
    theirs = peers.pair(bench, "dlt", "fastest", bench.catalogues())
    yield theirs.figure("dlt, fastest")
    yield Figure("Speed against dlt's fastest", theirs.seconds / ours.seconds, TIMES, ("at least", 2))
    yield Figure("Peak memory", ours.peak_mb, "MB", ("at most", 400))


def more(bench: Bench) -> Iterator[Figure]:
    clean, feeds = bench.baseline(), bench.catalogues()
    yield clean.figure("PostgreSQL")
    sqlite = bench.pair(feeds, SQLITE)
    yield sqlite.figure("SQLite")
    yield Figure("SQLite's time against PostgreSQL's", sqlite.seconds / clean.seconds, TIMES, ("at most", 2))
    yield Figure("Peak memory on SQLite", sqlite.peak_mb, "MB", ("at most", 400))
    bad = bench.pair((feed(clean.rows, change=spoiled), feed(clean.rows, change=changed_and_spoiled)))
    yield bad.figure("1% bad rows")
    yield Figure("Time with bad rows against clean", bad.seconds / clean.seconds, TIMES, ("at most", 1.3))
    copied = peers.copy(bench, feeds[0]).seconds
    yield Figure(f"`psql \\copy` of {clean.rows:,} rows", copied, "s")
    yield Figure("The first load's time against `psql \\copy`", clean.first.seconds / copied, TIMES)
    small, names = feed(100), ("a", "b", "c")
    for kind in KINDS:
        with bench.site(kind, datasets=[small.dataset(name) for name in names]) as site:
            seconds = median(site.load(small, name).seconds for name in names)
        yield Figure(f"100 rows on {kind}, median of 3", seconds, "s", ("under", 1.5))


def slow_peers(bench: Bench) -> Iterator[Figure]:
    ours = bench.baseline()
    yield ours.figure("Loadbay", as_rate=True)
    for name, (peer, set_up, rows) in _SLOW_PEERS.items():
        theirs = peers.pair(bench, peer, set_up, bench.catalogues(rows))
        yield theirs.figure(name, as_rate=True)
        yield Figure(f"Speed against {name}", ours.rate / theirs.rate, TIMES)


def huge(bench: Bench) -> Iterator[Figure]:
    rows = feed(bench.size(10_000_000))
    with bench.site(datasets=[rows.dataset()]) as site:
        site.database.checkpoint()
        run = site.load(rows)
    yield Figure(f"First load of {rows.rows:,} rows", run.seconds, "s")
    yield Figure("Peak memory", run.peak_mb, "MB", ("at most", 600))
