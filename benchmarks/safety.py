"""Times the default guards, a dry run, an undo, a trail and a key search, on PostgreSQL.

Run it as `python -m benchmarks.safety [--rows N] [--threads N]`. The second feed changes a tenth of the rows.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.connector import on_postgresql
from benchmarks.workload import FIELDS, catalogue, changed, write


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def measure(folder: Path, rows: int, threads: int) -> None:
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.test import Client

    from datasources.datasets.loading import process_of
    from datasources.datasets.schema import define_dataset
    from datasources.safety.guards import Guards
    from datasources.safety.undoing import undo
    from edl.engine.inline import work_on
    from edl.engine.submission import submit
    from edl.models import Organization, Request

    call_command("migrate", verbosity=0)
    dataset, frame = define_dataset(Organization.objects.named(), "items", ["sku"], FIELDS), catalogue(rows)
    first, second = write(frame, folder / "first.csv"), write(changed(frame), folder / "second.csv")
    tenth, guarding, guard = -(-rows // 10), [0.0], Guards.on_start

    def timed_guard(self: Guards, request: Request) -> None:
        guarding[0] = timed(lambda: guard(self, request))[0]

    def run(title: str, start: Callable[[], Request], fate: str, expected: int) -> Request:
        seconds, request = timed(lambda: work_on(start(), threads=threads))
        if request.counts[fate] != expected:
            raise SystemExit(f"{title}: {expected:,} were to be {fate}. {request.response}")
        print(f"{title}: {seconds:.1f} s, of which the guards {guarding[0] / seconds:.1%}", flush=True)
        return request

    process = process_of(dataset)
    with mock.patch.object(Guards, "on_start", timed_guard):
        run("First load, dry", lambda: submit(process, first, dry_run=True), "created", rows)
        run("First load", lambda: submit(process, first), "created", rows)
        run("Second feed, dry", lambda: submit(process, second, dry_run=True), "updated", tenth)
        request = run("Second feed", lambda: submit(process, second), "updated", tenth)
        run(f"Undo of {tenth:,} changes", lambda: undo(request)[0], "updated", tenth)
        whole = {"full_feed": True}
        run("First feed as a full feed", lambda: submit(process, first, pinned=whole), "unchanged", rows)

    browser = Client(headers={"Host": "localhost"})
    browser.force_login(User.objects.create_superuser("benchmark"))
    pages = {"Trail": f"/admin/datasources/dataset/{dataset.pk}/record/?key=", "Find": "/admin/find/?q="}
    for title, address in pages.items():
        times = []
        for key in frame["sku"].gather_every(10).head(22):
            start = time.perf_counter()
            if key not in browser.get(address + key).text:
                raise SystemExit(f"{title}: the page lacks {key}.")
            times.append((time.perf_counter() - start) * 1000)
        times = sorted(times[1:])  # The first call loads the admin.
        print(f"{title} page: median {times[len(times) // 2]:.0f} ms, slowest {times[-1]:.0f} ms")


if __name__ == "__main__":
    on_postgresql(measure, __doc__)
