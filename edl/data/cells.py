"""A cell is a value's text and its kind. Text keeps every digit, and the kind keeps the type."""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from enum import IntEnum
from typing import Any

import msgspec

_encoder = msgspec.json.Encoder(decimal_format="number")
_decoder = msgspec.json.Decoder(float_hook=Decimal)


class Kind(IntEnum):
    """What the source said about a value. A null is a cell with no text, of any kind but ABSENT.

    Only TEXT is spelt as a person typed it. The others have one spelling: numbers as in JSON,
    `true` and `false`, ISO 8601, and JSON for lists and objects. These numbers are stored in Lines.
    """

    TEXT = 0
    INTEGER = 1
    DECIMAL = 2
    BOOLEAN = 3
    DATE = 4
    DATETIME = 5
    JSON = 6
    ABSENT = 7


class _Absent:
    """Stands for the value of a field that an item lacks."""


ABSENT = _Absent()


def to_json(value: Any) -> str:
    """Write JSON in which a decimal is a number with all of its digits."""
    return _encoder.encode(value).decode()


def from_json(text: str | bytes | msgspec.Raw) -> Any:
    """Read JSON in which a number with a fraction is a Decimal."""
    return _decoder.decode(text)


TO_VALUE: dict[int, Callable[[str], Any]] = {
    Kind.TEXT: str,
    Kind.INTEGER: int,
    Kind.DECIMAL: Decimal,
    Kind.BOOLEAN: "true".__eq__,
    Kind.DATE: dt.date.fromisoformat,
    Kind.DATETIME: dt.datetime.fromisoformat,
    Kind.JSON: from_json,
}

# In the order in which subclasses must be tried: a bool is an int, and a datetime is a date.
_TO_CELL: dict[type, tuple[Callable[[Any], str | None], Kind]] = {
    str: (str, Kind.TEXT),
    type(None): (lambda _: None, Kind.TEXT),
    _Absent: (lambda _: None, Kind.ABSENT),
    bool: (lambda flag: "true" if flag else "false", Kind.BOOLEAN),
    int: (int.__repr__, Kind.INTEGER),
    float: (float.__repr__, Kind.DECIMAL),
    Decimal: (str, Kind.DECIMAL),
    dt.datetime: (dt.datetime.isoformat, Kind.DATETIME),
    dt.date: (dt.date.isoformat, Kind.DATE),
    dict: (to_json, Kind.JSON),
    list: (to_json, Kind.JSON),
    tuple: (to_json, Kind.JSON),
}


def to_cell(value: Any) -> tuple[str | None, Kind]:
    """Return a Python value's text and kind. A value of any other type counts as its `str`."""
    write, kind = _rule(type(value))
    return write(value), kind


def to_cells(values: list[Any]) -> tuple[list[str | None], list[int] | None]:
    """The same for a column, which is much faster. There are no kinds where all cells are text."""
    types = set(map(type, values))
    if types <= {str, type(None)}:
        return values, None
    writers = {found: _rule(found)[0] for found in types}
    kinds = {found: _rule(found)[1].value for found in types}
    text = [writers[type(value)](value) for value in values]
    return text, list(map(kinds.__getitem__, map(type, values))) if any(kinds.values()) else None


def _rule(found: type) -> tuple[Callable[[Any], str | None], Kind]:
    return _TO_CELL.get(found) or next(
        (rule for base, rule in _TO_CELL.items() if issubclass(found, base)), _TO_CELL[str]
    )
