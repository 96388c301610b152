"""Finds the items in a JSON text: one object, a list, an object's values, a wrapper's, or JSON Lines."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

import msgspec

from edl.data import limits
from edl.data.cells import from_json
from edl.data.json_keyed import holds_items, member_runs, sample_of
from edl.data.json_stream import JsonStream
from edl.data.types import SHORT_OF_TOTAL, Input, Reading
from edl.errors import BadInput

T = TypeVar("T")

WRAPPERS = ("data", "items", "results", "records", "resources", "products")
_ROOT = "$"
_TOTALS = ("total", "totalcount", "totalitems", "totalresults")

_RAW = msgspec.json.Decoder(msgspec.Raw)
_RAW_LIST = msgspec.json.Decoder(list[msgspec.Raw])
_STEPS = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))
_NOT_BRACKETS = bytes(set(range(256)) - set(_STEPS))


def json_values(source: Input, reading: Reading, *, charset: str = "", path: str = "") -> Iterator[Any]:
    """Yield each item as Python values, in flat memory. A number with a fraction is a Decimal."""
    count = 0
    for run in item_runs(source, reading, split_run, charset=charset, path=path):
        count += len(run)
        for value in run:
            check_depth(text := bytes(value))
            yield python_value(text)
    note_shortfall(reading, count)


def note_shortfall(reading: Reading, items: int) -> None:
    """One page of an API's answer looks like a whole feed, but for the total that its wrapper states."""
    if items < reading.stated_total:
        reading.used[SHORT_OF_TOTAL] = f"{items:,} of {reading.stated_total:,}"


def python_value(text: str | bytes, subject: str = "An item") -> Any:
    try:
        return from_json(text)
    except (ArithmeticError, msgspec.ValidationError):
        raise BadInput(f"{subject} holds a number too large for any use. Write it as text.") from None


def split_run(run: bytes, in_list: bool) -> list[msgspec.Raw]:
    return _RAW_LIST.decode(run) if in_list else _RAW.decode_lines(run)


def check_depth(value: bytes, subject: str = "An item") -> None:
    if value.count(b"{") + value.count(b"[") <= limits.DEPTH.value:
        return
    unescaped = value.replace(b"\\\\", b"").replace(b'\\"', b"")
    brackets = b"".join(unescaped.split(b'"')[::2]).translate(None, _NOT_BRACKETS)
    if max(accumulate(map(_STEPS.__getitem__, brackets)), default=0) > limits.DEPTH.value:
        raise limits.DEPTH.error(subject)


def item_runs(
    source: Input,
    reading: Reading,
    decode: Callable[[bytes, bool], T],
    *,
    charset: str = "",
    path: str = "",
    lines: bool = False,
) -> Iterator[T]:
    """Decode the items, many at a time. `decode` is told whether its text is a list; see JsonStream.runs."""
    stream = JsonStream(source, reading, charset)
    opening = stream.peek()
    if not opening:
        raise BadInput("The file is empty.")
    if opening not in b"[{" and not lines:
        raise stream.error("expected an object or a list. If this is not JSON, set its format")
    if opening == b"{" and not (path or lines):
        sample = sample_of(stream)
        if sample.keys().isdisjoint(WRAPPERS) and holds_items(sample, reading.key_fields, expected=False):
            path = _ROOT
        else:
            path = _wrapper(JsonStream(source, Reading(), reading.used["charset"]), reading)
    if path:
        reading.used["path"] = path
        while stream.peek():
            yield from _at_path(stream, path.removeprefix(_ROOT).strip("./"), decode, reading)
    elif opening == b"[":
        while stream.peek():
            yield from stream.runs(partial(_decoded, decode, True))
    else:
        yield from stream.runs(partial(_decoded, decode, False), in_list=False)


def _decoded(decode: Callable[[bytes, bool], T], in_list: bool, run: bytes) -> T:
    return decode(run, in_list)


def _wrapper(stream: JsonStream, reading: Reading) -> str:
    """The key under which the first object wraps the items, or "" if it is an item itself."""
    keys, full, keyed, empty, total, key_fields = set(), [], [], [], 0, reading.key_fields
    for key in stream.members():
        keys.add(key.strip().casefold())
        limits.FIELDS.check(len(keys))
        if key in WRAPPERS and stream.starts_list_of_objects():
            full.append(key)
            stream.skip()
        elif key in WRAPPERS and stream.peek() == b"[":
            if not sum(stream.runs(lambda run: len(_RAW_LIST.decode(run)))):
                empty.append(key)
        elif key in WRAPPERS and holds_items(sample_of(stream), key_fields, expected=True):
            keyed.append(key)
            for _ in stream.members():
                stream.value()
        elif key.replace("_", "").casefold() in _TOTALS and stream.peek().isdigit():
            total = int(text) if (text := stream.value()).isdigit() and len(text) < 19 else 0
        else:
            stream.skip()
    if stream.peek() or (key_fields and keys.issuperset(field.casefold() for field in key_fields)):
        return ""
    if len(full := full or keyed) > 1:
        raise BadInput(f'Both "{full[0]}" and "{full[1]}" hold several objects. Set the path to the items.')
    reading.stated_total = total if full or empty else 0
    return (full or empty or [""])[0]


def _at_path(
    stream: JsonStream, rest: str, decode: Callable[[bytes, bool], T], reading: Reading
) -> Iterator[T]:
    path = reading.used["path"]
    if not rest and stream.peek() == b"[":
        yield from stream.runs(partial(_decoded, decode, True))
    elif stream.peek() != b"{":
        stream.skip()
        raise BadInput(f'The path "{path}" leads to no object or list of objects. Check the path.')
    elif not rest and holds_items(sample_of(stream), reading.key_fields, expected=True):
        yield from member_runs(stream, partial(_decoded, decode, True), reading.key_fields)
    elif not rest:
        yield stream.decoded_value(partial(_decoded, decode, False))
    else:
        found = False
        keys: list[str] = []
        for key in stream.members():
            if key and (rest == key or rest.startswith((f"{key}.", f"{key}/"))):
                found = True
                yield from _at_path(stream, rest[len(key) + 1 :], decode, reading)
            else:
                keys = [*keys, key][:20]
                stream.skip()
        if not found:
            there = ", ".join(keys) or "none"
            raise BadInput(f'The JSON has nothing at the path "{path}". The keys there are: {there}.')
