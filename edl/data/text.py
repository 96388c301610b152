"""An input's text, in whatever character set, as chunks of UTF-8."""

import codecs
from collections.abc import Iterator
from functools import partial
from io import BufferedReader, BytesIO
from itertools import chain
from typing import IO

import polars as pl

from edl.data.charsets import detect_charset
from edl.data.limits import MB
from edl.data.types import Input, Reading
from edl.errors import BadInput

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class TextFault(BadInput):
    """Raised after all the text before the fault, so that the reader can tell where it stands."""

    def at(self, place: str) -> BadInput:
        return BadInput(f"{place}: {self}")


def marked_charset(head: bytes) -> str:
    """The character set that a byte order mark states, if the input starts with one."""
    return next((charset for mark, charset in _MARKS.items() if head.startswith(mark)), "")


def count_byte(data: bytes, byte: bytes) -> int:
    """The same as `data.count(byte)`, in a third of the time."""
    return int((pl.Series([data]).cast(pl.List(pl.UInt8)).explode() == ord(byte)).sum())


def utf8_chunks(source: Input, reading: Reading, charset: str = "", size: int = MB) -> Iterator[bytes]:
    """Yield the text without its byte order mark. Records the character set and the progress."""
    total = source.path.stat().st_size
    with source.path.open("rb") as file:
        charset = (
            marked_charset(file.peek(4))
            or charset
            or detect_charset(source.path, reading.remembered.get("charset", ""))
        )
        reading.used["charset"] = charset
        is_utf8 = codecs.lookup(charset).name in ("utf-8", "utf-8-sig")
        try:
            for chunk in _checked(file, size) if is_utf8 else _recoded(file, size, charset):
                reading.progress = file.tell() / total if total else 1.0
                yield chunk
        except UnicodeDecodeError as error:
            found = error.object[error.start : error.end].hex(" ").upper()
            raise TextFault(
                f"the bytes {found} are not {charset} text. Set the character set that the file"
                " was saved in, or save it again as UTF-8."
            ) from None
        except UnicodeError as error:
            raise TextFault(f"the text is not {charset} ({error}). Set its character set.") from None


def _checked(file: BufferedReader, size: int) -> Iterator[bytes]:
    if file.peek(3).startswith(codecs.BOM_UTF8):
        file.seek(3)
    while chunk := file.read(_up_to_a_line_end(file, size)):
        for _ in range(3):
            if b"\x80" <= file.peek(1)[:1] < b"\xc0":  # The rest of a character that the chunk cuts.
                chunk += file.read(1)
        try:
            # polars checks UTF-8 several times as fast as Python decodes it.
            if not chunk.isascii():
                pl.Series([chunk]).cast(pl.String)
        except pl.exceptions.PolarsError:
            yield from _recoded(BytesIO(chunk), len(chunk), "utf-8")
        yield chunk


def _up_to_a_line_end(file: BufferedReader, size: int) -> int:
    """About `size` bytes. A reader that gets whole lines need not join chunks, and copy them for it."""
    start = file.tell()
    file.seek(start + size)
    size += len(file.readline(size // 64))
    file.seek(start)
    return size


def _recoded(file: IO[bytes], size: int, charset: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(charset)()
    for chunk in chain(iter(partial(file.read, size), b""), [b""]):
        _, state = decoder.getstate()
        try:
            yield decoder.decode(chunk, final=not chunk).encode()
        except UnicodeDecodeError as error:
            decoder.setstate((b"", state))
            yield decoder.decode(error.object[: error.start]).encode()
            raise
