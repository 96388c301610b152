"""The one spelling of each typed value, and the way back from it."""

from decimal import Decimal
from typing import Any

import polars as pl

from edl.data.cells import from_json
from edl.values.types import FieldType

# By length: what to_text, PostgreSQL and SQLite write. A fixed layout is read several times faster.
_WHOLE_SECONDS: dict[Any, str] = {
    25: "%Y-%m-%dT%H:%M:%S+00:00",
    22: "%Y-%m-%d %H:%M:%S+00",
    19: "%Y-%m-%d %H:%M:%S",
}


def to_text(values: pl.Series, type: FieldType) -> pl.Series:
    """ISO 8601 for dates and times, `true` and `false`, and numbers as in JSON."""
    if type == FieldType.DATETIME and values.dtype != pl.Null:
        fractional = values.cast(pl.Int64) % 10**6 != 0
        whole = values.dt.replace_time_zone(None).dt.to_string("%Y-%m-%dT%H:%M:%S+00:00")
        if not fractional.any():
            return whole
        return values.dt.to_string("%Y-%m-%dT%H:%M:%S%.6f+00:00").zip_with(fractional, whole)
    return values.cast(pl.String)


def from_text(text: pl.Series, type: FieldType) -> pl.Series:
    """Read trusted text: that of `to_text`, of PostgreSQL in a UTC session, or of SQLite."""
    text = text.cast(pl.String)
    match type:
        case FieldType.INTEGER:
            return text.cast(pl.Int64)
        case FieldType.FLOAT:
            return text.cast(pl.Float64)
        case FieldType.BOOLEAN:
            return (text == "true") | (text == "t") | (text == "1")
        case FieldType.DATE:
            return text.str.to_date("%Y-%m-%d")
        case FieldType.DATETIME:
            return _moments(text)
    return text


def _moments(text: pl.Series) -> pl.Series:
    lengths = text.str.len_bytes()
    if lengths.min() == lengths.max() and (layout := _WHOLE_SECONDS.get(lengths.max())):
        moments = text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
        if moments.null_count() == text.null_count():
            return moments.cast(pl.Datetime("us", "UTC"))
    clocks = text.str.strip_suffix("+00:00").str.strip_suffix("+00").str.replace("T", " ", literal=True)
    return clocks.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us").cast(pl.Datetime("us", "UTC"))


def normalised(values: pl.Series, type: FieldType) -> pl.Series:
    """Text that is equal exactly when the values are. JSON is compared as it is written."""
    text = to_text(values, type)
    if type == FieldType.DECIMAL:
        short = text.str.strip_chars_end("0").str.strip_suffix(".")
        return short.zip_with(text.str.contains(".", literal=True), text)
    if type == FieldType.FLOAT:
        return text.set(text == "-0.0", "0.0")
    return text


def to_python(values: pl.Series, type: FieldType) -> list[Any]:
    if type in (FieldType.DECIMAL, FieldType.JSON):
        read = Decimal if type == FieldType.DECIMAL else from_json
        return [None if text is None else read(text) for text in values.to_list()]
    return values.to_list()
