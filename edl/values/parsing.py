"""Turning a column of cells into values of a field's type."""

from dataclasses import replace

import polars as pl

from edl.data.cells import Kind
from edl.values.booleans import read_booleans
from edl.values.conventions import Convention
from edl.values.dates import read_dates, read_datetimes
from edl.values.documents import read_json, read_text
from edl.values.numbers import read_decimals, read_floats, read_integers
from edl.values.parsed import Parsed, keeping
from edl.values.types import FieldType

_READERS = {
    FieldType.DECIMAL: read_decimals,
    FieldType.FLOAT: read_floats,
    FieldType.DATE: read_dates,
    FieldType.DATETIME: read_datetimes,
}


def parse(text: pl.Series, kinds: pl.Series | None, type: FieldType, convention: Convention) -> Parsed:
    """Read every cell exactly, or give the cause why it cannot be. No kinds means that all are text."""
    if text.dtype != pl.String:
        text = text.cast(pl.String)
    parsed = _parse(text, kinds, FieldType(type), convention)
    return Parsed(parsed.values.alias(text.name), parsed.causes)


def _parse(text: pl.Series, kinds: pl.Series | None, type: FieldType, convention: Convention) -> Parsed:
    if type is FieldType.TEXT:
        return read_text(text)
    if type is FieldType.JSON:
        return read_json(text, kinds)
    if type is FieldType.BOOLEAN:
        return read_booleans(text)

    def read(cells: pl.Series, typed: bool) -> Parsed:
        # Only text follows the column's convention; the other kinds have one spelling.
        spelling = replace(convention, decimal_mark=".") if typed else convention
        if type is FieldType.INTEGER:
            return read_integers(cells, spelling, typed=typed)
        return _READERS[type](cells, spelling)

    if kinds is None:
        return read(text, typed=False)
    written = (kinds == Kind.TEXT.value) & text.is_not_null()
    others = read(keeping(text, ~written), typed=True)
    return others.rereading(written, text, lambda cells: read(cells, typed=False))
