"""Which values differ from the stored ones."""

from typing import Any

import polars as pl

from edl import values
from edl.data.cells import from_json
from edl.values import FieldType


def differs(new: pl.Series, old: pl.Series, type: FieldType) -> pl.Series:
    """1.50 and 1.5 do not differ, nor do two spellings of one JSON value."""
    different = new.ne_missing(old)
    if type not in (FieldType.DECIMAL, FieldType.JSON) or not different.any():
        return different
    if type == FieldType.DECIMAL:
        return values.normalised(new, type).ne_missing(values.normalised(old, type))
    doubtful = (different & new.is_not_null() & old.is_not_null()).arg_true()
    pairs = zip(new.gather(doubtful), old.gather(doubtful), strict=True)
    equal = pl.Series([_equal(from_json(one), from_json(other)) for one, other in pairs], dtype=pl.Boolean)
    return different.scatter(doubtful.filter(equal), False)


def _equal(one: Any, other: Any) -> bool:
    """Python's own comparison takes true for 1."""
    if one != other:
        return False
    if isinstance(one, dict):
        return all(_equal(value, other[name]) for name, value in one.items())
    if isinstance(one, list):
        return all(map(_equal, one, other))
    return isinstance(one, bool) == isinstance(other, bool)
