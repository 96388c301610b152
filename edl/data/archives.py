"""Unpacks gzip, and one data file of a zip."""

import fnmatch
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
_PACKED = {".zip", ".gz"}
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
# What suppliers pack beside their data. Such a file counts only where the zip holds nothing else.
_COMPANION_SUFFIXES = {".pdf", ".md", ".jpg", ".jpeg", ".png", ".gif", ".webp", ".xsd", ".dtd"}
_COMPANION_STEMS = {"readme", "license", "licence"}


@contextmanager
def unpacked(source: Input, pattern: str = "") -> Iterator[Input]:
    """Give the data file that the input holds, or the input itself if it is no archive.

    `pattern` chooses among the files of a zip.
    """
    packed_size = source.path.stat().st_size
    with ExitStack() as cleanup:
        for _ in range(_MOST_LAYERS + 1):
            try:
                with ExitStack() as opened:
                    member = _open_member(source, opened, pattern)
                    if member is None:
                        break
                    name, stream = member
                    pattern = "" if _matches(name, pattern) else pattern
                    folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="loadbay-"))
                    source = Input(Path(folder, "unpacked"), PurePosixPath(name).name)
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


def _open_member(
    source: Input, opened: ExitStack, pattern: str
) -> tuple[str, IO[bytes] | BufferedIOBase] | None:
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
    member = _data_file(archive, pattern)
    if member.flag_bits & 1:
        raise BadInput("The zip is protected by a password. Send it without one.")
    if not is_unpackable(member):
        raise NotImplementedError
    check_expansion(source.path.stat().st_size, member.file_size)
    return str(_path(member)), opened.enter_context(archive.open(member))


def _data_file(archive: zipfile.ZipFile, pattern: str) -> zipfile.ZipInfo:
    files = [
        member
        for member in archive.infolist()
        if not member.filename.endswith(("/", "\\"))
        and not any(part.lower() in _CLUTTER for part in _path(member).parts)
        and not _path(member).name.startswith((".", "~$"))
    ]
    if not files:
        raise BadInput("The zip holds no file.")
    matching = [member for member in files if _matches(str(_path(member)), pattern)]
    data = _without_companions(matching or files)
    # The pattern may be meant for the files of an archive inside this one.
    if pattern and not matching and not (len(data) == 1 and _path(data[0]).suffix.lower() in _PACKED):
        raise BadInput(
            f'No file in the zip matches "{pattern}". It holds {_listed(data)}. Check the option member.'
        )
    if len(data) > 1 and pattern:
        raise BadInput(
            f'"{pattern}" matches {_listed(data)} in the zip. Set the option member to match only one.'
        )
    if len(data) > 1:
        raise BadInput(
            f"The zip holds {_listed(data)}. Choose one with the option member, by its name or a pattern."
        )
    return data[0]


def _matches(path: str, pattern: str) -> bool:
    """`*` is any text and `?` one character, in any case. The pattern may leave out the folders before it."""
    pattern = pattern.lower().replace("\\", "/").lstrip("/").replace("[", "[[]")
    return bool(pattern) and fnmatch.fnmatchcase(f"/{path.lower()}", f"*/{pattern}")


def _without_companions(files: list[zipfile.ZipInfo]) -> list[zipfile.ZipInfo]:
    return [
        member
        for member in files
        if _path(member).suffix.lower() not in _COMPANION_SUFFIXES
        and _path(member).stem.lower() not in _COMPANION_STEMS
    ] or files


def _listed(files: list[zipfile.ZipInfo]) -> str:
    names = ", ".join(member.filename for member in files[:10]) + (", …" if len(files) > 10 else "")
    return f"{len(files):,} {'file' if len(files) == 1 else 'files'} ({names})"


def _path(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/"))
