"""Turns runs of JSON items into batches. A value stays the text it was written as, so no digit is lost."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import msgspec
import polars as pl

from edl.data import limits
from edl.data.batches import Batch
from edl.data.cells import Kind
from edl.data.json_items import check_depth, python_value, split_run
from edl.data.text import count_byte

_ABSENT = msgspec.Raw(b"?")
_ENCODER = msgspec.json.Encoder()
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_TEXTS = msgspec.json.Decoder(list[str])
_MOST_STRUCT_FIELDS = 256
# Below this many, starting polars' own reader takes longer than handing the values over one by one.
_FEW_VALUES = 1_000
# Python refuses to make an int of more than 4,300 digits.
_MOST_INTEGER_DIGITS = 4_000
# A value's first byte tells its kind. Any other starts a number.
_OPENINGS = {'"': Kind.TEXT, "n": Kind.TEXT, "t": Kind.BOOLEAN, "f": Kind.BOOLEAN, "?": Kind.ABSENT}
_OPENINGS |= dict.fromkeys("[{", Kind.JSON)
_KINDS = [_OPENINGS.get(chr(byte), Kind.INTEGER).value for byte in range(128)]


class RunReader:
    """Reads runs in order. Once it has seen the items' keys, it decodes them to structs, which is faster."""

    def __init__(self) -> None:
        self.count = 0
        self.keys: tuple[str, ...] = ()
        self.decoders: dict[bool, Any] = {}

    def read(self, run: bytes, in_list: bool) -> Iterable[Batch]:
        if batch := self._known(run, in_list):
            return [batch]
        return self._general(split_run(run, in_list))

    def _known(self, run: bytes, in_list: bool) -> Batch | None:
        most = limits.batch_size(len(run), len(self.keys))
        # Wide structs for many small items would fill the memory before we could count them.
        if not self.keys or (
            len(self.keys) > 16 and count_byte(run, b"{") > most and len(split_run(run, in_list)) > most
        ):
            return None
        try:
            items = self.decoders[in_list](run)
        except msgspec.ValidationError:
            return None
        if len(items) > most:
            return None
        values = list(chain.from_iterable(map(msgspec.structs.astuple, items)))
        lines = _ENCODER.encode_lines(values)
        batch = _batch(self.keys, _series(values, lines), self.count, len(items), b"\\" in run)
        # Each colon follows a key, or stands in one or in a value. One more means that a key was repeated.
        colons = count_byte(lines, b":")
        for key in batch.fields:
            having = len(items) if batch.kinds(key) is None else int(batch.has(key).sum())
            colons += having * (1 + key.count(":"))
        if count_byte(run, b":") != colons:
            return None
        self.count += len(items)
        return batch

    def _general(self, values: list[msgspec.Raw]) -> Iterator[Batch]:
        keys: dict[str, Any] = {}
        items: list[dict[str, msgspec.Raw]] = []
        problems: list[str | None] = []
        for value in values:
            item, problem = _item(bytes(value))
            if not item.keys() <= keys.keys():
                limits.FIELDS.check(len(item), f"Item {self.count + len(items) + 1}")
                keys |= item
            items.append(item)
            problems.append(problem)
            if len(items) * len(keys) >= limits.BATCH_CELLS // 4:
                yield self._of_dicts(tuple(keys), items, problems)
                keys, items, problems = {}, [], []
        if items:
            yield self._of_dicts(tuple(keys), items, problems)

    def _of_dicts(
        self, keys: tuple[str, ...], items: list[dict[str, msgspec.Raw]], problems: list[str | None]
    ) -> Batch:
        blank = dict.fromkeys(keys, _ABSENT)
        values = list(chain.from_iterable((blank | item).values() for item in items))
        lines = _ENCODER.encode_lines(values)
        batch = _batch(keys, _series(values, lines), self.count, len(items), b"\\" in lines, problems)
        self.count += len(items)
        self._learn(keys)
        return batch

    def _learn(self, keys: tuple[str, ...]) -> None:
        keys = tuple(dict.fromkeys(self.keys + keys))
        # msgspec takes no field name that needs an escape.
        plain = all(key.isprintable() and not set(key) & set('"\\') for key in keys)
        if keys != self.keys and plain and len(keys) <= _MOST_STRUCT_FIELDS:
            names = {f"f{number}": key for number, key in enumerate(keys)}
            fields = [(name, msgspec.Raw, _ABSENT) for name in names]
            item: Any = msgspec.defstruct("Item", fields, rename=names, forbid_unknown_fields=True, gc=False)
            self.keys = keys
            self.decoders = {
                True: msgspec.json.Decoder(list[item]).decode,
                False: msgspec.json.Decoder(item).decode_lines,
            }


