"""Attachments on a local disk. Nothing here needs Django's apps, so a copy can begin while they load."""

import os
import shutil
import uuid
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from django.core.files.storage import FileSystemStorage, default_storage

FOLDER = "inputs"

_begun: dict[tuple[int, ...], Future[str]] = {}


def new_reference(folder: str) -> str:
    return f"{folder}/{uuid.uuid4().hex}"


def is_used() -> bool:
    return isinstance(default_storage, FileSystemStorage)


def path_of(reference: str) -> Path:
    return Path(default_storage.path(reference))


def store(path: Path, folder: str = FOLDER) -> str:
    """Copy the file durably, and return its reference."""
    begun = _begun.pop(_version(path), None) if folder == FOLDER else None
    return begun.result() if begun else _copy(path, folder)


@contextmanager
def storing_ahead(path: Path) -> Iterator[None]:
    """Begin the copy that `store` is about to be asked for. If it is not, the copy is removed."""
    with ThreadPoolExecutor(1, thread_name_prefix="copier") as pool:
        if is_used():
            _begun[_version(path)] = pool.submit(_copy, path, FOLDER)
        try:
            yield
        finally:
            while _begun:
                if (unused := _begun.popitem()[1]).exception() is None:
                    path_of(unused.result()).unlink()


def _version(path: Path) -> tuple[int, ...]:
    """It differs once the file has been changed."""
    found = path.stat()
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns


def _copy(path: Path, folder: str) -> str:
    stored = path_of(reference := new_reference(folder))
    try:
        stored.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, stored)  # The kernel copies, in half the time.
        for written in (stored, stored.parent):
            _flush(written)
    except OSError:
        # The part that was written would take the last room, which a smaller input could use.
        stored.unlink(missing_ok=True)
        raise
    return reference


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
