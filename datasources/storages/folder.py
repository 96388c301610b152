"""A folder on Loadbay's own machine, or a share that is mounted there."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from django import forms

from datasources.storages.errors import FileChanged, MissingFile, OutsideRoot, denied, detail
from datasources.storages.files import RemoteFile, draft_beside
from datasources.storages.types import CHUNK, StorageType
from edl.errors import LoadbayError, Refused, Unavailable, lacks_room
from edl.options import OptionsForm
from edl.registry import register

PASSING = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EHOSTDOWN)


@register("folder")
class Folder(StorageType):
    label = "Folder"

    class Options(OptionsForm):
        privileged = ("root",)

        root = forms.CharField(help_text="The folder's full path, such as /srv/inbox. Every worker needs it.")

        def clean_root(self) -> str:
            if not Path(self.cleaned_data["root"]).is_absolute():
                raise forms.ValidationError("Give the full path, such as /srv/inbox.")
            return self.cleaned_data["root"]

    @property
    def place(self) -> str:
        return self.options["root"]

    def connect(self, resources: ExitStack) -> None:
        self.root = Path(os.path.realpath(self.options["root"]))
        if not self.root.is_dir():
            raise Refused(f"There is no folder {self.place}. Create or mount it, or change the root.")

    def explain(self, error: Exception, path: str) -> LoadbayError | None:
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return MissingFile(path)
        if lacks_room(error) or (isinstance(error, OSError) and error.errno in PASSING):
            return Unavailable(f'"{path}" in {self.place} cannot be used for now: {detail(error)}.')
        return denied(self.place, path, error) if isinstance(error, OSError) else None

    def scan(self, folder: str) -> Iterator[RemoteFile]:
        with os.scandir(self._real(folder)) as entries:
            for entry in entries:
                if not (path := self.listed_path(folder, entry.name)):
                    continue
                if entry.is_symlink():
                    with suppress(OutsideRoot, MissingFile, OSError):
                        yield self.describe(path)
                else:
                    with suppress(MissingFile, FileNotFoundError):  # It may have gone since it was listed.
                        yield _described(path, entry.stat(follow_symlinks=False))

    def describe(self, path: str) -> RemoteFile:
        return _described(path, self._real(path).stat())

    def fetch(self, file: RemoteFile, sink: IO[bytes]) -> None:
        # Without O_NONBLOCK, opening a named pipe would wait for ever.
        flags = getattr(os, "O_NONBLOCK", 0)
        with open(self._real(file.path), "rb", opener=lambda path, how: os.open(path, how | flags)) as source:
            # A link or a pipe may have taken the file's place between the check and the opening.
            if _described(file.path, os.fstat(source.fileno())).version != file.version:
                raise FileChanged(file.path)
            shutil.copyfileobj(source, sink, CHUNK)

    def make_folders_for(self, path: str) -> None:
        self._entry(path).parent.mkdir(parents=True, exist_ok=True)

    def write(self, path: str, stream: IO[bytes]) -> None:
        with self._entry(path).open("xb") as file:
            shutil.copyfileobj(stream, file, CHUNK)
            file.flush()
            os.fsync(file.fileno())

    def rename(self, path: str, to: str) -> None:
        if self._entry(path).is_symlink():
            self._copy_and_remove(path, to)  # In another folder, a relative link would lead elsewhere.
            return
        try:
            self._entry(path).replace(self._entry(to))
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            self._copy_and_remove(path, to)

    def remove(self, path: str) -> None:
        self._entry(path).unlink()

    def _copy_and_remove(self, path: str, to: str) -> None:
        copy = self._entry(draft_beside(to))
        self.download(self.describe(path), copy)
        copy.replace(self._entry(to))
        self.remove(path)

    def _real(self, path: str) -> Path:
        real = Path(os.path.realpath(self.root / path.lstrip("/")))
        if not real.is_relative_to(self.root):
            raise OutsideRoot(path)
        return real

    def _entry(self, path: str) -> Path:
        """Return the place of the name itself, so that a link there is replaced, never written through."""
        folder, _, name = path.rpartition("/")
        entry = self._real(folder) / name
        if not entry.is_relative_to(self.root):  # On Windows, a name can hold a drive.
            raise OutsideRoot(path)
        return entry


def _described(path: str, status: os.stat_result) -> RemoteFile:
    if not stat.S_ISREG(status.st_mode):
        raise MissingFile(path)
    return RemoteFile.at(path, status.st_size, status.st_mtime)
