"""The product catalogue that the benchmarks load: 12 columns, about 256 bytes a row, keys shuffled."""

import datetime as dt
import random
from pathlib import Path

import polars as pl

FIELDS = {
    "sku": "text",
    "name": "text",
    "description": "text",
    "brand": "text",
    "category": "text",
    "ean": "text",
    "price": "decimal",
    "currency": "text",
    "weight": "decimal",
    "stock": "integer",
    "active": "boolean",
    "updated_at": "datetime",
}
_SYLLABLES = [start + end for start in "bdfgklmnprstvz" for end in ("a", "el", "in", "or", "us", "ay")]


def catalogue(rows: int, seed: int = 1, first: int = 0) -> pl.DataFrame:
    """Rows as text. `first` numbers the keys, so that a large file can be made in parts."""
    chance = random.Random(seed)
    words = pl.Series(["".join(chance.choices(_SYLLABLES, k=chance.randint(2, 3))) for _ in range(5000)])

    def numbers(below: int) -> pl.Series:
        return (pl.int_range(rows, eager=True).hash(chance.getrandbits(32)) % below).cast(pl.Int64)

    def phrase(length: int, among: int = 5000) -> pl.Series:
        return pl.select(
            pl.concat_str([words[numbers(among)] for _ in range(length)], separator=" ")
        ).to_series()

    def fraction(below: int, digits: int) -> pl.Series:
        return numbers(below).cast(pl.String) + "." + numbers(10**digits).cast(pl.String).str.zfill(digits)

    order = pl.int_range(first, first + rows, eager=True).shuffle(seed)
    seconds = numbers(365 * 86_400) + int(dt.datetime(2026, 1, 1, tzinfo=dt.UTC).timestamp())
    return pl.DataFrame(
        {
            "sku": "SKU-" + (order * 7919 % 100_000_007).cast(pl.String).str.zfill(9),
            "name": phrase(4),
            "description": phrase(8) + pl.Series([" ", " ", " ", ", "])[numbers(4)] + phrase(8),
            "brand": phrase(1, 300),
            "category": phrase(2, 40),
            "ean": (numbers(10**12) + 4 * 10**12).cast(pl.String),
            "price": fraction(1000, 2),
            "currency": pl.Series(["EUR", "USD", "GBP"])[numbers(3)],
            "weight": fraction(50, 3),
            "stock": numbers(5000).cast(pl.String),
            "active": (numbers(10) > 0).cast(pl.String),
            "updated_at": pl.from_epoch(seconds).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
    )


def changed(frame: pl.DataFrame, every: int = 10) -> pl.DataFrame:
    """The same catalogue, with another price and stock in one row of `every`."""
    chosen = pl.int_range(pl.len()) % every == 0
    return frame.with_columns(
        price=pl.when(chosen).then("1" + pl.col("price")).otherwise("price"),
        stock=pl.when(chosen).then((pl.col("stock").cast(pl.Int64) + 1).cast(pl.String)).otherwise("stock"),
    )


def spoiled(frame: pl.DataFrame, every: int = 100) -> pl.DataFrame:
    """The same catalogue, with a price that is no number in one row of `every`."""
    chosen = pl.int_range(pl.len()) % every == every - 1
    return frame.with_columns(price=pl.when(chosen).then(pl.lit("on request")).otherwise("price"))


def write(frame: pl.DataFrame, path: Path) -> Path:
    frame.write_csv(path)
    return path
