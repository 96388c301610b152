"""The survey of an .xlsb workbook, from the binary records that [MS-XLSB] describes."""

import zipfile
from collections.abc import Iterator
from struct import unpack_from

from datasources.formats.xlsx.limits import BINARY_MB, ENTRIES, SHEETS
from datasources.formats.xlsx.package import Package
from datasources.formats.xlsx.survey import Survey, padded_styles
from edl.data.limits import MB
from edl.errors import BadInput

_ROW, _RK, _REAL, _SHARED_TEXT, _NUMBER_FORMULA, _LAST_CELL = 0, 2, 5, 7, 9, 11
_TEXT, _FORMAT, _XF, _RICH_TEXT, _SHEET, _CALCULATION, _CELL_XFS = 19, 44, 47, 62, 156, 157, 617
#: These state no column, and calamine passes over them.
_SHORT_CELLS = range(13, 19)


class XlsbSurveyor:
    """Checks the parts that calamine takes in whole. It reads a sheet only when asked for it."""

    def __init__(self, package: Package) -> None:
        self._package, self._records_left, self._bytes = package, ENTRIES.value, 0
        links, self._asks_to_recalculate = {}, False
        for kind, data in self._records(package.workbook):
            if kind == _SHEET:
                link, end = _text(data, 8)
                links[_text(data, end)[0]] = link
            elif kind == _CALCULATION:
                self._asks_to_recalculate = bool(data[24] & 1)
        SHEETS.check(len(links), "The workbook")
        self._parts = dict(zip(links, package.sheet_parts(list(links.values())), strict=True))
        formats: dict[bytes, str] = {}
        styles: list[bytes] = []
        for kind, data in self._records(package.beside_workbook("styles.bin")):
            if kind == _FORMAT:
                formats[data[:2]] = _text(data, 2)[0]
            elif kind == _CELL_XFS:  # Those before it are named styles, which cells do not refer to.
                styles.clear()
            elif kind == _XF:
                styles.append(data[2:4])
        self._widths = padded_styles(formats, styles)
        texts = self._records(package.beside_workbook("sharedstrings.bin"))
        self._text_lengths = [len(data) for kind, data in texts if kind == _TEXT]

    def survey(self, sheet: str, place: int) -> Survey:
        if not (part := self._parts.get(sheet)):
            raise zipfile.BadZipFile(f'the sheet "{sheet}" is missing')
        survey, row = Survey(sheet), 1
        for kind, data in self._records(part):
            if kind == _ROW:
                row = unpack_from("<I", data)[0] + 1
            elif _RK <= kind <= _LAST_CELL or kind == _RICH_TEXT:
                column, style = unpack_from("<II", data)
                survey.filled += 1
                survey.reach(row, column := column + 1)
                if kind == _SHARED_TEXT:
                    survey.copied += self._text_lengths[unpack_from("<I", data, 8)[0]]
                elif kind in (_RK, _REAL, _NUMBER_FORMULA) and (width := self._widths.get(style & 0xFFFFFF)):
                    survey.padded[row].append((column, width))
                if kind == _NUMBER_FORMULA and self._asks_to_recalculate and not any(data[8:16]):
                    survey.zero_formulas.setdefault(row, (column, ""))
            elif kind in _SHORT_CELLS:
                raise BadInput(
                    f'The sheet "{sheet}" has cells in a shortened form that cannot be read. Save it as xlsx.'
                )
        survey.refuse_excess()
        return survey

    def _records(self, part: str) -> Iterator[tuple[int, bytes]]:
        """The kind and data of each record. Its kind and its size are written seven bits to a byte."""
        self._bytes += self._package.size(part)
        BINARY_MB.check(self._bytes / MB, "The workbook")
        content, at = self._package.content(part, BINARY_MB.value * MB), 0
        while at < len(content):
            kind, size, at = content[at], content[at + 1], at + 2
            if kind & 0x80:
                kind, size, at = kind & 0x7F | (size & 0x7F) << 7, content[at], at + 1
            shift = 7
            while size >> shift and shift < 28:
                size, at, shift = size ^ 1 << shift | content[at] << shift, at + 1, shift + 7
            if at + size > len(content):
                raise EOFError(f"its part {part} ends too early")
            self._records_left -= 1
            if self._records_left < 0:
                raise ENTRIES.error("The workbook")
            yield kind, content[at : (at := at + size)]


def _text(data: bytes, start: int) -> tuple[str, int]:
    """The text that starts with its length at this place, and where it ends. A length of -1 is no text."""
    end = start + 4 + 2 * max(unpack_from("<i", data, start)[0], 0)
    return data[start + 4 : end].decode("utf-16-le", "replace"), end
