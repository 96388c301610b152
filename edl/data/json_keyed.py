"""JSON whose items are the values of an object, as in `{"A1": {"sku": "A1"}, "B2": {"sku": "B2"}}`."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from edl.data import limits
from edl.data.json_stream import JsonStream
from edl.data.names import folded
from edl.errors import BadInput

T = TypeVar("T")

#: The field that gets an item's name in the object, where the name would otherwise be lost.
NAME_FIELD = "_key"
_SAMPLE_MEMBERS = 10

Sample = dict[str, dict[str, Any]]


def sample_of(stream: JsonStream) -> Sample:
    """The first members of the object that follows, or none if any is neither an object nor null."""
    sample: Sample = {}
    if stream.peek() != b"{":
        return sample
    cursor = stream.ahead()
    # The sample ends where the cursor's view does. A real fault is reported when the text is read.
    with suppress(BadInput):
        for name in islice(cursor.members(), _SAMPLE_MEMBERS):
            if cursor.peek() not in (b"{", b"n", b""):
                return {}
            if value := json.loads(cursor.value(), parse_int=str, parse_float=str):
                sample[name] = value
    return sample


def holds_items(sample: Sample, key_fields: Collection[str], *, expected: bool) -> bool:
    """Whether an object is a collection of items, rather than one item whose fields are all objects.

    `expected` says that it stands where items usually do, so that less evidence is needed.
    """
    key = set(map(folded, key_fields))
    fields = [set(map(folded, value)) for value in sample.values()]
    shared = set.intersection(*fields) if fields else set()
    if not shared or (key and key <= set(map(folded, sample))):
        return False
    if NAME_FIELD in key_fields or all(map(str.isdecimal, sample)):
        return True
    if _repeats_names(sample) and (expected or len(sample) > 1):
        return True
    # Codes such as A1 name items. Words such as billing and shipping may as well name the parts of one.
    are_codes = all(any(map(str.isdigit, name)) for name in sample)
    if key and any(key <= each for each in fields):
        return are_codes or 2 * len(shared) > min(map(len, fields))
    return expected and are_codes


def member_runs(stream: JsonStream, decode: Callable[[bytes], T], key_fields: Collection[str]) -> Iterator[T]:
    """Decode the values of the object that follows, many at a time, each run as a list."""
    sample = sample_of(stream)
    # PHP writes a list that has gaps as an object, whose names are only places in the list.
    keeps_names = NAME_FIELD in key_fields or not (_repeats_names(sample) or "0" in sample)
    values: list[bytes] = []
    start = stream.offset
    for name in stream.members():
        value = stream.value()
        values.append(_with_name(value, name) if keeps_names and value.startswith(b"{") else value)
        if stream.offset - start > limits.MB:
            yield stream.decode_scanned(decode, values, start, in_list=True)
            values, start = [], stream.offset
    if values:
        yield stream.decode_scanned(decode, values, start, in_list=True)


def _repeats_names(sample: Sample) -> bool:
    """Whether most values hold their own name. One that lacks its key must not decide for the others."""
    return 2 * sum(name in value.values() for name, value in sample.items()) > len(sample)


def _with_name(value: bytes, name: str) -> bytes:
    rest = value[1:].lstrip()
    return f'{{"{NAME_FIELD}":{json.dumps(name)}'.encode() + (rest if rest == b"}" else b"," + rest)
