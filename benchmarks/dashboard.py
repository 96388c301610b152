"""Times the dashboard, the health page and the metrics over many Requests and Error lines, on PostgreSQL.

Run it as `python -m benchmarks.dashboard [--requests N] [--errors N]`.
"""

import argparse
import os
import statistics
import tempfile
import time
from datetime import timedelta
from typing import Any

import django

from tests.servers.postgres import Postgres

PAGES = ("/admin/", "/admin/?period=month", "/admin/running/", "/admin/health/", "/metrics")


def multiply(row: Any, times: int, **changes: str) -> None:
    """Copy a row in SQL. `changes` are expressions over the copy's number, n."""
    from django.db import connection

    columns = [field.column for field in row._meta.concrete_fields if not field.primary_key]
    names = ", ".join(f'"{column}"' for column in columns)
    values = ", ".join(changes.get(column, f'"{column}"') for column in columns)
    table = row._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({names}) SELECT {values} FROM {table}, generate_series(1, {times}) n"
            f" WHERE id = {row.pk}"
        )
        cursor.execute(f"VACUUM ANALYZE {table}")


def fill(requests: int, errors: int) -> None:
    """Twenty sources. All Requests lie in the last 30 days, a tenth are in Error and a hundredth wait."""
    from tests.loading import priced, run
    from tests.sources import make_source

    sources = [make_source("push", f"supplier-{number}") for number in range(20)]
    type(sources[0]).objects.update(expected_every_minutes=60)
    request = run(sources[0].process, priced(a=1, b="x"))
    by_number = "CASE WHEN mod(n, 10) = 0 THEN {} WHEN mod(n, 100) = 1 THEN {} ELSE {} END".format
    multiply(
        request,
        requests,
        status=by_number("'ERROR'", "'INITIAL'", "'SUCCESS'"),
        stage=by_number("'DONE'", "'WAIT'", "'DONE'"),
        failure=by_number("'rejected'", "''", "''"),
        origin="'source:' || mod(n, 19)",
        turn="n",
        requested_at=f"now() - ({requests} - n) * interval '{timedelta(days=29) / requests}'",
    )
    multiply(request.lines.get(single=True), errors, position="n", key="NULL")


def measure() -> None:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    from tests.api import Api
    from tests.members import make_member, signed_in

    browser, api = signed_in(make_member()), Api()
    for page in PAGES:
        get, times = (api if page == "/metrics" else browser).get, []
        for _ in range(6):
            with CaptureQueriesContext(connection) as queries:
                start, cpu = time.perf_counter(), time.process_time()
                assert get(page).status_code == 200
                times.append((time.perf_counter() - start, time.process_time() - cpu))
        wall, cpu = (1000 * statistics.median(values) for values in zip(*times[1:], strict=True))
        slowest = max(float(query["time"]) for query in queries) * 1000
        print(
            f"{page:<24}{wall:5.0f} ms, {cpu:3.0f} in Python, {len(queries)} queries, up to {slowest:.0f} ms"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--errors", type=int, default=1_000_000)
    options = parser.parse_args()
    with Postgres() as server, tempfile.TemporaryDirectory() as home:
        os.environ |= {
            "DJANGO_SETTINGS_MODULE": "project.settings",
            "LOADBAY_HOME": home,
            "LOG_LEVEL": "ERROR",
        }
        os.environ |= {
            "DATABASE_URL": server.new_database(),
            "ALLOWED_HOSTS": "testserver",
            "CELERY_BROKER_URL": "",
        }
        django.setup()
        from edl.management.migrating import migrate_if_needed

        migrate_if_needed()
        fill(options.requests, options.errors)
        measure()


if __name__ == "__main__":
    main()
