"""The `file` destination: a JSON Lines file for each call, on a storage or in the output folder."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from django import forms

from connectors.outbound.destinations.types import (
    Call,
    Destination,
    LimitOptions,
    Receipt,
    address_in,
    as_document,
)
from datasources.models import Storage
from datasources.storages import storage_types
from datasources.storages.files import clean_path
from edl.errors import Refused
from edl.outputs.file import FileOutput
from edl.registry import register

if TYPE_CHECKING:
    from connectors.models import Stream
    from connectors.outbound.messages import Message


@register("file")
class File(Destination):
    label = "File"

    class Options(LimitOptions):
        field_order = ["storage", "path"]

        storage = forms.CharField(
            required=False, help_text="The search key of a storage. Leave empty for the output folder."
        )
        path = forms.CharField(required=False, initial="/", help_text="The folder that gets the files.")

    def __init__(self, stream: "Stream") -> None:
        super().__init__(stream)
        self.storage = _storage_of(stream)

    @classmethod
    def check(cls, stream: "Stream") -> None:
        clean_path(stream.destination.get("path") or "/")
        if (storage := _storage_of(stream)) and not storage_types[storage.type].can_write:
            raise Refused(f'Nothing can be written to the storage "{storage.key}".')

    @classmethod
    def address(cls, stream: "Stream") -> Any:
        storage = _storage_of(stream)
        place = storage and [storage.type, address_in(storage_types[storage.type].Options, storage.options)]
        return [super().address(stream), place]

    def encode(self, messages: Sequence["Message"]) -> str:
        return "".join(f"{as_document(message)}\n" for message in messages)

    def send(self, call: Call) -> Receipt:
        # Whoever reads the files in the order of their names reads each record's newest state last.
        moment = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
        # A restore takes the turns back, and begins an epoch whose milliseconds outnumber the lost turns.
        number = call.messages[0].epoch + call.request.turn
        name = f"{self.stream.key}-{number:010}-{moment}-{call.idempotency_key[:8]}.jsonl"
        path = PurePosixPath(clean_path(self.options["path"] or "/"), name)
        if self.storage is None:
            return Receipt(FileOutput().store(path.relative_to("/"), call.delivery()))
        with self.storage.open() as storage:
            storage.upload(str(path), io.BytesIO(call.content.encode()))
        return Receipt(str(path))


def _storage_of(stream: "Stream") -> Storage | None:
    key = stream.destination.get("storage")
    return Storage.objects.named(key, stream.organization) if key else None
