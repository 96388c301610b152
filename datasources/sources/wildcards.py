"""Which files a file name with wildcards means, and in what order."""

import fnmatch
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from datasources.storages import RemoteFile

#: How programs mark hidden files, locks, and transfers under way.
_PREFIXES = (".", "~$")
_SUFFIXES = (".part", ".partial", ".filepart", ".tmp", ".crdownload")


def has_wildcard(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def matcher(pattern: str) -> Callable[[str], bool]:
    """`*` is any text and `?` one character, in any case. A temporary name matches only if asked for."""
    pattern = pattern.lower()
    expression = re.compile(fnmatch.translate(pattern.replace("[", "[[]")))
    prefixes = tuple(prefix for prefix in _PREFIXES if not pattern.startswith(prefix))
    suffixes = tuple(suffix for suffix in _SUFFIXES if not pattern.endswith(suffix))

    def matches(name: str) -> bool:
        name = name.lower()
        return bool(expression.match(name)) and not name.startswith(prefixes) and not name.endswith(suffixes)

    return matches


def oldest_first(files: Iterable[RemoteFile]) -> list[RemoteFile]:
    """Files of the same time go by name, with data9 before data10."""
    return sorted(files, key=lambda file: age(file.path, file.modified))


def age(path: str, modified: datetime | None) -> tuple[datetime, str, str]:
    padded = re.sub(r"[0-9]+", lambda number: number[0].zfill(30), path)
    return modified or datetime.min.replace(tzinfo=UTC), padded, path
