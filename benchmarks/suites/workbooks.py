"""The same products as .xlsx, .xls, .xlsb and .ods, end to end into a dataset."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from xml.sax.saxutils import escape

import polars as pl

from benchmarks.bench import Bench
from benchmarks.feeds import feed
from benchmarks.report import Figure
from benchmarks.workload import TYPES
from tests.datasources.formats.workbook_files import ods, xls, xls_cells, xlsb, xlsb_cells

Rows = list[tuple]


def _ods(rows: Rows) -> bytes:
    def cell(value: str | float) -> str:
        type = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        text = f"<text:p>{escape(str(value))}</text:p>"
        return f"<table:table-cell office:value-type={type}>{text}</table:table-cell>"

    return ods("".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows))


_WRITERS: dict[str, Callable[[Rows], bytes]] = {
    "xls": lambda rows: xls(xls_cells(rows)),
    "xlsb": lambda rows: xlsb(xlsb_cells(rows)),
    "ods": _ods,
}


def suite(bench: Bench) -> Iterator[Figure]:
    size = min(bench.size(60_000), 65_535)  # No .xls sheet has more rows.
    table = feed(size)
    numbers = {name: pl.Float64 for name in table.fields if TYPES.get(name) in ("decimal", "integer")}
    frame = pl.read_csv(table.path, infer_schema=False, schema_overrides=numbers)
    feeds = {"xlsx": feed(size, "xlsx")}
    for kind, write in _WRITERS.items():
        feeds[kind] = replace(table, path=bench.folder / f"products.{kind}")
        feeds[kind].path.write_bytes(write([tuple(frame.columns), *frame.rows()]))
    for kind, products in feeds.items():
        with bench.site(datasets=[products.dataset()]) as site:
            site.database.checkpoint()
            run = site.load(products)
        yield Figure(f"{kind}: {size:,} products", run.seconds, "s", note=f"{run.peak_mb:,.0f} MB")
