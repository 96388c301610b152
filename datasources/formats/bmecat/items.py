"""The one shape of a BMEcat item, and items in that shape gathered into a batch."""

from collections.abc import Collection

import msgspec
import polars as pl

from datasources.formats.bmecat.groups import Groups
from datasources.formats.bmecat.walk import Fields
from edl.data.batches import Batch
from edl.data.cells import Kind

_TEXTS = (
    *("id", "name", "description", "gtin", "alt_id", "manufacturer_id", "manufacturer_name"),
    *("manufacturer_type", "order_unit", "content_unit", "currency", "price_type"),
)
_NUMBERS = (
    *("price", "price_quantity", "content_quantity", "quantity_min", "quantity_interval", "quantity_max"),
    "delivery_days",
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
REPRICED = frozenset({"id", "price", "currency", "price_type", "prices"})
DESCRIBED = (UPDATED - REPRICED - {"order_unit", "content_unit", "logistics", *_NUMBERS}) | {"id"}
DELETED = frozenset({"id"})

_encode = msgspec.json.Encoder(decimal_format="number").encode


class Gathered:
    """Items on their way into a batch. Each is kept as text, which the garbage collector need not visit."""

    def __init__(self, first_position: int) -> None:
        self.first_position = first_position
        self._rows: list[Fields] = []
        self._sorts: list[Collection[str]] = []
        self._problems: list[str | None] = []

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, fields: Fields, sort: Collection[str], problem: str | None) -> None:
        for name, value in fields.items():
            if type(value) is not str:
                fields[name] = None if value is None else _encode(value).decode()
            elif problem and name in _NUMBERS:
                fields[name] = None
        self._rows.append(fields)
        self._sorts.append(sort)
        self._problems.append(problem)

    def batch(self) -> Batch:
        sorts = set(self._sorts)
        filled = set().union(*self._rows)
        nulls = pl.Series([None] * len(self), dtype=pl.String)
        text: dict[str, pl.Series] = {}
        kinds: dict[str, pl.Series | Kind] = {}
        for name, kind in KINDS.items():
            if not any(name in sort for sort in sorts):
                continue
            text[name], kinds[name] = nulls, kind
            if name in filled:
                text[name] = pl.Series([row.get(name) for row in self._rows], dtype=pl.String)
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
