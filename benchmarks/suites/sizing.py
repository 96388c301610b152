"""Where the database becomes the limit: what each kind of work costs it, and what it costs Loadbay."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.accounts import cpu_seconds
from benchmarks.bench import Bench
from benchmarks.feeds import feed
from benchmarks.report import Figure
from benchmarks.sites import Site, loader

_PROCESSES = (1, 2, 4)
_BULK = {"record_size": 25_000, "commit_items": 25_000}


def suite(bench: Bench) -> Iterator[Figure]:
    (first, second), warm = bench.catalogues(), feed(1000)
    singles = feed(bench.size(500, 20), "jsonl")
    datasets = [first.dataset(), warm.dataset("warm"), singles.dataset("singles")]
    processes = [loader() | _BULK, loader("warm"), loader("singles")]
    for count in _PROCESSES:
        with bench.site(datasets=datasets, processes=processes) as site:
            site.start_workers(count)
            site.post(warm, "warm")
            site.database.checkpoint()
            cost = partial(_cost, bench, site, f"{count} worker {'process' if count == 1 else 'processes'}")
            yield cost("First load", first.rows, "rows", partial(site.post, first))
            if count == 2:
                yield cost("Reload", first.rows, "rows", partial(site.post, second, **second.reload_counts))
                each = partial(site.submit_each, singles, "singles")
                yield cost("One-item Requests", singles.rows, "Requests", each)


def _cost(
    bench: Bench, site: Site, workers: str, name: str, amount: int, unit: str, work: Callable
) -> Figure:
    def accounts() -> list[float]:
        log = site.database.value("SELECT pg_current_wal_lsn() - '0/0'")
        own = sum(map(cpu_seconds, site.pids))
        return [time.perf_counter(), cpu_seconds(bench.postgres.process.pid), own, float(log) / 2**20]

    before = accounts()
    work()
    seconds, database, own, log = (now - then for now, then in zip(accounts(), before, strict=True))
    note = (
        f"CPU: PostgreSQL {database:.1f} s, Loadbay {own:.1f} s; {log:,.0f} MB of WAL;"
        f" one database core takes {amount / database:,.0f} {unit}/s"
    )
    return Figure(f"{name}, {workers}: {amount:,} {unit}", amount / seconds, f"{unit}/s", note=note)
