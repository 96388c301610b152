"""A result on its way to the next Process: JSON Lines, with a mark on each deletion.

The last line is no item. It says how the first input spelt its numbers and dates.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from edl.data.batches import Batch
from edl.data.cells import from_json, to_json
from edl.data.columns import changed, deletions_marked, json_lines, kinds_marked, kinds_restored
from edl.data.findings import FROM_TABLE, STATED
from edl.data.json import JsonLines
from edl.data.types import Input, Reading
from edl.errors import BadInput
from edl.registry import register
from edl.values import Convention

FORMAT = "operation"
_DELETE, _READ_AS = "(delete)", "(read as)"
#: Ends the content type of a stored result that has this hint in place of such a last line.
_COMMA = "; decimal-hint=comma"


def write_result(
    batches: Iterable[Batch], path: Path, name: str, conventions: Mapping[str, Any], from_table: bool
) -> Input:
    with path.open("wb") as file:
        for batch in filter(len, batches):
            lines = json_lines(kinds_marked(deletions_marked(batch, _DELETE)))
            file.write(f"{lines.str.join(chr(10)).item()}\n".encode())
        file.write(f"{to_json({_READ_AS: {STATED: conventions, FROM_TABLE: from_table}})}\n".encode())
    return Input(path, name, "application/jsonl")


@register(FORMAT)
class Result(JsonLines):
    label = "A connector's result"
    selectable = False
    suffixes = content_types = ()  # type: ignore[assignment]

    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        if source.content_type.endswith(_COMMA):
            reading.decimal_hint = ","
        for batch in super().read(source, reading):
            if _READ_AS in batch and batch.has(_READ_AS).any():
                reading.used |= _read_as(batch.text(_READ_AS).filter(batch.has(_READ_AS))[-1])
            if _READ_AS in batch:
                batch = changed(batch.filter(~batch.has(_READ_AS)), {}, [_READ_AS])
            if _DELETE in batch:
                marked = replace(batch, data=batch.data.with_columns(delete=batch.has(_DELETE)))
                batch = changed(marked, {}, [_DELETE])
            yield kinds_restored(batch)


def _read_as(text: str) -> dict[str, Any]:
    try:
        given = from_json(text)
        conventions = {name: Convention(**stored).as_dict() for name, stored in given[STATED].items()}
        return {STATED: conventions, FROM_TABLE: bool(given[FROM_TABLE])}
    except (ValueError, TypeError, LookupError, AttributeError):
        raise BadInput(f'The result\'s line "{_READ_AS}" is damaged. Import the result again.') from None
