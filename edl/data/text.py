"""An input's text, in whatever character set, as chunks of UTF-8."""

import codecs
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from edl.data.limits import MB
from edl.data.types import Input, Reading
from edl.errors import BadInput

_SAMPLE_BYTES = 64_000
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


def utf8_chunks(source: Input, reading: Reading, charset: str = "", size: int = MB) -> Iterator[bytes]:
    """Yield the text without its byte order mark. Records the character set and the progress."""
    total = source.path.stat().st_size
    with source.path.open("rb") as file:
        charset = marked_charset(file.read(4)) or charset or _detect(source.path)
        reading.used["charset"] = charset
        is_utf8 = codecs.lookup(charset).name in ("utf-8", "utf-8-sig")
        decoder = codecs.getincrementaldecoder("utf-8" if is_utf8 else charset)()
        file.seek(0)
        if file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        while True:
            chunk = file.read(size)
            reading.progress = file.tell() / total if total else 1.0
            state = decoder.getstate()
            try:
                if not is_utf8:
                    yield decoder.decode(chunk, not chunk).encode()
                elif chunk.isascii() and not state[0]:
                    yield chunk
                else:
                    decoder.decode(chunk, not chunk)
                    whole = state[0] + chunk
                    yield whole[: len(whole) - len(decoder.getstate()[0])]
            except UnicodeDecodeError as error:
                decoder.setstate((b"", state[1]))
                yield decoder.decode(error.object[: error.start]).encode()
                found = error.object[error.start : error.end].hex(" ").upper()
                raise TextFault(
                    f"the bytes {found} are not {charset} text. Set the character set that the file"
                    " was saved in, or save it again as UTF-8."
                ) from None
            except UnicodeError as error:
                raise TextFault(f"the text is not {charset} ({error}). Set its character set.") from None
            if not chunk:
                return


def _detect(path: Path) -> str:
    """Only lines with more than ASCII tell character sets apart, however late they come."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
        if b"\0" not in sample[:4]:  # UTF-16 with no mark has zeros, and no lines to cut at.
            file.seek(0)
            sample = b""
            for chunk in iter(partial(file.read, MB), b""):
                chunk += file.readline(MB)
                if not chunk.isascii():
                    lines = [line for line in chunk.splitlines(keepends=True) if not line.isascii()]
                    if not sample and _is_utf8(lines[0]):
                        return "utf-8"
                    sample += b"".join(lines)
                    if len(sample) >= _SAMPLE_BYTES:
                        break
    if not sample:
        return "utf-8"
    import chardet

    return (chardet.detect(sample, prefer_superset=True)["encoding"] or "utf-8").lower()


def _is_utf8(line: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(line)
    except UnicodeDecodeError:
        return False
    return True
