"""The survey of an .xlsx workbook, from its XML."""

import re
import zipfile
from array import array
from collections.abc import Iterator
from string import ascii_uppercase, digits
from typing import Any

import polars as pl
from lxml import etree

from datasources.formats.xlsx import survey
from datasources.formats.xlsx.limits import SHEETS
from datasources.formats.xlsx.package import Package
from datasources.formats.xlsx.survey import NO_RESULT, Survey, padded_styles, too_large, too_many
from datasources.formats.xml.document import SAFE_PARSING, Element, local_name

MAX_TEXTS_BYTES = 256 * 2**20
MAX_TEXTS = 10_000_000

_TEXT_START = re.compile(rb"<(?:[^\s<>:]+:)?si[\s/>]")
_ANY_CELL = r"[<:]c[\s/>]"
_USUAL_CELL = (
    r'<c r="[A-Z]{1,3}[0-9]{1,7}"(?: s="[0-9]+")?'
    r'(?: t="s"><v>[0-9]{1,9}</v>|(?: t="[a-rt-z][a-zA-Z]*"| t="str")? ?(?:/>|></c>|>))'
)
_FORMULA_END = rb"(?:</f>|<f(?:\s[^<>]*)?/>)"
_WITHOUT_RESULT = re.compile(_FORMULA_END + rb"(?!<v>[^<])")
_WITHOUT_RESULT_OR_ZERO = re.compile(_FORMULA_END + rb"(?!<v>(?!0(?:\.0+)?<)[^<])")
_ZERO = re.compile(r"0(\.0+)?")
_REFERENCE = re.compile(r"([A-Za-z]{1,3})(\d{1,7})")


class XlsxSurveyor:
    """Checks the parts that calamine takes in whole. It reads a sheet only when asked for it."""

    def __init__(self, package: Package) -> None:
        self.package = package
        sheets = package.elements(package.workbook, "sheet")
        SHEETS.check(len(sheets), "The workbook")
        links = [next((value for name, value in each.items() if name.endswith("}id")), "") for each in sheets]
        self._parts = dict(
            zip((each.get("name") for each in sheets), package.sheet_parts(links), strict=True)
        )
        if len(self._parts) < len(sheets):
            raise zipfile.BadZipFile("two of its sheets have one name")
        self.asks_to_recalculate = any(
            each.get("fullCalcOnLoad") in ("1", "true")
            for each in package.elements(package.workbook, "calcPr")
        )
        self.padded_styles, self.text_lengths = self._padded_styles(), self._text_lengths()

    def survey(self, sheet: str, place: int) -> Survey:
        if not (part := self._parts.get(sheet)):
            raise zipfile.BadZipFile(f'the sheet "{sheet}" is missing')
        return _XlsxSurvey(self, sheet, part)

    def _padded_styles(self) -> dict[str, int]:
        groups = self.package.elements(self.package.beside_workbook("styles.xml"), "numFmts", "cellXfs")
        formats = {
            each.get("numFmtId"): code
            for group in groups
            for each in group
            if (code := each.get("formatCode"))
        }
        styles = [each.get("numFmtId") for group in groups if group.tag.endswith("cellXfs") for each in group]
        return {str(style): width for style, width in padded_styles(formats, styles).items()}

    def _text_lengths(self) -> pl.Series:
        """The bytes that each shared text takes, with its markup."""
        name = self.package.beside_workbook("sharedstrings.xml")
        # The first entry is for what stands before the first text.
        lengths = array("I", [0])
        for chunk in self.package.chunks(name, b">") if self.package.size(name, MAX_TEXTS_BYTES) else ():
            continued, *started = map(len, _TEXT_START.split(chunk))
            lengths[-1] += continued
            lengths.extend(started)
            if len(lengths) > MAX_TEXTS + 1:
                raise too_many(MAX_TEXTS, "different texts")
        return pl.Series(lengths, dtype=pl.UInt32)[1:]


class _XlsxSurvey(Survey):
    def __init__(self, book: XlsxSurveyor, sheet: str, part: str) -> None:
        super().__init__(sheet)
        self._book, self._part, self._styles = book, part, book.padded_styles
        self._doubtful_formula = _WITHOUT_RESULT_OR_ZERO if book.asks_to_recalculate else _WITHOUT_RESULT
        # Counting is several times as quick as even a glance, and a smaller part cannot hold too many values.
        if book.package.size(part) > survey.MAX_CELLS * len("<c><v>1</v></c>") and (
            sum(chunk.count(b"</c>") for chunk in book.package.chunks(part)) > survey.MAX_CELLS
        ):
            raise too_large(f'The sheet "{sheet}"')
        if not all(map(self._glance, self._chunks())):
            self._inspect()
        self.refuse_excess()

    def _chunks(self) -> Iterator[bytes]:
        """Start a pass over the sheet. It ends as soon as what has been seen is too much."""
        self.reset_counts()
        self._row = merges = 0
        for chunk in self._book.package.chunks(self._part):
            if (merges := merges + chunk.count(b"mergeCell ")) > survey.MAX_MERGES:
                raise too_many(survey.MAX_MERGES, "merged ranges on a sheet")
            yield chunk
            if self.is_too_large:
                self.refuse_excess()

    def _glance(self, chunk: bytes) -> bool:
        """Take in rows that are written the way Excel writes them. False for any that need a closer look."""
        if b"<f" in chunk and self._doubtful_formula.search(chunk):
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
            self.reach(rows.item(index), columns.item(index))
        self.filled += len(cells)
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

    def _copy(self, numbers: pl.Series) -> None:
        """Count the shared texts with these numbers."""
        lengths, places = self._book.text_lengths, numbers.str.strip_chars().cast(pl.UInt32, strict=False)
        if not (places < len(lengths)).fill_null(False).all():
            raise ValueError("a cell refers to a text that is missing")
        self.copied += int(lengths.gather(places).cast(pl.Int64).sum())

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
                self.faults.setdefault(row, (column, NO_RESULT))
            elif value and kind == "s":
                texts.append(value)
            elif value and kind == "n" and (width := self._styles.get(cell.get("s"))):
                self.padded[row].append((column, width))
            if (
                "f" in parts
                and self._book.asks_to_recalculate
                and kind != "s"
                and _ZERO.fullmatch(value or "")
            ):
                self.zero_formulas.setdefault(row, (column, parts["f"] or ""))
            self.filled += 1
            self.reach(row, column)


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - 64
    return number
