"""A result on its way to the next Process: JSON Lines, with a mark on each deletion."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from edl.data.batches import Batch
from edl.data.columns import changed, deletions_marked, json_lines
from edl.data.json import JsonLines
from edl.data.types import Input, Reading
from edl.registry import register

FORMAT = "operation"
_DELETE = "(delete)"
_COMMA = "; decimal-hint=comma"


def write_result(batches: Iterable[Batch], path: Path, name: str, decimal_hint: str) -> Input:
    """Text that no pipe has read is spelt as in the first input, so that input's hint goes with it."""
    with path.open("wb") as file:
        for batch in filter(len, batches):
            lines = json_lines(deletions_marked(batch, _DELETE))
            file.write(f"{lines.str.join(chr(10)).item()}\n".encode())
    return Input(path, name, "application/jsonl" + (_COMMA if decimal_hint == "," else ""))


@register(FORMAT)
class Result(JsonLines):
    label = "A connector's result"
    selectable = False
    suffixes = content_types = ()  # type: ignore[assignment]

    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        if source.content_type.endswith(_COMMA):
            reading.decimal_hint = ","
        for batch in super().read(source, reading):
            if _DELETE in batch:
                marked = replace(batch, data=batch.data.with_columns(delete=batch.has(_DELETE)))
                batch = changed(marked, {}, [_DELETE])
            yield batch
