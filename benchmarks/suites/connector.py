"""The headline's files through Map, Filter, Validate, Lookup and LoadDataset."""

from collections.abc import Iterator

import polars as pl

from benchmarks.bench import Bench
from benchmarks.report import TIMES, Figure
from benchmarks.timing import expect

_PIPES = {
    "Map": {"rename": {"category": "section"}, "expressions": {"gross": "round(price * 1.19, 2)"}},
    "Filter": {"condition": "currency <> 'CHF' and stock >= 0"},
    "Validate": {"required": ["sku", "name"], "minimum": {"price": 0}, "pattern": {"ean": "[0-9]{13}"}},
    "Lookup": {"dataset": "brands", "fields": ["country"]},
    "LoadDataset": {"dataset": "products"},
}


def suite(bench: Bench) -> Iterator[Figure]:
    plain, feeds = bench.baseline(), bench.catalogues()
    yield plain.figure("Plain")
    products = feeds[0].dataset()
    products["fields"] |= {
        "section": products["fields"].pop("category"),
        "gross": "decimal",
        "country": "text",
    }
    pipes = [{"name": name, "properties": properties} for name, properties in _PIPES.items()]
    brands = {"key": "brands", "key_fields": ["brand"], "fields": {"brand": "text", "country": "text"}}
    with bench.site(datasets=[products, brands], connectors=[{"id": "feed", "pipes": pipes}]) as site:
        countries = pl.scan_csv(feeds[0].path).select(pl.col("brand").unique(), country=pl.lit("DE"))
        countries.sink_csv(site.database.folder / "brands.csv")
        site.run("load", "brands.csv", "--into", "brands")
        piped = site.pair(feeds, process="feed")
        mapped = "country = 'DE' AND abs(gross - price * 1.19) <= 0.005 AND section <> ''"
        found = site.database.value(f"SELECT count(*) FROM {site.table()} WHERE {mapped}")
        expect("Records that were mapped and looked up", found, piped.rows)
    yield piped.figure("Five pipes")
    yield Figure("The connector's time against plain", piped.seconds / plain.seconds, TIMES, ("at most", 1.5))
