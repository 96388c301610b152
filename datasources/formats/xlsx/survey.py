"""A look at a sheet's XML before calamine reads it.

calamine fills the whole rectangle around a sheet's values in memory, and copies a shared text into every
cell that uses it. It shows neither number formats nor formulas that lack a result.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from string import ascii_uppercase
from typing import Any

from lxml import etree

from datasources.formats.xlsx.package import Package
from datasources.formats.xml.document import SAFE_PARSING, Element, local_name
from edl.errors import BadInput

MAX_CELLS = 25_000_000
#: Above this many cells, a rectangle must have a value in one cell of fifty.
MAX_EMPTY_CELLS = 4_000_000
MAX_TEXT_BYTES = 2**30

# Each pattern starts with a literal, which Python finds several times faster than one of a set.
_OTHER_CELLS = re.compile(rb'<c(?! r=")[\s/>]'), re.compile(rb":c[\s/>]")
_USUAL_CELL = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,7})"(?: s="\d+")?(?: t="s"><v>(\d{1,9})</v>|(?: t="[^s"]\w*"| t="str")? ?/?>)'
)
_NO_RESULT = re.compile(rb"</f>(?!<v>[^<])|<f(?:\s[^<>]*)?/>(?!<v>[^<])")
_REFERENCE = re.compile(r"([A-Za-z]{1,3})(\d{1,7})")


def cell_name(row: int, column: int) -> str:
    """The name of a cell whose row and column count from 1."""
    letters = ""
    while column:
        column, letter = divmod(column - 1, 26)
        letters = ascii_uppercase[letter] + letters
    return f"{letters}{row}"


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - 64
    return number


class Survey:
    """Refuses a sheet that would exhaust memory. Rows and columns count from 1."""

    def __init__(self, package: Package, sheet: str, text_lengths: array) -> None:
        #: By row, the column and width of each number that is shown with leading zeros.
        self.padded: dict[int, list[tuple[int, int]]] = defaultdict(list)
        #: By row, the first column with a formula that was never calculated.
        self.uncalculated: dict[int, int] = {}
        self._sheet, self._lengths, self._styles = sheet, text_lengths, package.padded_styles()
        part = package.sheet_part(sheet)
        if self._styles or not self._is_plainly_fine(package.chunks(part)):
            self._inspect(package.chunks(part))

    def _is_plainly_fine(self, chunks: Iterable[bytes]) -> bool:
        """A quick look, which passes a small enough sheet that is written the way Excel writes it."""
        rows = columns = text_bytes = 0
        for chunk in chunks:
            cells = _USUAL_CELL.findall(chunk)
            if len(cells) != chunk.count(b'<c r="') or any(other.search(chunk) for other in _OTHER_CELLS):
                return False
            if b"<f" in chunk and _NO_RESULT.search(chunk):
                return False
            if cells:
                letters, numbers, texts = zip(*cells, strict=True)
                rows = max(rows, *map(int, set(numbers)))
                columns = max(columns, *(_column_number(each.decode()) for each in set(letters)))
                text_bytes += self._text_bytes(map(int, filter(None, texts)))
        return rows * columns <= MAX_EMPTY_CELLS and text_bytes <= MAX_TEXT_BYTES

    def _text_bytes(self, numbers: Iterable[int]) -> int:
        try:
            return sum(map(self._lengths.__getitem__, numbers))
        except IndexError:
            raise ValueError("a cell refers to a text that is missing") from None

    def _inspect(self, chunks: Iterable[bytes]) -> None:
        self._filled = self._copied = self._row = 0
        self._lowest = self._rightmost = (0, 0)
        parser: Any = etree.XMLPullParser(("end",), tag=("{*}row", "{*}sheetData"), **SAFE_PARSING)
        for chunk in chunks:
            parser.feed(chunk)
            for _, row in parser.read_events():
                self._inspect_row(row)
                row.clear()
                while local_name(row.tag) == "row" and (before := row.getprevious()) is not None:
                    if before.tag != row.tag:
                        raise ValueError("something other than a row stands among the rows")
                    del row.getparent()[0]
        parser.close()
        self._refuse_excess()

    def _inspect_row(self, element: Element) -> None:
        row = self._row = int(element.get("r") or self._row + 1)
        column = 0
        for cell in element.iter("{*}c"):
            column += 1
            if reference := cell.get("r"):
                if not (found := _REFERENCE.fullmatch(reference)):
                    raise ValueError(f'"{reference[:20]}" is not the name of a cell')
                row, column = int(found[2]), _column_number(found[1])
            if not len(cell):
                continue
            parts = {local_name(part.tag): part.text for part in cell[:]}
            kind, value = cell.get("t", "n"), parts.get("v")
            if "f" in parts and not value and "is" not in parts and (kind != "str" or "v" not in parts):
                self.uncalculated.setdefault(row, column)
            elif value and kind == "s":
                self._copied += self._text_bytes([int(value)])
            elif value and kind == "n" and (width := self._styles.get(cell.get("s"))):
                self.padded[row].append((column, width))
            self._filled += 1
            if row > self._lowest[0]:
                self._lowest = row, column
            if column > self._rightmost[1]:
                self._rightmost = row, column

    def _refuse_excess(self) -> None:
        area = self._lowest[0] * self._rightmost[1]
        if area > max(MAX_EMPTY_CELLS, 50 * self._filled):
            strays = " and ".join(dict.fromkeys([cell_name(*self._lowest), cell_name(*self._rightmost)]))
            raise BadInput(
                f'The sheet "{self._sheet}" is nearly empty, yet reaches as far as {strays}. '
                "Delete the stray cells outside the table, and save the workbook again."
            )
        if area > MAX_CELLS or self._copied > MAX_TEXT_BYTES:
            raise BadInput(
                f'The sheet "{self._sheet}" has more than {MAX_CELLS:,} cells or '
                f"{MAX_TEXT_BYTES // 2**20:,} MB of text. Split it, or save it as CSV."
            )
