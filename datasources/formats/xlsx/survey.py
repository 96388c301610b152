"""A look at a sheet's XML before calamine reads it.

calamine fills the whole rectangle around a sheet's values in memory, and copies a shared text into every
cell that uses it. It shows neither number formats nor formulas that lack a result.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from string import ascii_uppercase, digits
from typing import Any

import polars as pl
from lxml import etree

from datasources.formats.xlsx.package import Package, too_many
from datasources.formats.xml.document import SAFE_PARSING, Element, local_name
from edl.errors import BadInput

MAX_CELLS = 25_000_000
#: Above this many cells, a rectangle must have a value in one cell of fifty.
MAX_EMPTY_CELLS = 4_000_000
MAX_TEXT_BYTES = 2**30
MAX_MERGES = 2_000_000

_ANY_CELL = r"[<:]c[\s/>]"
_USUAL_CELL = (
    r'<c r="[A-Z]{1,3}[0-9]{1,7}"(?: s="[0-9]+")?'
    r'(?: t="s"><v>[0-9]{1,9}</v>|(?: t="[a-rt-z][a-zA-Z]*"| t="str")? ?(?:/>|></c>|>))'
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

    def __init__(self, package: Package, sheet: str) -> None:
        #: By row, the column and width of each number that is shown with leading zeros.
        self.padded: dict[int, list[tuple[int, int]]] = defaultdict(list)
        #: By row, the first column with a formula that was never calculated.
        self.uncalculated: dict[int, int] = {}
        self._sheet, self._package, self._styles = sheet, package, package.padded_styles
        self._part = package.sheet_part(sheet)
        # Counting is several times as quick as even a glance, and a smaller part cannot hold too many values.
        if package.size(self._part) > MAX_CELLS * len("<c><v>1</v></c>") and (
            sum(chunk.count(b"</c>") for chunk in package.chunks(self._part)) > MAX_CELLS
        ):
            raise self._too_large()
        if not all(map(self._glance, self._chunks())):
            self._inspect()
        self._refuse_excess()

    def _chunks(self) -> Iterator[bytes]:
        """Start a pass over the sheet. It ends as soon as what has been seen is too much."""
        self._filled = self._copied = self._row = merges = 0
        self._lowest = self._rightmost = (0, 0)
        for chunk in self._package.chunks(self._part):
            if (merges := merges + chunk.count(b"mergeCell ")) > MAX_MERGES:
                raise too_many(MAX_MERGES, "merged ranges on a sheet")
            yield chunk
            if self._is_too_large:
                self._refuse_excess()

    def _glance(self, chunk: bytes) -> bool:
        """Take in rows that are written the way Excel writes them. False for any that need a closer look."""
        if b"<f" in chunk and _NO_RESULT.search(chunk):
            return False
        text = pl.Series([chunk.decode("latin-1")])
        cells = text.str.extract_all(_USUAL_CELL).explode().drop_nulls()
        if len(cells) != text.str.count_matches(_ANY_CELL)[0]:
            return False
        cells = cells.filter(~cells.str.ends_with("/>") & ~cells.str.ends_with("</c>"))
        if cells.is_empty():
            return True
        names, rest = cells.str.strip_prefix('<c r="').str.splitn('"', 2).struct.unnest()
        rows = names.str.strip_chars_start(ascii_uppercase).cast(pl.Int32)
        letters = names.str.strip_chars_end(digits)
        columns = letters.replace_strict({each: _column_number(each) for each in letters.unique()})
        for index in (rows.arg_max(), columns.arg_max()):
            self._reach(rows.item(index), columns.item(index))
        self._filled += len(cells)
        self._copy(
            rest.filter(rest.str.ends_with("</v>")).str.strip_suffix("</v>").str.split(">").list.last()
        )
        if self._styles:
            styles = rest.str.extract(r'^ s="([0-9]+)"(?: t="n")? ?>')
            widths = styles.replace_strict(self._styles, default=None)
            for row, column, width in (
                pl.DataFrame({"r": rows, "c": columns, "w": widths}).drop_nulls().rows()
            ):
                self.padded[row].append((column, width))
        return True

    def _reach(self, row: int, column: int) -> None:
        if row > self._lowest[0]:
            self._lowest = row, column
        if column > self._rightmost[1]:
            self._rightmost = row, column

    def _copy(self, numbers: pl.Series) -> None:
        """Count the shared texts with these numbers."""
        lengths, places = self._package.text_lengths, numbers.str.strip_chars().cast(pl.UInt32, strict=False)
        if not (places < len(lengths)).fill_null(False).all():
            raise ValueError("a cell refers to a text that is missing")
        self._copied += int(lengths.gather(places).cast(pl.Int64).sum())

    def _inspect(self) -> None:
        self.padded.clear()
        parser: Any = etree.XMLPullParser(("end",), tag=("{*}row", "{*}sheetData"), **SAFE_PARSING)
        for chunk in self._chunks():
            parser.feed(chunk)
            texts: list[str] = []
            for _, row in parser.read_events():
                self._inspect_row(row, texts)
                row.clear()
                while local_name(row.tag) == "row" and (before := row.getprevious()) is not None:
                    if before.tag != row.tag:
                        raise ValueError("something other than a row stands among the rows")
                    del row.getparent()[0]
            self._copy(pl.Series(texts, dtype=pl.String))
        parser.close()

    def _inspect_row(self, element: Element, texts: list[str]) -> None:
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
                texts.append(value)
            elif value and kind == "n" and (width := self._styles.get(cell.get("s"))):
                self.padded[row].append((column, width))
            self._filled += 1
            self._reach(row, column)

    @property
    def _is_too_large(self) -> bool:
        return self._lowest[0] * self._rightmost[1] > MAX_CELLS or self._copied > MAX_TEXT_BYTES

    def _refuse_excess(self) -> None:
        area = self._lowest[0] * self._rightmost[1]
        if area > max(MAX_EMPTY_CELLS, 50 * self._filled):
            strays = " and ".join(dict.fromkeys([cell_name(*self._lowest), cell_name(*self._rightmost)]))
            raise BadInput(
                f'The sheet "{self._sheet}" is nearly empty, yet reaches as far as {strays}. '
                "Delete the stray cells outside the table, and save the workbook again."
            )
        if self._is_too_large:
            raise self._too_large()

    def _too_large(self) -> BadInput:
        return BadInput(
            f'The sheet "{self._sheet}" has more than {MAX_CELLS:,} cells or '
            f"{MAX_TEXT_BYTES // 2**20:,} MB of text. Split it, or save it as CSV."
        )
