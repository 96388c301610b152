"""What every type of storage does, and the checks that they share."""

import io
import logging
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any, ClassVar, Self

from datasources.storages.errors import AlreadyExists, FileChanged, MissingFile, TooLarge
from datasources.storages.files import DRAFT, RemoteFile, clean_path, draft_beside, is_plain_name
from edl.errors import LoadbayError, Refused, Unavailable
from edl.registry import Extension, Registry

logger = logging.getLogger(__name__)

CHUNK = 256 * 1024
MOST_COUNTED = 1000


class StorageType(Extension):
    """Use it in a `with` block, which holds one connection, from one thread.

    A subclass writes the methods from `connect` on. They get clean paths, and let their library's errors
    through to `explain`.
    """

    can_list: ClassVar[bool] = True
    can_write: ClassVar[bool] = True
    #: Whether a file that `write` is sending stays unseen until it is complete.
    atomic_write: ClassVar[bool] = False

    def __enter__(self) -> Self:
        with self._explained("/"), ExitStack() as resources:
            self.connect(resources)
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def list(self, path: str = "/") -> Iterator[RemoteFile]:
        """Yield the files that lie directly in a folder, in no set order."""
        folder = clean_path(path)
        with self._explained(folder):
            yield from self.scan(folder)

    def stat(self, path: str) -> RemoteFile:
        """Describe one file, or raise `MissingFile`."""
        path = self._file_path(path)
        with self._explained(path):
            return self.describe(path)

    def exists(self, path: str) -> bool:
        try:
            self.stat(path)
        except MissingFile:
            return False
        return True

    def download(self, file: RemoteFile, to: Path, *, most: int | None = None) -> None:
        """Fetch exactly the version that was listed. `to` is written only if all of that arrived.

        A file of more than `most` bytes raises `TooLarge`, whatever size was listed.
        """
        if most is not None and (file.size or 0) > most:
            raise TooLarge(file.path, most)
        path, draft = self._file_path(file.path), to.with_name(draft_beside(""))
        try:
            with self._explained(path):
                with io.BufferedWriter(_Capped(draft, path, most)) as sink:
                    fetched = self.fetch(file, sink) or self.describe(path)
                size = draft.stat().st_size
                if file.version and fetched.version != file.version:
                    raise FileChanged(path)
                if file.size is not None and size != file.size:
                    raise Unavailable(
                        f'"{path}" is listed with {file.size:,} bytes, but {size:,} arrived. Try again later.'
                    )
                draft.replace(to)
        finally:
            draft.unlink(missing_ok=True)

    def upload(self, path: str, stream: IO[bytes]) -> None:
        """Write the rest of the stream to a file, which appears or is replaced only when complete."""
        path, stream = self._file_path(path), io.BufferedReader(_Borrowed(stream))
        with self._explained(path):
            self.make_folders_for(path)
            if self.atomic_write:
                self.write(path, stream)
                return
        draft = draft_beside(path)
        try:
            with self._explained(path):
                self.write(draft, stream)
            self._replace(draft, path)
        except Exception:
            self._discard(draft)
            raise

    def move(self, path: str, to: str, *, replace: bool = False) -> None:
        """Give a file another path. One that is there already raises `AlreadyExists`, unless `replace`."""
        path, to = self.stat(path).path, self._file_path(to)
        if not replace and self.exists(to):
            raise AlreadyExists(to)
        if path != to:
            with self._explained(to):
                self.make_folders_for(to)
            self._replace(path, to)

    def test(self) -> str:
        """Prove that the storage can be read, and say what was found."""
        count = sum(1 for _ in islice(self.list(), MOST_COUNTED))
        files = "1 file" if count == 1 else f"{count:,}{' or more' if count == MOST_COUNTED else ''} files"
        return f"Connected to {self.place}. Its root holds {files}."

    def listed_path(self, folder: str, name: str) -> str | None:
        """Return the path for a name in a listing, or None for one that `scan` must leave out."""
        if is_plain_name(name):
            return None if DRAFT.fullmatch(name) else posixpath.join(folder, name)
        if name not in ("", ".", ".."):
            logger.warning(
                "%s lists %r in %s. The name is not safe, so it is left out.", self.place, name, folder
            )
        return None

    def _file_path(self, path: str) -> str:
        if (path := clean_path(path)) == "/":
            raise Refused("The path names no file. Write it like /in/a.csv.")
        return path

    def _replace(self, path: str, to: str) -> None:
        try:
            self._rename(path, to)
        except Refused:
            if self.atomic_write or not self.exists(to):
                raise
            # Some servers never rename onto a file. The old one is kept until the new one stands.
            self._rename(to, aside := draft_beside(to))
            try:
                self._rename(path, to)
            except LoadbayError:
                self._rename(aside, to)
                raise
            self._discard(aside)

    def _rename(self, path: str, to: str) -> None:
        with self._explained(to):
            self.rename(path, to)

    def _discard(self, path: str) -> None:
        with suppress(LoadbayError), self._explained(path):
            self.remove(path)

    @contextmanager
    def _explained(self, path: str) -> Iterator[None]:
        try:
            yield
        except LoadbayError:
            raise
        except Exception as error:
            if explained := self.explain(error, path):
                raise explained from None  # The library's own error may hold a credential.
            raise

    # What a type of storage supplies

    @property
    def place(self) -> str:
        """The storage's address, for messages."""
        raise NotImplementedError

    def connect(self, resources: ExitStack) -> None:
        """Log in, and leave on `resources` whatever must be closed."""
        raise NotImplementedError

    def explain(self, error: Exception, path: str) -> LoadbayError | None:
        """Return the error to raise in place of the library's, or None for one that is not about storage."""
        return None

    def scan(self, folder: str) -> Iterator[RemoteFile]:
        """Yield a folder's files, with the paths that `listed_path` gives."""
        raise NotImplementedError

    def describe(self, path: str) -> RemoteFile:
        raise NotImplementedError

    def fetch(self, file: RemoteFile, sink: IO[bytes]) -> RemoteFile | None:
        """Copy a file to `sink`. Return its description if that came with it, to save asking again."""
        raise NotImplementedError

    def make_folders_for(self, path: str) -> None:
        """Make the missing folders above a file, where there are such things as folders."""

    def write(self, path: str, stream: IO[bytes]) -> None:
        raise NotImplementedError

    def rename(self, path: str, to: str) -> None:
        raise NotImplementedError

    def remove(self, path: str) -> None:
        raise NotImplementedError


class _Capped(io.FileIO):
    def __init__(self, local: Path, path: str, most: int | None) -> None:
        super().__init__(local, "wb")
        self._path, self._most = path, most

    def write(self, data: Any, /) -> int:
        if self._most is not None and self.tell() + len(data) > self._most:
            raise TooLarge(self._path, self._most)
        return super().write(data)


class _Borrowed(io.RawIOBase):
    """The caller's stream, safe from libraries that close or rewind what they are given."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


storage_types = Registry(StorageType, "type of storage")
