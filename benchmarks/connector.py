"""Loads the catalogue plainly, and through Map, Filter, Validate, Lookup and LoadDataset, on PostgreSQL.

Run it as `python -m benchmarks.connector [--rows N] [--threads N]`.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import django

from benchmarks.workload import FIELDS, catalogue, write
from tests.servers.postgres import Postgres

PIPES = {
    "Map": {"rename": {"name": "title"}, "expressions": {"gross": "round(price * 1.19, 2)"}},
    "Filter": {"condition": "currency <> 'CHF' and stock >= 0"},
    "Validate": {"required": ["sku", "title"], "minimum": {"price": 0}, "pattern": {"ean": "[0-9]{13}"}},
    "Lookup": {"dataset": "brands", "fields": ["country"]},
    "LoadDataset": {"dataset": "piped"},
}


def measure(folder: Path, rows: int, threads: int) -> None:
    from django.core.management import call_command

    from connectors.lifecycle import create_connector
    from connectors.runs import run_document
    from datasources.datasets.loading import process_of
    from datasources.datasets.schema import define_dataset
    from edl.engine.inline import work_on
    from edl.engine.submission import submit
    from edl.models import Organization

    call_command("migrate", verbosity=0)
    organization, frame = Organization.objects.named(), catalogue(rows)
    file = write(frame, folder / "catalogue.csv")
    brands = [{"brand": brand, "country": "DE"} for brand in frame["brand"].unique()]
    work_on(submit(process_of(define_dataset(organization, "brands", ["brand"])), brands))
    plain = process_of(define_dataset(organization, "plain", ["sku"], FIELDS))
    fields = {"title" if name == "name" else name: type for name, type in FIELDS.items()}
    define_dataset(organization, "piped", ["sku"], fields | {"gross": "decimal", "country": "text"})
    pipes = [{"name": name, "properties": properties} for name, properties in PIPES.items()]
    piped = create_connector(organization, {"id": "feed", "pipes": pipes}).process
    for fate in ("created", "unchanged"):
        times = []
        for process in (plain, piped):
            wall, cpu = time.perf_counter(), time.process_time()
            request = work_on(submit(process, file), threads=threads)
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
            if request.counts[fate] != rows:
                raise SystemExit(f"Not every row was {fate}: {request.response}")
        (wall, cpu), (piped_wall, piped_cpu) = times
        print(f"All {fate}: plain {wall:.1f} s, connector {piped_wall:.1f} s, {piped_wall / wall:.2f} times.")
        print(f"  Extra CPU for 10,000 rows, without the database's: {(piped_cpu - cpu) / rows * 1e7:.0f} ms")
        print("  " + ", ".join(f"{p['name']} {p['seconds']:.2f} s" for p in run_document(request)["pipes"]))


def on_postgresql(measure: Callable[[Path, int, int], None], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as server:
        os.environ.update(
            LOADBAY_HOME=folder, DATABASE_URL=server.new_database(), DJANGO_SETTINGS_MODULE="project.settings"
        )
        django.setup()
        measure(Path(folder), arguments.rows, arguments.threads)


if __name__ == "__main__":
    on_postgresql(measure, __doc__)
