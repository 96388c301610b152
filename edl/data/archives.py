"""Unpacks gzip, and a zip that holds one data file."""

import gzip
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO

from edl.data.limits import MB, check_expansion
from edl.data.types import Input
from edl.errors import BadInput, lacks_room

_MOST_LAYERS = 3
_DOCUMENT_PARTS = {"[content_types].xml", "xl/workbook.xml", "xl/workbook.bin", "mimetype"}
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
# What suppliers pack beside their data. Such a file counts only where the zip holds nothing else.
_COMPANION_SUFFIXES = {".pdf", ".md", ".jpg", ".jpeg", ".png", ".gif", ".webp", ".xsd", ".dtd"}
_COMPANION_STEMS = {"readme", "license", "licence"}


@contextmanager
def unpacked(source: Input) -> Iterator[Input]:
    """Give the data file that the input holds, or the input itself if it is no archive."""
    packed_size = source.path.stat().st_size
    with ExitStack() as cleanup:
        for _ in range(_MOST_LAYERS + 1):
            try:
                with ExitStack() as opened:
                    member = _open_member(source, opened)
                    if member is None:
                        break
                    name, stream = member
                    folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="loadbay-"))
                    source = Input(Path(folder, "unpacked"), name)
                    with source.path.open("wb") as copy:
                        while chunk := stream.read(MB):
                            check_expansion(packed_size, copy.tell() + len(chunk))
                            copy.write(chunk)
            except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, ValueError):
                raise BadInput("The archive is cut off or damaged. Send it again.") from None
            except NotImplementedError:
                raise BadInput("The zip is packed by an unusual method. Pack it with Deflate.") from None
            except OSError as error:
                if lacks_room(error):
                    raise
                raise BadInput(f"The archive could not be unpacked: {error.strerror or error}.") from None
        else:
            raise BadInput(f"The input is packed more than {_MOST_LAYERS} times over. Pack it only once.")
        yield source


def is_unpackable(member: zipfile.ZipInfo) -> bool:
    """zipfile unpacks bzip2 and LZMA with no bound on memory, whatever size the archive states."""
    return member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def _open_member(source: Input, opened: ExitStack) -> tuple[str, IO[bytes] | BufferedIOBase] | None:
    with source.path.open("rb") as file:
        magic = file.read(4)
    if magic.startswith(b"\x1f\x8b"):
        name, _, suffix = source.name.rpartition(".")
        inner = name if suffix.lower() in ("gz", "gzip") else source.name
        return inner, opened.enter_context(gzip.open(source.path))
    if magic not in (b"PK\x03\x04", b"PK\x05\x06"):
        return None
    archive = opened.enter_context(zipfile.ZipFile(source.path))
    if any(name.lower() in _DOCUMENT_PARTS for name in archive.namelist()):
        return None
    member = _data_file(archive)
    if member.flag_bits & 1:
        raise BadInput("The zip is protected by a password. Send it without one.")
    if not is_unpackable(member):
        raise NotImplementedError
    check_expansion(source.path.stat().st_size, member.file_size)
    return _path(member).name, opened.enter_context(archive.open(member))


def _data_file(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    files = [
        member
        for member in archive.infolist()
        if not member.filename.endswith(("/", "\\"))
        and not any(part.lower() in _CLUTTER for part in _path(member).parts)
        and not _path(member).name.startswith((".", "~$"))
    ]
    files = [
        member
        for member in files
        if _path(member).suffix.lower() not in _COMPANION_SUFFIXES
        and _path(member).stem.lower() not in _COMPANION_STEMS
    ] or files
    if not files:
        raise BadInput("The zip holds no file.")
    if len(files) > 1:
        names = ", ".join(member.filename for member in files[:5]) + (", …" if len(files) > 5 else "")
        raise BadInput(f"The zip holds {len(files):,} files ({names}). Send one data file at a time.")
    return files[0]


def _path(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/"))
