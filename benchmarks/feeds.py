"""Input files, made once and kept, each with what a table must hold after it has been loaded."""

import hashlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks import workload, writers

WORK = Path(__file__).with_name(".work")


@dataclass(frozen=True)
class Feed:
    path: Path
    rows: int
    #: Types by name. The first is the key.
    fields: dict[str, str]
    #: The values of SQL aggregates over the good rows.
    totals: dict[str, int]
    #: The good rows whose price is not the one that they had before the feed's `change`.
    changed: int

    @property
    def bad(self) -> int:
        return self.rows - self.totals["count(*)"]

    @property
    def first_counts(self) -> dict[str, int]:
        return {"created": self.rows - self.bad, "rejected": self.bad}

    @property
    def reload_counts(self) -> dict[str, int]:
        unchanged = self.rows - self.bad - self.changed
        return {"updated": self.changed, "unchanged": unchanged, "rejected": self.bad}

    def cached(self) -> Path:
        """Its path, once it is in the page cache. Else whoever is timed first would pay for the disk."""
        with self.path.open("rb") as file:
            while file.read(1 << 20):
                pass
        return self.path

    def dataset(self, key: str = "products") -> dict[str, Any]:
        """An entry for the `datasets` of a configuration."""
        return {"key": key, "key_fields": list(self.fields)[:1], "fields": dict(self.fields)}


def feed(
    rows: int, format: str = "csv", make: Callable = workload.catalogue, change: Callable | None = None
) -> Feed:
    writer = writers.WRITERS[format]
    path = _folder() / f"{make.__name__}-{change.__name__ if change else 'plain'}-{rows}.{writer.suffix}"
    facts = path.with_name(f"{path.name}.facts")
    if not facts.exists():  # They are written last, so a file that was cut off is made again.
        known: dict[str, Any] = {"totals": Counter(), "changed": 0}
        with path.open("wb") as file:
            writer.write(_parts(rows, writer, make, change, known), file)
            file.flush()
            os.fsync(file)  # Or the disk would be busy with it during a timing.
        facts.write_text(json.dumps(known))
    return Feed(path, rows, **json.loads(facts.read_text()))


def _parts(
    rows: int, writer: writers.Writer, make: Callable, change: Callable | None, known: dict[str, Any]
) -> Iterator[pl.DataFrame]:
    for first in range(0, rows, writer.rows_at_once):
        plain = writer.narrow(make(min(writer.rows_at_once, rows - first), first))
        frame = change(plain) if change else plain
        good = frame["price"].cast(pl.Float64, strict=False).is_not_null()
        known["fields"] = {name: workload.TYPES.get(name, "text") for name in frame.columns}
        known["changed"] += (good & (frame["price"] != plain["price"])).sum()
        known["totals"].update(_totals(frame.filter(good)))
        yield frame


def _totals(frame: pl.DataFrame) -> dict[str, int]:
    key, cents = frame.columns[0], (pl.col("price").cast(pl.Float64) * 100).round().cast(pl.Int64)
    totals = {"count(*)": pl.len(), "sum(round(price * 100))": cents.sum()}
    for spot in frame[key].head(1):
        at_spot = cents.filter(pl.col(key) == spot).sum()
        totals[f"sum(CASE WHEN {key} = '{spot}' THEN round(price * 100) END)"] = at_spot
    for name in frame.columns:
        if name in ("name", "description", "ean", "currency", "shelf", "Attribute 299"):
            column = name.lower().replace(" ", "_")
            totals[f"sum(length({column}))"] = pl.col(name).str.len_chars().cast(pl.Int64).sum()
        elif name == "stock":
            totals["sum(stock)"] = pl.col(name).cast(pl.Int64).sum()
        elif name == "active":
            totals["count(CASE WHEN active THEN 1 END)"] = (pl.col(name) == "true").sum()
        elif name in ("updated_at", "released"):
            totals[f"count(CASE WHEN {name} < '2026-07-01' THEN 1 END)"] = (pl.col(name) < "2026-07").sum()
    return frame.select(**totals).row(0, named=True)


@cache
def _folder() -> Path:
    """Named after the code that makes the files, so that none outlives a change to it."""
    code = b"".join(Path(file).read_bytes() for file in (__file__, workload.__file__, writers.__file__))
    folder = WORK / f"feeds-{hashlib.sha256(code).hexdigest()[:8]}"
    for stale in set(WORK.glob("feeds-*")) - {folder}:
        shutil.rmtree(stale)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
