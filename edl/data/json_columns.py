"""Turns runs of JSON items into batches. A value stays the text it was written as, so no digit is lost."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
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

Maker = Callable[[], Batch]


class RunReader:
    """Reads runs in order. Once it has seen the items' keys, it decodes them to structs, which is faster.

    It returns what makes each batch, since that is polars' work and can go on while the next run is decoded.
    """

    def __init__(self) -> None:
        self.count = 0
        self.keys: tuple[str, ...] = ()
        self.decoders: dict[bool, Any] = {}

    def read(self, run: bytes, in_list: bool) -> list[Maker]:
        if maker := self._known(run, in_list):
            return [maker]
        return list(self._general(split_run(run, in_list)))

    def _known(self, run: bytes, in_list: bool) -> Maker | None:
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
        if not 0 < len(items) <= most:
            return None
        values = list(chain.from_iterable(map(msgspec.structs.astuple, items)))
        lines = _ENCODER.encode_lines(values)
        # Each colon follows a key, or stands in one or in a value. One more means that a key was repeated.
        present = len(values) - (lines.count(b"?\n") if b"?" in lines else 0)
        for number, key in enumerate(self.keys):
            if ":" in key:
                present += key.count(":") * sum(v is not _ABSENT for v in values[number :: len(self.keys)])
        if count_byte(run, b":") != present + count_byte(lines, b":"):
            return None
        return partial(_batch, self.keys, values, lines, self._take(len(items)), len(items))

    def _general(self, values: list[msgspec.Raw]) -> Iterator[Maker]:
        keys: dict[str, Any] = {}
        items: list[dict[str, msgspec.Raw]] = []
        problems: list[str | None] = []
        for number, value in enumerate(values, 1):
            item, problem = _item(bytes(value))
            if not item.keys() <= keys.keys():
                limits.FIELDS.check(len(item), f"Item {self.count + len(items) + 1}")
                keys |= item
            items.append(item)
            problems.append(problem)
            if len(items) * len(keys) >= limits.BATCH_CELLS // 4 or number == len(values):
                self._learn(tuple(keys))
                yield partial(_of_dicts, tuple(keys), items, self._take(len(items)), problems)
                keys, items, problems = {}, [], []

    def _take(self, items: int) -> int:
        """Count these items, and return how many came before them."""
        self.count += items
        return self.count - items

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


def _of_dicts(
    keys: tuple[str, ...], items: list[dict[str, msgspec.Raw]], before: int, problems: list[str | None]
) -> Batch:
    blank = dict.fromkeys(keys, _ABSENT)
    values = list(chain.from_iterable((blank | item).values() for item in items))
    return _batch(keys, values, _ENCODER.encode_lines(values), before, len(items), problems)


def _series(values: list[msgspec.Raw], lines: bytes) -> pl.Series:
    if len(values) < _FEW_VALUES:
        return pl.Series(list(map(bytes, values)), dtype=pl.Binary).cast(pl.String)
    if len(series := pl.read_lines(lines).to_series()) == len(values):
        return series
    # Indented lists and objects have line breaks of their own. No JSON holds a NUL.
    return pl.Series([b"\0".join(values)]).cast(pl.String).str.split("\0").explode()


def _batch(
    keys: Sequence[str],
    values: list[msgspec.Raw],
    lines: bytes,
    before: int,
    size: int,
    problems: list[str | None] | None = None,
) -> Batch:
    """Make a batch from the JSON of every cell, item by item. All columns are worked on as one."""
    text, kinds = {}, {}
    if keys:
        place = pl.int_range(len(values), dtype=pl.UInt32, eager=True)
        written = _series(values, lines).rechunk().gather(place % size * len(keys) + place // size)
        all_text, all_kinds = _cells(written, has_escapes=b"\\" in lines)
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
