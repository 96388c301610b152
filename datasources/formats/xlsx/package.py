"""The parts of a workbook's zip that calamine does not show: where sheets lie, formats, and text sizes."""

import posixpath
import re
import zipfile
from array import array
from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl
from lxml import etree

from datasources.formats.xml.document import SAFE_PARSING, Element
from edl.data.archives import is_unpackable
from edl.data.limits import check_expansion
from edl.errors import BadInput

MAX_EXPANDED_BYTES = 2**30
#: calamine holds every part but the sheets whole, and small entries cost it more than their bytes.
MAX_TEXTS_BYTES = 256 * 2**20
MAX_SETTINGS_BYTES = 32 * 2**20
MAX_TEXTS = 10_000_000
MAX_SETTINGS = 2_000_000
_TEXT_START = re.compile(rb"<(?:[^\s<>:]+:)?si[\s/>]")
_PADDED = re.compile(r"(0{2,})(;.*)?")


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
        targets = {each.get("Type", "").rpartition("/")[2]: each for each in self._relations("")}
        main = targets.get("officeDocument")
        self._workbook = _normal("xl/workbook.xml" if main is None else main.get("Target", ""))
        self._folder = posixpath.dirname(self._workbook)
        if self._workbook not in self._parts or not self._workbook.endswith(".xml"):
            raise BadInput("The file is not an xlsx workbook. Save it as xlsx, or choose its own format.")
        # These check their parts, before calamine takes them in whole.
        self._links = {each.get("Id"): each.get("Target", "") for each in self._relations(self._workbook)}
        self._sheets = {
            each.get("name"): dict(each.items()) for each in self._elements(self._workbook, "sheet")
        }
        self.padded_styles, self.text_lengths = self._padded_styles(), self._text_lengths()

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

    def sheet_part(self, sheet: str) -> str:
        link = next(
            (value for name, value in self._sheets.get(sheet, {}).items() if name.endswith("}id")), None
        )
        target = self._links.get(link, "")
        for name in map(_normal, (posixpath.join(self._folder, target), target)):
            if name in self._parts:
                return name
        raise zipfile.BadZipFile(f'the sheet "{sheet}" is missing')

    def _padded_styles(self) -> dict[str, int]:
        """The width of each style that shows numbers with leading zeros, by the style's number."""
        groups = self._elements(posixpath.join(self._folder, "styles.xml"), "numFmts", "cellXfs")
        widths = {
            each.get("numFmtId"): len(found[1])
            for group in groups
            for each in group
            if (found := _PADDED.fullmatch(each.get("formatCode", "")))
        }
        styles = [each.get("numFmtId") for group in groups if group.tag.endswith("cellXfs") for each in group]
        return {str(number): widths[style] for number, style in enumerate(styles) if style in widths}

    def _text_lengths(self) -> pl.Series:
        """The bytes that each shared text takes, with its markup."""
        name = posixpath.join(self._folder, "sharedstrings.xml")
        # The first entry is for what stands before the first text.
        lengths = array("I", [0])
        for chunk in self.chunks(name, b">") if self.size(name, MAX_TEXTS_BYTES) else ():
            continued, *started = map(len, _TEXT_START.split(chunk))
            lengths[-1] += continued
            lengths.extend(started)
            if len(lengths) > MAX_TEXTS + 1:
                raise too_many(MAX_TEXTS, "different texts")
        return pl.Series(lengths, dtype=pl.UInt32)[1:]

    def _relations(self, name: str) -> list[Element]:
        folder, file = posixpath.split(name)
        return self._elements(posixpath.join(folder, "_rels", f"{file}.rels"), "Relationship")

    def _elements(self, name: str, *tags: str) -> list[Any]:
        if not (size := self.size(name, MAX_SETTINGS_BYTES)):
            return []
        with self._archive.open(self._parts[name]) as file:
            content = file.read(size + 1).strip()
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


def _normal(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/").lower()


def _too_large(what: str, limit: int) -> BadInput:
    return BadInput(
        f"The workbook is too large: {what} to more than {limit // 2**20:,} MB. Split it, or save it as CSV."
    )


def too_many(limit: int, things: str) -> BadInput:
    return BadInput(f"The workbook has more than {limit:,} {things}. Split it, or save it as CSV.")
