"""Files in a storage, and their paths: written with slashes, from the storage's root."""

import posixpath
import re
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from edl.errors import Refused

#: Control characters would end an FTP command, and Windows servers take a backslash for a slash.
UNSAFE = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")
DRAFT = re.compile(r"loadbay-[0-9a-f]{32}\.part")
LONGEST_PATH = 1000


@dataclass(frozen=True)
class RemoteFile:
    path: str
    name: str
    #: Only a web server may leave the size, the time or the version unknown.
    size: int | None
    modified: datetime | None
    #: Differs once the file has changed. Empty if that cannot be told.
    version: str

    @classmethod
    def at(cls, path: str, size: int | None, modified: datetime | float | None, etag: str = "") -> Self:
        """Describe a file. Without an ETag, its size and time are its version."""
        if size is None or modified is None:
            raise Refused(f'The server gives no size and time for "{path}". Check the storage\'s address.')
        if not isinstance(modified, datetime):
            modified = datetime.fromtimestamp(modified, UTC)
        version = etag.strip('"') or f"{size}@{modified.isoformat()}"
        return cls(path, posixpath.basename(path), size, modified, version)


def clean_path(path: str) -> str:
    """Return the path as "/folder/name", or refuse one that could lead out of the root."""
    if len(path) > LONGEST_PATH:
        raise Refused(f"A path may have at most {LONGEST_PATH} characters.")
    if UNSAFE.search(path):
        raise Refused(f"The path {path!r} holds a backslash or a control character. Write it like /in/a.csv.")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    # Windows drops the spaces at the end of a name.
    if any(part.rstrip(" ") == ".." for part in parts):
        raise Refused(f'The path "{path}" holds "..". Write it from the storage\'s root, like /in/a.csv.')
    return "/" + "/".join(parts)


def is_plain_name(name: str) -> bool:
    """Say whether a name from a listing stands for one entry of the listed folder, and nothing else."""
    return "/" not in name and name.rstrip(" ") not in ("", ".", "..") and not UNSAFE.search(name)


def draft_beside(path: str) -> str:
    # It has no dot in front, because many FTP servers forbid such names.
    return posixpath.join(posixpath.dirname(path), f"loadbay-{uuid.uuid4().hex}.part")


def folders_above(path: str) -> list[str]:
    """For "/a/b/c.csv", return "/a" and "/a/b"."""
    return [path[:end] for end, character in enumerate(path) if character == "/" and end]


def under(root: str, path: str) -> str:
    return root.rstrip("/") + path.rstrip("/") or "/"
