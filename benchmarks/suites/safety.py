"""What guards, dry runs, undo and the trail cost, on the headline's files."""

import json
from collections.abc import Iterator

from benchmarks import pages
from benchmarks.bench import Bench
from benchmarks.feeds import Feed
from benchmarks.report import TIMES, Figure
from benchmarks.sites import Site, loader
from benchmarks.timing import Pair, Run, expect

_NO_GUARDS = {
    "max_removed_percent": 100,
    "max_rejected_percent": 100,
    "hold_renamed_columns": False,
    "hold_spoilt_values": False,
}


def suite(bench: Bench) -> Iterator[Figure]:
    first, second = feeds = bench.catalogues()
    unguarded = _pair(bench, **_NO_GUARDS)
    with bench.site(datasets=[first.dataset()], processes=[loader()]) as site:
        dry, real = [], []
        for each, counts in ((first, first.first_counts), (second, second.reload_counts)):
            dry.append(_dry_run(site, each, counts))
            site.database.checkpoint()
            real.append(site.load(each, process="products", **counts))
        guarded, rehearsed = Pair(first.rows, *real), Pair(first.rows, *dry)
        yield from _cost("Plain feed", unguarded, guarded)
        yield rehearsed.figure("Dry run")
        ratio = rehearsed.seconds / guarded.seconds
        yield Figure("The dry run's time against the load's", ratio, TIMES, ("at most", 1))
        yield from _undo_and_trail(site, *feeds)
    yield from _cost("Full feed", _pair(bench, full_feed=True, **_NO_GUARDS), _pair(bench, full_feed=True))


def _pair(bench: Bench, **options: object) -> Pair:
    feeds = bench.catalogues()
    with bench.site(datasets=[feeds[0].dataset()], processes=[loader(**options)]) as site:
        return site.pair(feeds, process="products")


def _cost(name: str, unguarded: Pair, guarded: Pair) -> Iterator[Figure]:
    yield unguarded.figure(f"{name}, guards off")
    yield guarded.figure(f"{name}, default guards")
    added = (guarded.seconds / unguarded.seconds - 1) * 100
    yield Figure(f"{name}: added by the guards", added, "%", ("at most", 10))


def _dry_run(site: Site, rows: Feed, counts: dict[str, int]) -> Run:
    state = f"SELECT count(*), sum(stock) FROM {site.table()}"
    before = site.database.rows(state)
    site.database.checkpoint()
    run = site.run("load", rows.path, "--process", "products", "--dry-run", "--json")
    site.check_counts(json.loads(run.output)["id"], **counts)
    expect("The table after a dry run", site.database.rows(state), before)
    return run


def _undo_and_trail(site: Site, first: Feed, second: Feed) -> Iterator[Figure]:
    reload = site.database.value("SELECT max(id) FROM edl_request")
    site.database.checkpoint()
    run = site.run("undo", reload)
    site.database.check(site.table(), first)
    yield Figure(f"Undoing {second.changed:,} changes", run.seconds, "s", ("under", 10))

    key = site.database.value("SELECT key FROM datasources_change LIMIT 1")
    site.serve()
    site.admin.get("/admin/").raise_for_status()
    page = pages.visit(site.admin, f"/admin/datasources/dataset/{site.dataset_id()}/record/?key={key}", 5)
    expect("The trail names the reload", f"/edl/request/{reload}/" in page.html, True)
    yield Figure("A changed record's trail, median of 5", page.seconds * 1000, "ms", ("under", 200))
