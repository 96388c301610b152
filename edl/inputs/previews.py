"""The start of a Request's stored input, for people to look at."""

import io
from contextlib import suppress
from typing import Any

from edl.data.text import marked_charset
from edl.inputs.locations import storage_locations
from edl.models import Request


class _Full(BaseException):
    """Not an Exception, which a storage location would report as its own failure."""


class _Start(io.BytesIO):
    """Stops the storage location once it has written enough."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def write(self, data: Any) -> int:
        written = super().write(data[: self.size - self.tell()])
        if self.tell() >= self.size:
            raise _Full
        return written


def is_kept(request: Request) -> bool:
    kept = {location.search_key for location in storage_locations if location.keeps}
    return bool(request.input_reference) and request.storage_location in kept


def start_of(request: Request, size: int) -> str | None:
    """The first bytes as text, or None for a workbook, an archive or other binary data."""
    start = _Start(size)
    with suppress(_Full):
        storage_locations[request.storage_location]().fetch(request.input_reference, start)
    head = start.getvalue()
    if head.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        return None
    charset = marked_charset(head) or request.reading.get("used", {}).get("charset") or "utf-8"
    text = head.decode(charset, "replace").removeprefix("\ufeff")
    return None if "\0" in text else text
