"""The parts of a workbook's zip that calamine does not show: where sheets lie, formats, and text sizes."""

import posixpath
import re
import zipfile
from array import array
from collections.abc import Iterator
from functools import partial
from typing import Any

from lxml import etree

from datasources.formats.xml.document import SAFE_PARSING, Element
from edl.data.limits import check_expansion
from edl.errors import BadInput

MAX_EXPANDED_BYTES = 2**30
#: calamine holds every part but the sheets whole, and small entries cost it more than their bytes.
MAX_TEXTS_BYTES = 256 * 2**20
MAX_SETTINGS_BYTES = 32 * 2**20
_TEXT_START = re.compile(rb"<(?:[^\s<>:]+:)?si[\s/>]")
_PADDED = re.compile(r"(0{2,})(;.*)?")


class Package:
    def __init__(self, archive: zipfile.ZipFile, packed_size: int) -> None:
        self._archive = archive
        self._parts = {_normal(part.filename): part for part in archive.infolist()}
        if len(self._parts) != len(archive.infolist()):
            raise zipfile.BadZipFile("two of its parts have one name")
        expanded = sum(part.file_size for part in archive.infolist())
        check_expansion(packed_size, expanded, "The workbook")
        if expanded > MAX_EXPANDED_BYTES:
            raise _too_large("it expands", MAX_EXPANDED_BYTES)
        targets = {each.get("Type", "").rpartition("/")[2]: each for each in self._relations("")}
        main = targets.get("officeDocument")
        self._workbook = _normal("xl/workbook.xml" if main is None else main.get("Target", ""))
        self._folder = posixpath.dirname(self._workbook)
        if self._workbook not in self._parts or not self._workbook.endswith(".xml"):
            raise BadInput("The file is not an xlsx workbook. Save it as xlsx, or choose its own format.")

    def chunks(self, name: str) -> Iterator[bytes]:
        """A part's bytes, cut after rows. zipfile fails a part that is longer than the archive says."""
        rest = b""
        with self._archive.open(self._parts[name]) as part:
            for piece in iter(partial(part.read, 2**20), b""):
                rest += piece
                if (cut := rest.rfind(b"row>") + 4) >= 4:
                    yield rest[:cut]
                    rest = rest[cut:]
                elif len(rest) > MAX_SETTINGS_BYTES:
                    raise _too_large("one row expands", MAX_SETTINGS_BYTES)
        yield rest

    def sheet_part(self, sheet: str) -> str:
        targets = {each.get("Id"): each.get("Target", "") for each in self._relations(self._workbook)}
        for listed in self._elements(self._workbook, "sheet"):
            if listed.get("name") == sheet:
                link = next((value for name, value in listed.items() if name.endswith("}id")), None)
                target = targets.get(link, "")
                for name in (posixpath.join(self._folder, target), target):
                    if _normal(name) in self._parts:
                        return _normal(name)
        raise zipfile.BadZipFile(f'the sheet "{sheet}" is missing')

    def padded_styles(self) -> dict[str, int]:
        """The width of each style that shows numbers with leading zeros, by the style's number."""
        name = posixpath.join(self._folder, "styles.xml")
        widths = {
            each.get("numFmtId"): len(found[1])
            for group in self._elements(name, "numFmts")
            for each in group
            if (found := _PADDED.fullmatch(each.get("formatCode", "")))
        }
        styles = [each.get("numFmtId") for group in self._elements(name, "cellXfs") for each in group]
        return {str(number): widths[style] for number, style in enumerate(styles) if style in widths}

    def text_lengths(self) -> array:
        """The bytes that each shared text takes, with its markup."""
        content = self._read(posixpath.join(self._folder, "sharedstrings.xml"), MAX_TEXTS_BYTES)
        lengths, start = array("I"), None
        for found in _TEXT_START.finditer(content):
            if start is not None:
                lengths.append(found.start() - start)
            start = found.start()
        lengths.append(len(content) - (start or 0))
        return lengths

    def _relations(self, name: str) -> list[Element]:
        folder, file = posixpath.split(name)
        return self._elements(posixpath.join(folder, "_rels", f"{file}.rels"), "Relationship")

    def _elements(self, name: str, tag: str) -> list[Any]:
        content = self._read(name, MAX_SETTINGS_BYTES).strip()
        parser = etree.XMLParser(**SAFE_PARSING)
        return list(etree.fromstring(content, parser).iter("{*}" + tag)) if content else []

    def _read(self, name: str, limit: int) -> bytes:
        if (part := self._parts.get(name)) is None:
            return b""
        if part.file_size > limit:
            raise _too_large(f"its part {part.filename} expands", limit)
        with self._archive.open(part) as file:
            return file.read(part.file_size + 1)


def _normal(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/").lower()


def _too_large(what: str, limit: int) -> BadInput:
    return BadInput(
        f"The workbook is too large: {what} to more than {limit // 2**20:,} MB. Split it, or save it as CSV."
    )