def _item(text: bytes) -> tuple[dict[str, msgspec.Raw], str | None]:
    """An item's fields, and why it is rejected, if it is."""
    if not text.startswith(b"{"):
        shown = " ".join(text[:80].decode(errors="ignore").split()) + "…" * (len(text) > 80)
        return {}, f'{shown} is not an object. An item is written as {{"field": value}}.'
    item = _OBJECT.decode(text)
    colons = text.count(b":") - len(item)
    if colons and colons != b"".join(item.values()).count(b":"):
        pairs = json.loads(text, object_pairs_hook=list, parse_int=str, parse_float=str)
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1 and len({repr(value) for other, value in pairs if other == key}) > 1:
                return item, f'The field "{key}" is given {count} times, with different values. Keep one.'
    return item, None


def _series(values: list[msgspec.Raw], lines: bytes) -> pl.Series:
    if len(values) < _FEW_VALUES:
        return pl.Series(list(map(bytes, values)), dtype=pl.Binary).cast(pl.String)
    if len(series := pl.read_lines(lines).to_series()) == len(values):
        return series
    # Indented lists and objects have line breaks of their own. No JSON holds a NUL.
    return pl.Series([b"\0".join(values)]).cast(pl.String).str.split("\0").explode()


def _batch(
    keys: Sequence[str],
    written: pl.Series,
    before: int,
    size: int,
    has_escapes: bool,
    problems: list[str | None] | None = None,
) -> Batch:
    """Make a batch from the JSON of every cell, item by item. All columns are worked on as one."""
    text, kinds = {}, {}
    if keys:
        place = pl.int_range(len(written), dtype=pl.UInt32, eager=True)
        written = written.rechunk().gather(place % size * len(keys) + place // size)
        all_text, all_kinds = _cells(written, has_escapes)
        if len(nested := (all_kinds == Kind.JSON.value).arg_true()):
            all_text = all_text.scatter(nested, _compacted(written.gather(nested), nested % size, before))
        _check_numbers(written, all_kinds, size, before)
        for number, key in enumerate(keys):
            found = all_kinds.slice(number * size, size)
            if found.min() != Kind.ABSENT:
                text[key], kinds[key] = all_text.slice(number * size, size), found if found.max() else None
    positions = pl.int_range(before + 1, before + size + 1, eager=True)
    return Batch.of_columns(text, positions, kinds=kinds, problems=problems)


def _cells(written: pl.Series, has_escapes: bool) -> tuple[pl.Series, pl.Series]:
    kinds = pl.Series(_KINDS, dtype=pl.UInt8).gather(written.cast(pl.Binary).bin.get(0)).rechunk()
    if (is_number := kinds == Kind.INTEGER.value).any():
        numbers = written.filter(is_number)
        inexact = numbers.str.contains("[.eE]") | (numbers.str.len_bytes() > _MOST_INTEGER_DIGITS)
        kinds = kinds.scatter(is_number.arg_true().filter(inexact), Kind.DECIMAL.value)
    # This takes too much from a text that ends in an escaped quote, which is decoded below.
    text = written.str.strip_chars('"').set((written == "null") | (written == '""') | (written == "?"), None)
    if has_escapes:
        escaped = (written.str.contains("\\", literal=True) & (kinds == Kind.TEXT.value)).arg_true()
        if len(escaped):
            text = text.scatter(escaped, _TEXTS.decode(f"[{written.gather(escaped).str.join(',').item()}]"))
    return text, kinds


def _check_numbers(written: pl.Series, kinds: pl.Series, size: int, before: int) -> None:
    """Make sure that whatever is stored can be given to custom code as Python values."""
    has_numbers = (kinds == Kind.DECIMAL.value) | (kinds == Kind.JSON.value)
    places = has_numbers.arg_true()
    for place in places.filter(written.gather(places).str.contains(r"[eE][+-]?[0-9]{16}|[0-9]{200}")):
        if kinds[place] == Kind.JSON or not written[place].lstrip("-").isdigit():
            python_value(written[place], f"Item {before + place % size + 1}")


def _compacted(nested: pl.Series, indexes: pl.Series, before: int) -> list[str]:
    """Take the spaces out of lists and objects, so that indenting a file changes none of its values."""
    for long in (nested.str.count_matches(r"[\[{]") > limits.DEPTH.value).arg_true():
        check_depth(nested[long].encode(), f"Item {before + indexes[long] + 1}")
    return [msgspec.json.format(value, indent=-1) for value in nested.to_list()]
