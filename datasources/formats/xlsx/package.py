"""The parts of a workbook that is a zip: .xlsx, .xlsb or .ods."""

import posixpath
import zipfile
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from lxml import etree

from datasources.formats.xlsx.survey import too_many
from datasources.formats.xml.document import SAFE_PARSING, Element
from edl.data.archives import is_unpackable
from edl.data.limits import check_expansion
from edl.errors import BadInput

MAX_EXPANDED_BYTES = 2**30
#: calamine holds every part but the sheets whole, and small entries cost it more than their bytes.
MAX_SETTINGS_BYTES = 32 * 2**20
MAX_SETTINGS = 2_000_000


class Package:
    def __init__(self, archive: zipfile.ZipFile, packed_size: int) -> None:
        self._archive = archive
        self._parts = {_normal(part.filename): part for part in archive.infolist()}
        if len(self._parts) != len(archive.infolist()):
            raise zipfile.BadZipFile("two of its parts have one name")
        if not all(map(is_unpackable, archive.infolist())):
            raise zipfile.BadZipFile("it is packed by an unusual method")
        expanded = sum(part.file_size for part in archive.infolist())
        check_expansion(packed_size, expanded, "The workbook")
        if expanded > MAX_EXPANDED_BYTES:
            raise _too_large("it expands", MAX_EXPANDED_BYTES)

    def __contains__(self, name: str) -> bool:
        return name in self._parts

    @cached_property
    def workbook(self) -> str:
        """The name of the part that lists the sheets of an .xlsx or .xlsb workbook."""
        targets = {each.get("Type", "").rpartition("/")[2]: each for each in self._relations("")}
        if (main := targets.get("officeDocument")) is not None:
            return _normal(main.get("Target", ""))
        return "xl/workbook.bin" if "xl/workbook.bin" in self else "xl/workbook.xml"

    def beside_workbook(self, name: str) -> str:
        return _normal(posixpath.join(posixpath.dirname(self.workbook), name))

    def sheet_parts(self, links: list[str]) -> list[str]:
        """The part that each of the workbook's links leads to, or "" for one that is missing."""
        targets = {each.get("Id"): each.get("Target", "") for each in self._relations(self.workbook)}
        parts = [
            next((name for name in (self.beside_workbook(target), _normal(target)) if name in self), "")
            for target in (targets.get(link, "") for link in links)
        ]
        if len(set(parts) - {""}) < len(parts) - parts.count(""):
            raise zipfile.BadZipFile("two of its sheets are one part")
        return parts

    def chunks(self, name: str, end: bytes = b"row>") -> Iterator[bytes]:
        """A part's bytes, cut after an `end`. zipfile fails a part that is longer than the archive says."""
        rest = b""
        with self._archive.open(self._parts[name]) as part:
            for piece in iter(partial(part.read, 2**20), b""):
                rest += piece
                if (cut := rest.rfind(end, -len(piece) - len(end))) >= 0:
                    yield rest[: cut + len(end)]
                    rest = rest[cut + len(end) :]
                elif len(rest) > MAX_SETTINGS_BYTES:
                    raise _too_large("one row, text or list of merged cells expands", MAX_SETTINGS_BYTES)
        yield rest

    def content(self, name: str, limit: int = MAX_SETTINGS_BYTES) -> bytes:
        """A whole part. A missing one is empty."""
        if not (size := self.size(name, limit)):
            return b""
        with self._archive.open(self._parts[name]) as file:
            return file.read(size + 1)

    def elements(self, name: str, *tags: str) -> list[Any]:
        content = self.content(name).strip()
        if content.count(b"<") > MAX_SETTINGS:
            raise too_many(MAX_SETTINGS, f"tags in its part {name}")
        parser = etree.XMLParser(**SAFE_PARSING)
        return list(etree.fromstring(content, parser).iter(*("{*}" + tag for tag in tags))) if content else []

    def size(self, name: str, limit: int = MAX_EXPANDED_BYTES) -> int:
        """A part's unpacked size, which must not pass the limit. A missing part has none."""
        part = self._parts.get(name)
        if part and part.file_size > limit:
            raise _too_large(f"its part {part.filename} expands", limit)
        return part.file_size if part else 0

    def _relations(self, name: str) -> list[Element]:
        folder, file = posixpath.split(name)
        return self.elements(posixpath.join(folder, "_rels", f"{file}.rels"), "Relationship")


def _normal(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/").lower()


def _too_large(what: str, limit: int) -> BadInput:
    return BadInput(
        f"The workbook is too large: {what} to more than {limit // 2**20:,} MB. Split it, or save it as CSV."
    )
