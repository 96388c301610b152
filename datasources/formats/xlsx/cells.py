"""A spreadsheet's values as cells, spelt as the spreadsheet shows them."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import polars as pl
from python_calamine import CellError

from edl.data.cells import Kind, to_cell

_WHOLE_LIMIT = 2**53
_FLAG_KINDS = {False: Kind.BOOLEAN.value, True: Kind.TEXT.value}
_NUMBER_KINDS = {False: Kind.INTEGER.value, True: Kind.DECIMAL.value}


def read_cell(value: Any) -> tuple[str | None, Kind]:
    sort = type(value)
    if sort is str:
        return value or None, Kind.TEXT
    if sort is float:
        if value.is_integer() and abs(value) <= _WHOLE_LIMIT:
            return str(int(value)), Kind.INTEGER
        # A spreadsheet shows 15 digits. The rest is the noise of binary fractions.
        text = f"{value:.15g}"
        if "e" in text:
            text = f"{Decimal(text):f}"
        return text, Kind.DECIMAL if "." in text else Kind.INTEGER if text[-1].isdigit() else Kind.TEXT
    if sort is dt.timedelta:
        return _duration(value), Kind.TEXT
    if sort is CellError:
        return value.value, Kind.TEXT
    return to_cell(value)


def read_column(values: Sequence[Any]) -> tuple[pl.Series, pl.Series | None]:
    """A column's text and, unless all is text, its kinds."""
    sorts = set(map(type, values)) - {type(None)}
    if sorts <= {str}:
        return pl.Series(values, dtype=pl.String).replace("", None), None
    if sorts == {bool}:
        flags = pl.Series(values, dtype=pl.Boolean)
        return flags.cast(pl.String), flags.is_null().replace_strict(_FLAG_KINDS)
    if sorts == {float}:
        text = pl.Series(values, dtype=pl.Float64).cast(pl.String).str.strip_suffix(".0")
        # Short, plain numbers are already spelt as `read_cell` spells them.
        if text.str.contains(r"^(0|-?[1-9][\d.]{0,14}|-?0\.\d{1,15})$").all():
            return text, text.str.contains(".", literal=True).fill_null(False).replace_strict(_NUMBER_KINDS)
    texts, kinds = zip(*map(read_cell, values), strict=True)
    return pl.Series(texts, dtype=pl.String), pl.Series(list(bytes(kinds)), dtype=pl.UInt8)


def _duration(span: dt.timedelta) -> str:
    seconds, milliseconds = divmod(round(abs(span) / dt.timedelta(milliseconds=1)), 1000)
    text = f"{'-' if span.days < 0 else ''}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{text}.{milliseconds:03}" if milliseconds else text
