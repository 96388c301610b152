"""Any data that can be submitted, as a local file."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from edl.data.cells import to_json
from edl.data.types import Input
from edl.errors import Refused, lacks_room


@contextmanager
def as_input(data: Any, name: str = "", content_type: str = "") -> Iterator[Input]:
    """Take a Path, an upload or open file, bytes, text, a dict, or an iterable of dicts."""
    if isinstance(data, Input):
        yield Input(data.path, name or data.name, content_type or data.content_type)
        return
    if hasattr(data, "read"):
        name = name or Path(str(getattr(data, "name", "") or "")).name
        content_type = content_type or getattr(data, "content_type", "") or ""
        if hasattr(data, "temporary_file_path"):
            data = Path(data.temporary_file_path())
    if isinstance(data, Path) and data.is_file():
        yield Input(data, name or data.name, content_type)
        return
    with tempfile.NamedTemporaryFile(prefix="loadbay-") as spool:
        written_as = _write(data, spool)
        spool.flush()
        yield Input(Path(spool.name), name, written_as or content_type)


def is_items(data: Any) -> bool:
    """Whether the data is Python items, rather than a file in some format."""
    return isinstance(data, Iterable) and not (isinstance(data, str | bytes) or hasattr(data, "read"))


def _write(data: Any, spool: IO[bytes]) -> str:
    """Write the data, and return its content type if it had none before."""
    if is_items(data):
        if isinstance(data, Mapping):
            spool.write(to_json(data).encode())
            return "application/json"
        spool.write(b"[")
        for number, item in enumerate(data):
            spool.write(f"{',' if number else ''}\n{to_json(item)}".encode())
        spool.write(b"]")
        return "application/json"
    if isinstance(data, Path):
        try:
            with data.open("rb") as pipe:
                shutil.copyfileobj(pipe, spool)
        except OSError as error:
            if lacks_room(error):
                raise
            raise Refused(f"{data} cannot be read: {error.strerror}.") from error
    elif hasattr(data, "read"):
        while chunk := data.read(1 << 20):
            spool.write(chunk.encode() if isinstance(chunk, str) else chunk)
    elif isinstance(data, str | bytes):
        spool.write(data.encode() if isinstance(data, str) else data)
    elif data is not None:
        raise Refused(f"A {type(data).__name__} cannot be submitted. Turn it into data in Processor.accept.")
    return ""
