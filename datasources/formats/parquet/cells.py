"""Turns a column of Arrow values into cells, with every digit. Lists, structs and maps become JSON."""

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from edl.data import limits
from edl.data.cells import Kind
from edl.data.columns import Cells, json_objects
from edl.data.json_text import json_strings

_DAY = r"^(000[1-9]|00[1-9]\d|0[1-9]\d\d|[1-9]\d{3})-\d\d-\d\d"
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_POLARS_DIGITS = 38


class UnreadableColumn(Exception):
    """Says what the column holds."""


def arrow_cells(array: pa.Array, depth: int = 0) -> Cells:
    limits.DEPTH.check(depth)
    type = array.type
    if isinstance(type, pa.UuidType):
        return Cells(_hex(array.storage).str.replace(r"(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-"))
    if isinstance(type, pa.BaseExtensionType):
        return arrow_cells(array.storage, depth)
    if types.is_dictionary(type):
        return arrow_cells(array.dictionary_decode(), depth)
    if types.is_nested(type):
        return Cells.of_kind(_json(array, depth + 1).set(pl.Series(array.is_null()), None), Kind.JSON)
    if types.is_boolean(type):
        return Cells.of_kind(_text(array), Kind.BOOLEAN)
    if types.is_integer(type):
        return Cells.of_kind(_text(array), Kind.INTEGER)
    if types.is_decimal(type) or types.is_floating(type):
        return _numbers(array)
    if types.is_temporal(type):
        return _times(array)
    if types.is_fixed_size_binary(type):
        return Cells(_hex(array))
    try:
        return Cells(_text(array))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        held = "bytes that are not UTF-8 text" if type in _BYTES else f"values of the type {type}"
        raise UnreadableColumn(held) from None


def _text(array: pa.Array) -> pl.Series:
    return pl.Series(array.cast(pa.large_string()))


def _hex(array: pa.Array) -> pl.Series:
    return pl.Series(array.cast(pa.large_binary())).bin.encode("hex")


def _of_kind_where(text: pl.Series, kind: Kind, pattern: str) -> Cells:
    """A value that the kind cannot hold stays text, so that a typed field rejects its item alone."""
    return Cells.of_kind(text, kind).where(text.str.contains(pattern).fill_null(True), Cells(text))


def _numbers(array: pa.Array) -> Cells:
    type = array.type
    if types.is_decimal(type):
        if not 0 <= type.scale <= type.precision <= _POLARS_DIGITS:
            return Cells.of_kind(_text(array), Kind.DECIMAL)
        # Arrow would write a small decimal with an exponent.
        exact = pl.Series(array.cast(pa.decimal128(type.precision, type.scale)))
        return Cells.of_kind(exact.cast(pl.String), Kind.DECIMAL)
    # pandas writes a missing number as NaN, and then the whole numbers beside it as floats, EANs too.
    floats = pl.Series(array.cast(pa.float32()) if types.is_float16(type) else array).fill_nan(None)
    return _of_kind_where(floats.cast(pl.String).str.strip_suffix(".0"), Kind.DECIMAL, r"\d")


def _times(array: pa.Array) -> Cells:
    type = array.type
    if types.is_date(type):
        return _of_kind_where(_text(array), Kind.DATE, _DAY)
    if types.is_duration(type):
        return Cells(_text(array) + f" {type.unit}")
    is_instant = types.is_timestamp(type) and type.tz
    text = _text(array.cast(pa.timestamp(type.unit)) if is_instant else array)
    text = text.str.replace(r"\.0+$|(\.\d{6})000$", "$1")
    if not types.is_timestamp(type):
        return Cells(text)
    text = text.str.replace(r"(\d) (\d)", "${1}T$2") + ("+00:00" if is_instant else "")
    return _of_kind_where(text, Kind.DATETIME, _DAY + r"T[\d:]{8}(\.\d{1,6})?(\+|$)")


def _json(array: pa.Array, depth: int) -> pl.Series:
    if types.is_struct(array.type):
        members = zip(array.type, array.flatten(), strict=True)
        return json_objects({field.name: arrow_cells(part, depth) for field, part in members}, len(array))
    if types.is_map(array.type):
        pairs = array.cast(pa.list_(pa.struct([array.type.key_field, array.type.item_field])))
        keys, values = (arrow_cells(part, depth) for part in pairs.flatten().flatten())
        return "{" + _joined(json_strings(keys.text) + ":" + values.json(), pairs) + "}"
    return "[" + _joined(arrow_cells(array.flatten(), depth).json(), array) + "]"


def _joined(elements: pl.Series, lists: pa.Array) -> pl.Series:
    """For each list, the texts of its elements with commas between them."""
    ends = pc.cumulative_sum(pc.list_value_length(lists).fill_null(0).cast(pa.int64()))
    offsets = pa.concat_arrays([pa.array([0], pa.int64()), ends])
    texts = pa.LargeListArray.from_arrays(offsets, elements.to_arrow().cast(pa.large_string()))
    return pl.Series(texts).list.join(",")
