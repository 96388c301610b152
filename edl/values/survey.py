"""Deciding each column's convention from a whole file, one batch at a time."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import polars as pl

from edl.data.cells import Kind
from edl.data.names import folded
from edl.values.conventions import Convention
from edl.values.date_spellings import date_evidence
from edl.values.number_spellings import GRAMMAR, NUMBER_LIKE, WITH_BOTH_MARKS, number_evidence
from edl.values.parsed import trimmed
from edl.values.types import FieldType

_NUMBERS = (FieldType.INTEGER, FieldType.DECIMAL, FieldType.FLOAT)
_DATES = (FieldType.DATE, FieldType.DATETIME)
_MARKS = {".", ","}
_ORDERS = {"dmy", "mdy"}

# Once an order has been seen, the dates that could still tell something new.
_COULD_BE_DAY_FIRST = r"(?:^|\s)(?:1[3-9]|[23][0-9])[-/. ]|\."
_COULD_BE_MONTH_FIRST = r"(?:^|\s)[0-9]{1,2}[-/. ]\s*(?:1[3-9]|[23][0-9])[-/. ]"


@dataclass
class _Column:
    type: FieldType
    seen: set[str] = field(default_factory=set)
    currencies: set[str] = field(default_factory=set)


class Survey:
    """Collects what a file's values say about their spelling. It keeps a few flags for each field."""

    def __init__(self, settings: Convention, remembered: Mapping[str, dict] = MappingProxyType({})) -> None:
        self._settings = settings
        self._remembered = {folded(name): entry for name, entry in remembered.items()}
        self._columns: dict[str, _Column] = {}
        #: The decimal marks of the numbers, in any column, that also have a thousands separator.
        self._beside_thousands: set[str] = set()

    def add(self, field: str, type: FieldType, text: pl.Series, kinds: pl.Series | None) -> None:
        if type not in _NUMBERS and type not in _DATES:
            return
        column = self._columns.setdefault(field, _Column(type))
        if kinds is not None:
            text = text.filter(kinds == Kind.TEXT.value)
        if text.null_count() == len(text):
            return
        if type in _NUMBERS:
            self.add_other(_add_numbers(column, text))
        elif not self._settings.date_order:
            _add_dates(column, text)

    @property
    def has_ambiguous_numbers(self) -> bool:
        """Whether a column has only numbers such as `1,500` so far, which other columns may explain."""
        return any(column.seen and not column.seen & _MARKS for column in self._numbers)

    @property
    def _numbers(self) -> list[_Column]:
        return [column for column in self._columns.values() if column.type in _NUMBERS]

    def add_other(self, text: pl.Series) -> None:
        """Learn from numbers such as `1,249.90` in any column, be it one of text."""
        if len(text) and len(text := text.filter(text.str.contains(WITH_BOTH_MARKS))):
            self._beside_thousands.update(text.str.extract(r"([.,])[0-9]+[^0-9]*$").unique())

    def decide(self, decimal_hint: str = "", dialect: str = "") -> dict[str, dict]:
        """Each number and date field's convention, as stored, from the batches added so far.

        What is remembered of a file in another dialect decides nothing, since another program saved that.
        """
        alike = {
            name: entry
            for name, entry in self._remembered.items()
            if entry.get("dialect", dialect) == dialect
        }
        marks = {mark for column in self._columns.values() for mark in column.seen & _MARKS}
        marks |= self._beside_thousands
        marks = marks or {entry.get("decimal_mark", "") for entry in alike.values()} & _MARKS
        return {
            name: Convention(
                **self._number(name, column, alike.get(folded(name), {}), decimal_hint, marks)
                if column.type in _NUMBERS
                else self._date(column, alike.get(folded(name), {}))
            ).as_dict()
            for name, column in self._columns.items()
        }

    def _number(
        self, name: str, column: _Column, known: dict, hint: str, in_file: set[str]
    ) -> dict[str, Any]:
        only_currency = min(column.currencies) if len(column.currencies) == 1 else ""
        decided = {"currency": self._settings.currency or only_currency}
        if self._settings.decimal_mark:
            marks = {self._settings.decimal_mark}
        else:
            marks = column.seen & _MARKS or {known.get("decimal_mark", "")} & _MARKS
        in_other_dialect = {self._remembered.get(folded(name), {}).get("decimal_mark", "")} & _MARKS
        # A hint that no value needs is left out, so that it is not remembered as if values had shown it.
        if not marks and hint and column.seen:
            marks = in_file or {hint} | in_other_dialect
        elif not marks and column.seen and self._beside_thousands:
            marks = in_file
        if marks:
            return decided | _one_of(marks, "decimal_mark")
        fractional = column.type == FieldType.INTEGER and "?fraction" in column.seen
        against_point = "," in (in_file or in_other_dialect) or "?," in column.seen or fractional
        return decided | {"mixed": "?." in column.seen and against_point}

    def _date(self, column: _Column, known: dict) -> dict[str, Any]:
        decided = {"time_zone": self._settings.time_zone}
        if self._settings.date_order:
            return decided | {"date_order": self._settings.date_order}
        orders = column.seen & _ORDERS
        # 04/13/2026 is no proof that whoever wrote 03.04.2026 put the month first.
        if orders and "dotted" in column.seen and "dotted mdy" not in column.seen:
            orders.add("dmy")
        if orders:
            return decided | _one_of(orders, "date_order")
        return decided | {"date_order": known.get("date_order", "")}


def _one_of(choices: set[Any], option: str) -> dict[str, Any]:
    return {option: min(choices)} if len(choices) == 1 else {"mixed": True}


def _add_numbers(column: _Column, text: pl.Series) -> pl.Series:
    """Return the cells that are more than plain numbers."""
    # What a cast can read has no comma, grouping or currency, so it has nothing new to tell.
    plain = text.cast(pl.Float64 if "." in column.seen else pl.Int64, strict=False)
    if plain.null_count() == text.null_count():
        return text.clear()
    text = formatted = text.filter(plain.is_null())
    if len(marks := column.seen & _MARKS) == 1:
        sign = f" ?{re.escape(min(column.currencies))} ?" if column.currencies else ""
        known = GRAMMAR[min(marks)].removeprefix("^").removesuffix("$")
        text = text.filter(~text.str.contains(f"^(?:(?:{sign})?{known}|{known}{sign})$"))
    if len(text) and len(text := text.filter(text.str.contains(NUMBER_LIKE))):
        seen, currencies = number_evidence(trimmed(text))
        column.seen |= seen
        column.currencies |= currencies
    return formatted


def _add_dates(column: _Column, text: pl.Series) -> None:
    orders = column.seen & _ORDERS
    if orders == _ORDERS:
        return
    if orders:
        text = text.filter(
            text.str.contains(_COULD_BE_MONTH_FIRST if "dmy" in orders else _COULD_BE_DAY_FIRST)
        )
    if len(text := text.filter(text.str.contains(r"^[^0-9]*[0-9]{1,2}[-/. ]\s*[0-9]"))):
        column.seen |= date_evidence(trimmed(text))
