"""A source's buffer. Whatever changes it runs in a transaction, on the row that `locked_buffer` gave."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import msgspec
from django.db import connection
from django.utils import timezone

from datasources.models import Import, PushBuffer, PushChunk, Source
from datasources.sources.handing import hand_over
from edl import sql
from edl.engine.summaries import items
from edl.errors import BadInput, Refused
from edl.inputs.locations import StorageLocation, StoredInput, storage_locations
from edl.registry import register


def locked_buffer(source: Source) -> PushBuffer:
    return PushBuffer.objects.select_for_update().get_or_create(source=source)[0]


def clear(buffer: PushBuffer, execution_id: str, submitted_by: str) -> None:
    if buffer.items:
        PushChunk.objects.filter(reference=buffer.reference).delete()
        Import.objects.create(
            source_id=buffer.source_id,
            submitted_by=submitted_by,
            context={"dropped": buffer.items, "executionId": buffer.execution_id, "clearedBy": execution_id},
            note=f"{items(buffer.items)} dropped before any import: pushed with"
            f" {_named(buffer.execution_id)}, and cleared with {_named(execution_id)}.",
        )
    buffer.items, buffer.size, buffer.shapes = 0, 0, {}
    buffer.execution_id, buffer.whole = execution_id, True


def append(buffer: PushBuffer, accepted: Sequence[msgspec.Raw]) -> None:
    if accepted:
        chunk, data = PushChunk.objects.create(reference=buffer.reference), b",\n".join(accepted)
        sql.write_bytes(connection, PushChunk._meta.db_table, "data", chunk.pk, data)
        buffer.items += len(accepted)
        buffer.size += len(data) + 2
        buffer.pushed_at = timezone.now()


def hand_buffer_over(buffer: PushBuffer, run: Import, *, complete: bool) -> None:
    """No item is read or copied: the Request gets the chunks' reference, however many there are."""
    run.save()
    if buffer.items:
        keeps = storage_locations[run.source.process.storage_location].keeps
        location = (Pushed if keeps else PushedNotStored).search_key
        stored = StoredInput(location, str(buffer.reference), buffer.size, f"{run.source.key}.json")
        context = {"executionId": buffer.execution_id} if buffer.execution_id else {}
        hand_over(run, stored, partial=not (complete and buffer.whole), context=context)
        buffer.reference, buffer.items, buffer.size, buffer.whole = uuid.uuid4(), 0, 0, False
    else:
        run.say("Nothing has been pushed since the last import or CLEAR.")
    if complete:
        buffer.execution_id, buffer.whole = "", False


def write_items(reference: uuid.UUID | str, into: IO[bytes], most_chunks: int | None = None) -> int:
    """Write the chunks as one JSON array, and return how many there were."""
    chunks = PushChunk.objects.filter(reference=reference)
    pks = list(chunks.order_by("pk").values_list("pk", flat=True)[:most_chunks])
    for pk in pks:
        if (data := sql.read_bytes(connection, PushChunk._meta.db_table, "data", pk)) is None:
            raise BadInput("The pushed items are no longer stored.")
        into.write(b"[" if pk == pks[0] else b",\n")
        into.write(data)
    into.write(b"]")
    return len(pks)


def _named(execution_id: str) -> str:
    return f'the executionId "{execution_id}"' if execution_id else "no executionId"


@register("pushed")
class Pushed(StorageLocation):
    label = "Push buffer"
    selectable = False

    def save(self, path: Path) -> str:
        raise Refused("This storage location only holds pushed items. Choose another for the Process.")

    def fetch(self, reference: str, into: IO[bytes]) -> None:
        if not write_items(reference, into):
            raise BadInput("The pushed items are no longer stored.")

    def delete(self, reference: str) -> None:
        PushChunk.objects.filter(reference=reference).delete()


@register("pushed-not-stored")
class PushedNotStored(Pushed):
    label = "Push buffer, not stored"
    keeps = False
