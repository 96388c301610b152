"""Queue listeners, the delay before a triggered job starts, and what idle jobs cost."""

import os
import time
from collections.abc import Iterator
from statistics import median
from typing import Any
from unittest import mock

import django

from benchmarks.accounts import cpu_seconds
from benchmarks.bench import Bench
from benchmarks.databases import KINDS
from benchmarks.feeds import feed
from benchmarks.report import Figure
from benchmarks.sites import NOTHING, Site, loader
from benchmarks.timing import PATIENCE, clocked, expect
from benchmarks.workload import brief
from tests.servers.redis import Redis
from tests.waiting import until

_TRIGGERS = 10


def suite(bench: Bench) -> Iterator[Figure]:
    with mock.patch.dict(os.environ, DJANGO_SETTINGS_MODULE="tests.settings"):
        django.setup()  # For the tests' queues. The installations must not inherit these settings.
    from confluent_kafka import Producer

    from tests.queues import KafkaQueue, RedisQueue

    for kind in KINDS:
        with Redis() as redis:
            yield _listener(bench, kind, "Redis Streams", RedisQueue(redis))
        cluster = Producer({"test.mock.num.brokers": 1, "log_level": 3})
        yield _listener(bench, kind, "Kafka's mock cluster", KafkaQueue(cluster))
    for kind in KINDS:
        yield from _jobs(bench, kind)


def _listener(bench: Bench, kind: str, broker: str, queue: Any) -> Figure:
    """From the moment at which the listener takes a full queue to the last committed record."""
    messages = feed(bench.size(30_000), "jsonl", brief)
    listener = {"name": "QUEUE", "type": queue.type, "fluent-account": "default"}
    listener |= {"connection": queue.connection, "props": {"process": "products"}}
    with bench.site(kind) as site:
        site.installation.env["QUEUE"] = queue.name
        site.apply(
            {"datasets": [messages.dataset()], "processes": [loader()], "listeners": {"feed": listener}}
        )
        queue.send(*messages.path.read_bytes().splitlines(), key=lambda body: body.partition(b",")[0])
        site.database.checkpoint()
        site.installation.start("listen")
        until(lambda: site.database.value("SELECT count(*) FROM scheduler_listenerlease"), 60)
        seconds, _ = clocked(until, lambda: site.total("created") >= messages.rows, PATIENCE, 0.05)
        site.database.check(site.table(), messages)
    measure = f"{messages.rows:,} messages from {broker} into {kind}"
    return Figure(measure, messages.rows / seconds, "messages/s", ("at least", 2000))


def _jobs(bench: Bench, kind: str) -> Iterator[Figure]:
    count, seconds = bench.size(1000), bench.size(10, 2)
    cron = f"0 {(time.gmtime().tm_hour + 12) % 24} * * *"
    jobs = [{"name": f"job-{number}", "process": "nothing", "cron": cron} for number in range(count)]
    with bench.site(kind, probe=True, processes=[NOTHING], jobs=jobs) as site:
        site.serve()
        site.api.get("/requests").raise_for_status()
        delays = [clocked(_trigger, site, number)[0] * 1000 for number in range(_TRIGGERS)]
        measure = f"From a trigger to the job's first item, {kind}, slowest of {_TRIGGERS}"
        yield Figure(measure, max(delays), "ms", ("at most", 1000), f"median {median(delays):,.0f} ms")

        ended = "SELECT count(*) FROM scheduler_jobrun WHERE successful"
        until(lambda: site.database.value(ended) == _TRIGGERS)
        before = _cpu_seconds(site)
        time.sleep(seconds)
        used = sum(now - before.get(pid, 0) for pid, now in _cpu_seconds(site).items())
        scheduled = site.database.value("SELECT count(due_at) FROM scheduler_job")
        expect("Scheduled jobs, and runs", (scheduled, site.database.value(ended)), (count, _TRIGGERS))
    measure = f"{count:,} idle jobs: the share of a core that `serve` and {kind} use"
    yield Figure(measure, used / seconds * 100, "%", ("under", 2))


def _trigger(site: Site, number: int) -> None:
    site.api.put(f"/fluent-connect/scheduler/add/default/default/job-{number}").raise_for_status()
    done = "SELECT sum(processed) FROM edl_request WHERE id NOT IN (SELECT request_id FROM scheduler_jobrun)"
    until(lambda: site.database.value(done) == number + 1, interval=0.005)


def _cpu_seconds(site: Site) -> dict[int, float]:
    """Of the server and of its PostgreSQL back ends, by process id."""
    pids = [site.installation.server.pid]
    if site.database.url:
        others = (
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        pids += [pid for (pid,) in site.database.rows(others)]
    return {pid: used for pid in pids if (used := cpu_seconds(pid))}
