"""The one shape of a BMEcat item, and items in that shape gathered into a batch."""

from collections.abc import Collection
from itertools import repeat
from typing import Any

import msgspec
import polars as pl

from datasources.formats.bmecat.groups import Groups
from datasources.formats.bmecat.walk import Fields
from edl.data.batches import Batch
from edl.data.cells import Kind

_TEXTS = (
    *("id", "name", "description", "gtin", "alt_id", "manufacturer_id", "manufacturer_name"),
    *("manufacturer_type", "order_unit", "content_unit", "currency", "price_type", "price_unit"),
)
_NUMBERS = (
    *("price", "price_quantity", "content_quantity", "quantity_min", "quantity_interval", "quantity_max"),
    *("delivery_days", "price_unit_factor"),
)
_NESTED = (
    *("prices", "texts", "keywords", "remarks", "classifications", "features", "variants", "media"),
    *("references", "groups", "international_ids", "buyer_ids", "statuses", "special_treatments"),
    *("logistics", "extensions", "other"),
)
KINDS = (
    dict.fromkeys(_TEXTS, Kind.TEXT)
    | dict.fromkeys(_NUMBERS, Kind.DECIMAL)
    | dict.fromkeys(_NESTED, Kind.JSON)
)

#: The fields that each sort of item has. An update cannot know the groups that a stored product has.
WHOLE = frozenset(KINDS)
UPDATED = WHOLE - {"groups"}
REPRICED = frozenset({"id", "price", "currency", "price_type", "price_unit", "price_unit_factor", "prices"})
DESCRIBED = (UPDATED - REPRICED - {"order_unit", "content_unit", "logistics", *_NUMBERS}) | {"id"}
DELETED = frozenset({"id"})
#: In a further language, a new catalogue gives only texts. An update also gives what has no language.
TRANSLATED = frozenset({"id", "texts"})
UPDATED_IN_TRANSLATION = (
    TRANSLATED
    | REPRICED
    | {
        *("gtin", "alt_id", "manufacturer_id", "manufacturer_name", "order_unit", "content_unit"),
        *("international_ids", "buyer_ids", *_NUMBERS),
    }
)

#: Items wait as Python objects only in such small numbers, which the garbage collector passes quickly.
_WAITING = 250
_encode_lines = msgspec.json.Encoder(decimal_format="number").encode_lines


class Gathered:
    """Items on their way into a batch, kept by column: texts as they are, other values as lines of JSON."""

    def __init__(self, first_position: int) -> None:
        self.first_position = first_position
        self._waiting: list[Fields] = []
        self._columns: dict[str, list[Any]] = {}
        self._sorts: list[Collection[str]] = []
        self._problems: list[str | None] = []

    def __len__(self) -> int:
        return len(self._sorts)

    def add(self, fields: Fields, sort: Collection[str], problem: str | None) -> None:
        if problem:
            fields |= {name: None for name in _NUMBERS if type(fields.get(name)) is str}
        self._waiting.append(fields)
        self._sorts.append(sort)
        self._problems.append(problem)
        if len(self._waiting) >= _WAITING:
            self._put_away()

    def _put_away(self) -> None:
        rows, self._waiting = self._waiting, []
        for name in set(self._columns).union(*rows):
            values = list(map(dict.get, rows, repeat(name)))
            if name not in self._columns:
                values = [None] * (len(self) - len(rows)) + values
            column = self._columns.setdefault(name, [])
            column += values if KINDS[name] is Kind.TEXT else [_encode_lines(values)]

    def _text(self, name: str) -> pl.Series:
        if name not in self._columns:
            return pl.Series([None], dtype=pl.String).new_from_index(0, len(self))
        if KINDS[name] is Kind.TEXT:
            return pl.Series(self._columns[name], dtype=pl.String)
        lines = pl.Series([b"".join(self._columns[name])]).cast(pl.String).str.split("\n").explode()[:-1]
        return lines.set(lines == "null", None)

    def batch(self) -> Batch:
        self._put_away()
        sorts = set(self._sorts)
        text: dict[str, pl.Series] = {}
        kinds: dict[str, pl.Series | Kind] = {}
        for name, kind in KINDS.items():
            if not any(name in sort for sort in sorts):
                continue
            text[name], kinds[name] = self._text(name), kind
            if not all(name in sort for sort in sorts):
                kinds[name] = _kinds(kind, pl.Series([name in sort for sort in self._sorts]))
        return Batch.of_columns(
            text,
            range(self.first_position, self.first_position + len(self)),
            kinds=kinds,
            deletes=[sort is DELETED for sort in self._sorts],
            problems=pl.Series(self._problems, dtype=pl.String),
        )


def with_groups(batch: Batch, groups: Groups, *, edits: bool) -> Batch:
    """Fill in `groups` where an item has it. With `edits`, another that has mappings gets it as an edit."""
    ids, has = batch.text("id"), batch.has("groups")
    found = pl.Series(groups.of_products(ids.set(~has, None).to_list()), dtype=pl.String)
    if edits:
        others = ids.set(has | batch.deletes, None).to_list()
        found = found.fill_null(pl.Series(groups.edits_of(others), dtype=pl.String))
        has = has | found.is_not_null()
    if not has.any():
        return batch
    return Batch.of_columns(
        {field: batch.text(field) for field in batch.fields} | {"groups": found},
        batch.positions,
        kinds={field: batch.kinds(field) for field in batch.fields} | {"groups": _kinds(Kind.JSON, has)},
        deletes=batch.deletes,
        problems=batch.problems,
    )


def _kinds(kind: Kind, has: pl.Series) -> pl.Series:
    return pl.select(pl.when(has).then(kind.value).otherwise(Kind.ABSENT.value)).to_series()
