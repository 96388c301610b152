"""The one spelling of each typed value, and the way back from it."""

from decimal import Decimal
from typing import Any

import polars as pl

from edl.data.cells import from_json
from edl.values.conventions import Convention
from edl.values.dates import read_datetimes
from edl.values.types import FieldType


def to_text(values: pl.Series, type: FieldType) -> pl.Series:
    """ISO 8601 for dates and times, `true` and `false`, and numbers as in JSON."""
    if type == FieldType.DATETIME and values.dtype != pl.Null:
        fractional = values.dt.microsecond() != 0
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
            clocks = text.str.strip_suffix("+00:00").str.strip_suffix("+00")
            moments = read_datetimes(clocks, Convention()).values
            if moments.null_count() != text.null_count():
                raise ValueError(f'"{text.filter(moments.is_null()).drop_nulls()[0]}" is not a stored time.')
            return moments.alias(text.name)
    return text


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
