"""Measures how soon `loadbay serve` starts a triggered job, and what it costs idle with 1,000 jobs.

Run it on Linux as `python -m benchmarks.jobs`.
"""

import os
import statistics
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import httpx

from tests.installation import Installation

TRIGGERS, IDLE_SECONDS = 10, 15
SET_UP = """
datasets: [{key: products, key_fields: [sku]}]
processes: [{key: load-products, processor: load-dataset, options: {dataset: products}}]
sources: [{key: shop, type: push, process: load-products}]
jobs:
"""


def seconds_to_start(api: httpx.Client) -> float:
    sent = datetime.now(UTC)
    run = api.put("fluent-connect/scheduler/add/default/default/job-0").raise_for_status().json()
    while not (request := api.get(f"requests/{run['request']}").json())["executed_at"]:
        time.sleep(0.1)
    if request["status"] != "SUCCESS":
        raise SystemExit(f"The run failed: {request['response']}")
    return (datetime.fromisoformat(request["started_at"]) - sent).total_seconds()


def idle_share(pid: int) -> float:
    def used() -> float:
        user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    before = used()
    time.sleep(IDLE_SECONDS)
    return (used() - before) / IDLE_SECONDS


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Installation({"LOADBAY_HOME": f"{folder}/home"}, Path(folder))) as loadbay,
    ):
        token = loadbay.run("api-key", "benchmark", check=True).stdout.strip()
        url, headers = f"{loadbay.serve()}/api/v1/", {"Authorization": f"Token {token}"}
        for count in (1, 1000):
            jobs = "".join(f"- {{name: job-{n}, source: shop, cron: '@yearly'}}\n" for n in range(count))
            Path(folder, "set-up.yaml").write_text(SET_UP + jobs)
            loadbay.run("apply", "set-up.yaml", check=True)
            print(f"Idle with {count:,} scheduled: {idle_share(loadbay.server.pid):.1%} of a core.")
        with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as api:
            times = [seconds_to_start(api) for _ in range(TRIGGERS)]
        print(f"Trigger to start: {statistics.median(times):.2f} s median, {max(times):.2f} s at most.")


if __name__ == "__main__":
    main()
