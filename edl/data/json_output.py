"""Writes a batch's items as JSON Lines, with decimals as strings and times in ISO 8601."""

import msgspec

from edl.data.batches import Batch
from edl.data.cells import Kind
from edl.data.columns import deletions_marked
from edl.data.deletions import DELETE

_NOT_STRINGS = {Kind.INTEGER, Kind.BOOLEAN, Kind.JSON}
_NESTED = msgspec.json.Decoder(float_hook=str)


def json_lines(batch: Batch) -> str:
    batch, values = deletions_marked(batch, DELETE), {}
    for field in batch.fields:
        if (kinds := batch.kinds(field)) is not None:
            values[field] = list(map(_value, batch.text(field).to_list(), kinds.to_list()))
    return msgspec.json.Encoder().encode_lines(batch.items(values)).decode()


def _value(text: str | None, kind: int) -> object:
    if text is None or kind not in _NOT_STRINGS:
        return text
    try:
        return _NESTED.decode(text) if kind == Kind.JSON else msgspec.Raw(text)
    except msgspec.ValidationError:  # It holds an integer of more digits than Python takes.
        return msgspec.Raw(text)
