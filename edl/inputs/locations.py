"""Storage Locations: where a Request's input is kept."""

import re
import shutil
import tempfile
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, ClassVar

from django.core.files import File
from django.core.files.storage import default_storage

from edl.data.types import Input
from edl.errors import BadInput, Unavailable
from edl.inputs import disk
from edl.models import InputChunk
from edl.registry import Extension, Registry, register

_CHUNK = 4 << 20
_GONE = "The stored input is gone. With several machines, all of them need the same attachment storage."


class StorageLocation(Extension, ABC):
    #: False has the input, and the Lines' copy of it, removed as soon as they have been processed.
    keeps: ClassVar[bool] = True
    #: False for one that holds only what its own app puts there.
    selectable: ClassVar[bool] = True

    @abstractmethod
    def save(self, path: Path) -> str:
        """Store the file durably, and return a reference of at most 500 characters."""

    @abstractmethod
    def fetch(self, reference: str, into: IO[bytes]) -> None:
        """Write what was stored into the open file."""

    @abstractmethod
    def delete(self, reference: str) -> None:
        """Remove what was stored, if it is still there."""

    def references(self) -> Iterable[str]:
        """List what is stored. With `saved_before`, this lets retention remove what no Request names."""
        return ()

    def saved_before(self, reference: str, moment: datetime) -> bool:
        return False

    @contextmanager
    def local(self, reference: str) -> Iterator[Path]:
        with tempfile.NamedTemporaryFile(prefix="loadbay-") as copy:
            self.fetch(reference, copy)
            copy.flush()
            yield Path(copy.name)


storage_locations = Registry(StorageLocation, "storage location")  # type: ignore[type-abstract]


@dataclass(frozen=True)
class StoredInput:
    """An input that a location already holds. Submitting it copies nothing, so a transaction stays short."""

    location: str
    reference: str
    size: int
    name: str = ""
    content_type: str = ""

    def delete(self) -> None:
        storage_locations[self.location]().delete(self.reference)


def store_input(location: str, source: Input) -> StoredInput:
    reference = storage_locations[location]().save(source.path)
    return StoredInput(location, reference, source.path.stat().st_size, source.name, source.content_type)


@register("database")
class Database(StorageLocation):
    label = "Database"

    def save(self, path: Path) -> str:
        reference = uuid.uuid4().hex
        with path.open("rb") as file:
            InputChunk.objects.create(reference=reference, data=file.read(_CHUNK))
            while chunk := file.read(_CHUNK):
                InputChunk.objects.create(reference=reference, data=chunk)
        return reference

    def fetch(self, reference: str, into: IO[bytes]) -> None:
        if not (chunks := sorted(InputChunk.objects.filter(reference=reference).values_list("pk"))):
            raise BadInput("The stored input is gone.")
        for (pk,) in chunks:
            into.write(InputChunk.objects.get(pk=pk).data)

    def delete(self, reference: str) -> None:
        InputChunk.objects.filter(reference=reference).delete()

    def references(self) -> Iterator[str]:
        stored, last = InputChunk.objects.order_by("reference").values_list("reference", flat=True), ""
        while some := list(stored.filter(reference__gt=last).distinct()[:500]):
            yield from some
            last = some[-1]

    def saved_before(self, reference: str, moment: datetime) -> bool:
        return not InputChunk.objects.filter(reference=reference, stored_at__gte=moment).exists()


@register("not-stored")
class NotStored(Database):
    """What was acknowledged must survive a crash, so even this input is held until it has been read."""

    label = "Not Stored"
    keeps = False


@register("attachment")
class Attachment(StorageLocation):
    label = "Attachment"
    FOLDER = disk.FOLDER

    def save(self, path: Path) -> str:
        with _outages():
            if disk.is_used():
                return disk.store(path, self.FOLDER)
            with path.open("rb") as file:
                return default_storage.save(disk.new_reference(self.FOLDER), File(file))

    def fetch(self, reference: str, into: IO[bytes]) -> None:
        with _outages():
            if not default_storage.exists(reference):
                raise BadInput(_GONE)
            with default_storage.open(reference) as file:
                shutil.copyfileobj(file, into, _CHUNK)

    def delete(self, reference: str) -> None:
        default_storage.delete(reference)

    def references(self) -> Iterator[str]:
        with suppress(FileNotFoundError):
            # Some storages list whole paths. Only what `save` could have named is ours to remove.
            for path in default_storage.listdir(self.FOLDER)[1]:
                if re.fullmatch("[0-9a-f]{32}", name := path.rpartition("/")[2]):
                    yield f"{self.FOLDER}/{name}"

    def saved_before(self, reference: str, moment: datetime) -> bool:
        return default_storage.exists(reference) and default_storage.get_modified_time(reference) < moment

    @contextmanager
    def local(self, reference: str) -> Iterator[Path]:
        if disk.is_used() and (stored := disk.path_of(reference)).exists():
            yield stored
        else:
            with super().local(reference) as copy:
                yield copy


@contextmanager
def _outages() -> Iterator[None]:
    """Whatever a storage's own library raises, the input is not at fault, so the work can wait."""
    try:
        yield
    except BadInput:
        raise
    except Exception as error:
        raise Unavailable(f"The attachment storage failed: {error}") from error
