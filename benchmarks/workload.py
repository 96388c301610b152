"""The rows that the benchmarks load, as text. The first column is the key; all have a name and a price."""

import datetime as dt
import random
from functools import lru_cache

import polars as pl

#: Any other column is text.
TYPES = {
    "price": "decimal",
    "weight": "decimal",
    "stock": "integer",
    "active": "boolean",
    "updated_at": "datetime",
    "released": "date",
}
_SYLLABLES = [start + end for start in "bdfgklmnprstvz" for end in ("a", "el", "in", "or", "us", "ay")]


@lru_cache(1)
def catalogue(rows: int, first: int = 0) -> pl.DataFrame:
    """12 columns, about 256 bytes a row, keys shuffled. A large file is made in parts, each from `first`."""
    seed = first + 1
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


def brief(rows: int, first: int = 0) -> pl.DataFrame:
    """Four of the catalogue's columns, as a queue's message might have them."""
    return catalogue(rows, first).select("sku", "name", "price", "stock")


def spares(rows: int, first: int = 0) -> pl.DataFrame:
    """Unlike the catalogue: keys in order, several scripts, quotes, line breaks, dates and empty cells."""
    number = pl.int_range(first, first + rows, eager=True)

    def pick(seed: int, *texts: str) -> pl.Series:
        return pl.Series(texts)[number.hash(seed) % len(texts)]

    def digits(seed: int, below: int) -> pl.Series:
        return (number.hash(seed) % below).cast(pl.String)

    part = pick(
        1, "Dichtungsring für Ölpumpe", 'Hose, 3/4"', "Écrou à œil", "六角ボルト", "Шайба", "Nut & bolt"
    )
    advice = pick(2, "Keep dry.\nDo not stack.", "Torque < 40 Nm; see sheet", "Zinc-plated", "Größe prüfen")
    return pl.select(
        id=number.cast(pl.String).str.zfill(10),
        name=part + " " + digits(3, 100_000),
        description=advice + " №" + digits(4, 10**9),
        price=digits(5, 100_000) + "." + digits(6, 100).str.zfill(2),
        stock=pl.when(number % 7 > 0).then(digits(7, 900)),
        released=(number.hash(8) % 9000 + 11_000).cast(pl.Int32).cast(pl.Date).cast(pl.String),
        shelf=pl.when(number % 3 == 0).then("R" + digits(9, 400)),
    )


def many_columns(rows: int, first: int = 0) -> pl.DataFrame:
    frame = spares(rows, first)
    more = {f"Attribute {n}": pl.col("id").hash(n) % 10 ** (n % 6 + 1) for n in range(frame.width, 300)}
    return frame.with_columns(**more).cast(pl.String)


def long_texts(rows: int, first: int = 0) -> pl.DataFrame:
    """Descriptions of about 20 KB, which do not repeat themselves."""
    sentences = catalogue(rows * 170, first)["description"].reshape((rows, 170))
    return spares(rows, first).with_columns(description=sentences.arr.join(". "))


def changed(frame: pl.DataFrame, every: int = 10) -> pl.DataFrame:
    """The same rows, with another price and stock in one row of `every`."""
    chosen = pl.int_range(pl.len()) % every == 0
    return frame.with_columns(
        price=pl.when(chosen).then("1" + pl.col("price")).otherwise("price"),
        stock=pl.when(chosen).then((pl.col("stock").cast(pl.Int64) + 1).cast(pl.String)).otherwise("stock"),
    )


def spoiled(frame: pl.DataFrame, every: int = 100) -> pl.DataFrame:
    """The same rows, with a price that is no number in one row of `every`."""
    chosen = pl.int_range(pl.len()) % every == every - 1
    return frame.with_columns(price=pl.when(chosen).then(pl.lit("on request")).otherwise("price"))


def all_changed(frame: pl.DataFrame) -> pl.DataFrame:
    return changed(frame, 1)


def all_spoiled(frame: pl.DataFrame) -> pl.DataFrame:
    return spoiled(frame, 1)


def changed_and_spoiled(frame: pl.DataFrame) -> pl.DataFrame:
    return spoiled(changed(frame))
