"""The first items of a source, read as an import would read them. Nothing is stored."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any

from datasources.models import Source
from edl.data.batches import Batch
from edl.data.cells import from_json
from edl.data.edits import with_plain_values
from edl.data.formats import read_input
from edl.data.json_output import json_lines
from edl.data.types import WHOLE_INPUT, Reading
from edl.models import Request
from edl.processor import processor_for
from edl.suppliers import remembered_for


@dataclass(frozen=True)
class Preview:
    name: str
    items: Batch
    reading: Reading

    def dicts(self) -> list[dict[str, Any]]:
        """The items that could be read."""
        readable = self.items.filter(self.items.problems.is_null())
        return [with_plain_values(from_json(line)) for line in json_lines(readable).split("\n") if line]


def preview_source(source: Source, limit: int = 20) -> Preview:
    kind = source.kind
    format, options = kind.reading()
    processor = processor_for(Request(organization=source.organization, process=source.process))
    reading = Reading(size=limit, key_fields=tuple(processor.key), known_fields=tuple(processor.fields))
    reading.edits_list = processor.edits_list
    reading.remembered = remembered_for(source.organization, source.process, source.origin).get(
        WHOLE_INPUT, {}
    )
    options = source.process.format_options | options
    with kind.sample() as data, closing(read_input(data, reading, format, options)) as batches:
        return Preview(data.name, next(batches, Batch.of_items([])).slice(0, limit), reading)
