"""The record elements of an XML file as batches."""

from collections.abc import Iterator
from typing import Any

from datasources.formats.xml.document import Document, Names
from datasources.formats.xml.outline import Outline
from datasources.formats.xml.values import fields_of
from edl.data import limits
from edl.data.batches import Batch
from edl.data.types import Reading
from edl.errors import BadInput


def record_batches(document: Document, reading: Reading, record: str = "") -> Iterator[Batch]:
    record = record or _find_record(document, reading)
    if not record:
        return
    reading.used["record"] = record
    names = tuple(name.rpartition(":")[2] for name in record.strip("/<> ").split("/"))
    from_root = record.startswith("/") and not record.startswith("//")

    def wanted(path: Names) -> bool:
        return (path if from_root else path[-len(names) :]) == names

    items: list[dict[str, Any]] = []
    fields: set[str] = set()
    count, limit = 0, limits.BATCH_BYTES
    for count, (_, element) in enumerate(document.records(wanted), 1):
        items.append(fields_of(element))
        fields.update(items[-1])
        if len(items) >= limits.batch_size(reading.size, len(fields)) or document.bytes_read > limit:
            limits.FIELDS.check(len(fields))
            reading.progress = document.progress
            yield Batch.of_items(items, range(count - len(items) + 1, count + 1))
            items, limit = [], document.bytes_read + limits.BATCH_BYTES
    if items:
        limits.FIELDS.check(len(fields))
        yield Batch.of_items(items, range(count - len(items) + 1, count + 1))
    if not count and (paths := (outline := Outline(document)).candidates()):
        raise BadInput(
            f'The file has no element "{record}". Set the option record to one of: {outline.describe(paths)}.'
        )


def _find_record(document: Document, reading: Reading) -> str:
    outline = Outline(document)
    paths = outline.candidates(reading.key_fields)
    if len(paths) > 1:
        raise BadInput(
            "It is not evident which element holds one item. "
            f"Set the option record to one of: {outline.describe(paths)}."
        )
    return "/" + "/".join(paths[0]) if paths else ""
