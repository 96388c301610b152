import gzip
import os
import shutil
import uuid
from pathlib import Path
from typing import IO

from django.conf import settings

import edl


@edl.register("archive")
class Archive(edl.StorageLocation):
    label = "Compressed archive"

    @property
    def folder(self) -> Path:
        return settings.LOADBAY_HOME / "archive"

    def save(self, path: Path) -> str:
        reference = f"{uuid.uuid4().hex}.gz"
        self.folder.mkdir(parents=True, exist_ok=True)
        with path.open("rb") as plain, (self.folder / reference).open("wb") as file:
            with gzip.open(file, "wb") as packed:
                shutil.copyfileobj(plain, packed)
            # The sender is told that the input is safe as soon as this returns.
            file.flush()
            os.fsync(file.fileno())
        return reference

    def fetch(self, reference: str, into: IO[bytes]) -> None:
        with gzip.open(self.folder / reference) as packed:
            shutil.copyfileobj(packed, into)

    def delete(self, reference: str) -> None:
        (self.folder / reference).unlink(missing_ok=True)
