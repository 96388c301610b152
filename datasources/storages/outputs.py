"""Lets the File output write to a storage of its client."""

import io
import tempfile
from pathlib import Path, PurePosixPath

from datasources.models import Storage
from datasources.storages.errors import MissingFile
from datasources.storages.types import StorageType
from edl.errors import NotFound, Refused
from edl.outputs.file import FileStore, set_apart
from edl.outputs.types import Delivery
from edl.registry import register


@register("storage")
class StorageFiles(FileStore):
    def write(self, place: str, name: PurePosixPath, delivery: Delivery) -> str:
        if (storage := Storage.objects.filter(client__key=delivery.client, key=place).first()) is None:
            raise NotFound(f'The client "{delivery.client}" has no storage "{place}".')
        content = delivery.content.encode()
        with storage.open() as files:
            if not files.can_write:
                raise Refused(f'The storage "{place}" is read-only.')
            if _holds_other(files, f"/{name}", content):
                name = set_apart(name, delivery)
            files.upload(f"/{name}", io.BytesIO(content))
        return str(name)


def _holds_other(files: StorageType, path: str, content: bytes) -> bool:
    try:
        file = files.stat(path)
    except MissingFile:
        return False
    if file.size != len(content):
        return True
    with tempfile.TemporaryDirectory(prefix="loadbay-") as folder:
        files.download(file, copy := Path(folder, "copy"))
        return copy.read_bytes() != content
