"""Comparing a feed with the records that it would update, to find the fields that it would spoil."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from datasources.datasets.records import bare_records, has_records
from datasources.safety.feeds import Feed
from datasources.safety.samples import Part, Sample
from edl import values
from edl.values import Convention, FieldType
from edl.values.currencies import is_currency, same_currency
from edl.values.number_spellings import CURRENCY, split_currency

#: A feed that touches fewer known records is an ordinary correction, and is not judged.
FEWEST_KNOWN = 20
#: A field in which only a few records have a value may well lose them all, as when a sale ends.
_FEWEST_SPOILT = 10
_FACTOR, _EVIDENCE = 5, 10

EMPTIED, ZEROED, MOVED, OTHER_CURRENCY = "emptied", "zeroed", "moved", "currency"

_NOTHING = {FieldType.TEXT: r"^\s*$", FieldType.JSON: r'^\s*(\[\s*\]|\{\s*\}|""|null)\s*$'}
#: A CSV column that nobody declared is text, and may hold prices all the same.
_AMOUNT = r"^\D{0,4}[\d.,' ]+[.,]\d\d\D{0,4}$"
_NAMES_CURRENCY = {
    FieldType.TEXT: rf"^[\d.,' -]*({CURRENCY})[\d.,' -]*$",
    FieldType.JSON: r'"(?i:currency)\w*"\s*:\s*"([A-Z]{3})"',
}


@dataclass
class Damage:
    """What a feed would do to one field of the known records."""

    #: The records that have a value to lose.
    stored: int = 0
    spoilt: Counter[str] = field(default_factory=Counter)
    evidence: list[str] = field(default_factory=list)

    @property
    def is_disaster(self) -> bool:
        return self.spoilt.total() >= _FEWEST_SPOILT and self.spoilt.total() * 2 > self.stored


class Comparison:
    def __init__(self, feed: Feed, parts: Iterable[Part], *, at_once: bool = False) -> None:
        """`at_once` says that there is one part. A field that hardly changes in it is then left out."""
        self.feed, self._at_once = feed, at_once
        #: How many of the items are for a record that the dataset has.
        self.known = 0
        self.fields: dict[str, Damage] = defaultdict(Damage)
        for part in parts:
            self._add(part)

    @property
    def is_suspect(self) -> bool:
        """Whether a sample that shows this may come from a disaster."""
        fewest = 3 if self.known >= FEWEST_KNOWN else 1
        spoilt = ((damage.spoilt.total(), damage.stored) for damage in self.fields.values())
        return any(count >= fewest and count * 3 > stored for count, stored in spoilt)

    def _add(self, part: Part) -> None:
        table = self.feed.table
        if part.keys.is_empty():
            return
        # A field that this very load retypes cannot be compared.
        fields = [
            name
            for name in part.values
            if name in table.columns
            and name not in table.key
            and table.columns[name].type == part.shape.type(name)
        ]
        found, stored = table.fetch(bare_records(table, part.keys), fields, lock=False)
        self.known += len(found)
        for name in fields if len(found) else ():
            old, new, type = stored.values[name], part.values[name].gather(found), table.columns[name].type
            changes = new.ne_missing(old) & part.items.has(name).gather(found)
            if self._at_once and type != FieldType.JSON and changes.sum() * 4 <= old.count():
                continue
            if self.feed.options["empty_keeps_value"]:
                changes = changes & new.is_not_null()
            damage, had_value = self.fields[name], ~_is_empty(old, type)
            damage.stored += int(had_value.sum())
            if (changes := table.unlocked(name, stored, changes & had_value)).any():
                pairs = pl.DataFrame({"key": part.keys.gather(found), "old": old, "new": new}).filter(changes)
                _note(damage, pairs.with_columns(kind=_kinds(pairs["old"], pairs["new"], type)), type)


class Inquiry:
    """A sample tells whether there is a doubt. Only then are all items compared."""

    def __init__(self, sample: Sample) -> None:
        self.feed, self.sample = sample.feed, sample

    @cached_property
    def touches_enough(self) -> bool:
        return self._may_touch_enough and (
            self._first.known >= FEWEST_KNOWN or self._full.known >= FEWEST_KNOWN
        )

    def disasters(self) -> dict[str, Damage]:
        if not self._may_touch_enough or not self._first.is_suspect or not self.touches_enough:
            return {}
        return {name: damage for name, damage in self._full.fields.items() if damage.is_disaster}

    @cached_property
    def _may_touch_enough(self) -> bool:
        feed = self.feed
        # Where the input holds the key of the only dataset, an item is one record at most.
        one_for_one = feed.processor.key and len(getattr(feed.processor, "feeds", ())) == 1
        if feed.options["mode"] == "create-only" or (one_for_one and self.sample.total < FEWEST_KNOWN):
            return False
        return self.sample.total > 0 and has_records(feed.table.dataset)

    @cached_property
    def _first(self) -> Comparison:
        first = Comparison(self.feed, [self.sample.part], at_once=True)
        if first.known < FEWEST_KNOWN and self.sample.leaves_lines_out:
            return Comparison(self.feed, [self.sample.from_every_line()], at_once=True)
        return first

    @cached_property
    def _full(self) -> Comparison:
        return self._first if self.sample.is_everything else Comparison(self.feed, self.sample.everything())


def _note(damage: Damage, pairs: pl.DataFrame, type: FieldType) -> None:
    pairs = pairs.drop_nulls("kind")
    damage.spoilt.update(dict(pairs["kind"].value_counts().rows()))
    shown = pairs.head(_EVIDENCE - len(damage.evidence))
    texts = (values.to_text(shown[side], type).str.head(80) for side in ("old", "new"))
    for key, was, now in zip(shown["key"], *texts, strict=True):
        damage.evidence.append(f'"{key}": from {was} to {(now or "").strip() or "nothing"}.')


def _is_empty(column: pl.Series, type: FieldType) -> pl.Series:
    return column.str.contains(_NOTHING[type]).fill_null(True) if type in _NOTHING else column.is_null()


def _kinds(old: pl.Series, new: pl.Series, type: FieldType) -> pl.Series:
    """For each changed value, how it would be spoilt, or null for an ordinary change."""
    kind: Any = pl.when(_is_empty(new, type)).then(pl.lit(EMPTIED))
    if type in _NAMES_CURRENCY:
        kind = kind.when(_other_currency(old, new, _NAMES_CURRENCY[type])).then(pl.lit(OTHER_CURRENCY))
    if type == FieldType.TEXT and (amounts := old.str.contains(_AMOUNT)).any():
        old, new, type = _amounts(old.set(~amounts, None)), _amounts(new), FieldType.FLOAT
    if type in (FieldType.DECIMAL, FieldType.FLOAT):
        was, now = (side.cast(pl.Float64, strict=False).abs() for side in (old, new))
        # Floats are not exact, and a move of just the factor counts.
        least = _FACTOR - 1e-9
        kind = kind.when((was > 0) & (now == 0)).then(pl.lit(ZEROED))
        kind = kind.when((was > 0) & ((now >= was * least) | (was >= now * least))).then(pl.lit(MOVED))
    return pl.select(kind).to_series()


def _amounts(text: pl.Series) -> pl.Series:
    return values.parse(split_currency(text)[0], None, FieldType.FLOAT, Convention(mixed=True)).values


def _other_currency(old: pl.Series, new: pl.Series, pattern: str) -> pl.Series:
    pairs = old.str.extract(pattern) + " " + new.str.extract(pattern)
    signs = {pair: pair.split(" ") for pair in pairs.drop_nulls().unique()}
    others = [
        pair for pair, both in signs.items() if not same_currency(*both) and all(map(is_currency, both))
    ]
    return pairs.is_in(others).fill_null(False)
