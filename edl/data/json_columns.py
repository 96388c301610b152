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
from edl.data.json_items import check_depth, split_run

_ABSENT = msgspec.Raw(b"")
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_TEXTS = msgspec.json.Decoder(list[str])
_MOST_STRUCT_FIELDS = 256
# Python refuses to make an int of more than 4,300 digits.
_MOST_INTEGER_DIGITS = 4_000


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
        width = len(self.keys)
        if not width or (width > 16 and run.count(b"{") * width > limits.BATCH_CELLS):
            return None
        try:
            items = self.decoders[in_list](run)
        except msgspec.ValidationError:
            return None
        cells = b"\0".join(chain.from_iterable(map(msgspec.structs.astuple, items)))
        batch = _batch(self.keys, cells, self.count, len(items))
        # Each colon follows a key or stands in a value. One too many means that a key was repeated.
        kinds = map(batch.kinds, batch.fields)
        keys = sum(len(items) if kind is None else int((kind != Kind.ABSENT.value).sum()) for kind in kinds)
        if run.count(b":") != keys + cells.count(b":"):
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
        cells = b"\0".join(chain.from_iterable((blank | item).values() for item in items))
        batch = _batch(keys, cells, self.count, len(items), problems)
        self.count += len(items)
        self._learn(keys)
        return batch

    def _learn(self, keys: tuple[str, ...]) -> None:
        keys = tuple(dict.fromkeys(self.keys + keys))
        # msgspec takes no field name that needs an escape.
        plain = all(key.isprintable() and not set(key) & set('"\\:') for key in keys)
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


def _batch(
    keys: Sequence[str], cells: bytes, before: int, size: int, problems: list[str | None] | None = None
) -> Batch:
    """Make a batch from the JSON of every cell, item by item, with a NUL between and nothing for absent."""
    written = pl.Series([cells]).cast(pl.String).str.split("\0").explode()
    text, kinds = {}, {}
    for number, key in enumerate(keys):
        column = written.gather_every(len(keys), number)
        if (column != "").any():
            text[key], kinds[key] = _column(column, before)
    positions = pl.int_range(before + 1, before + size + 1, eager=True)
    return Batch.of_columns(text, positions, kinds=kinds, problems=problems)


def _column(written: pl.Series, before: int) -> tuple[pl.Series, pl.Series | None]:
    is_text = written.str.starts_with('"')
    cell = pl.col("cell")
    frame = written.to_frame("cell").select(
        text=pl.when(~cell.is_in(["", '""', "null"])).then(cell.str.strip_prefix('"').str.strip_suffix('"')),
        kind=pl.when(cell.str.starts_with('"') | (cell == "null"))
        .then(Kind.TEXT.value)
        .when(cell == "")
        .then(Kind.ABSENT.value)
        .when(cell.is_in(["true", "false"]))
        .then(Kind.BOOLEAN.value)
        .when(cell.str.contains(r"^[\[{]"))
        .then(Kind.JSON.value)
        .when(cell.str.contains("[.eE]") | (cell.str.len_bytes() > _MOST_INTEGER_DIGITS))
        .then(Kind.DECIMAL.value)
        .otherwise(Kind.INTEGER.value),
    )
    text, kinds = frame["text"], frame["kind"]
    if len(escaped := (is_text & written.str.contains("\\", literal=True)).arg_true()):
        text = text.scatter(escaped, _TEXTS.decode(f"[{written.gather(escaped).str.join(',').item()}]"))
    if len(nested := (kinds == Kind.JSON.value).arg_true()):
        values = written.gather(nested).to_list()
        for index, value in zip(nested, values, strict=True):
            check_depth(value.encode(), f"Item {before + index + 1}")
        text = text.scatter(nested, [msgspec.json.format(value, indent=-1) for value in values])
    return text, kinds if kinds.max() else None
