"""The survey of an OpenDocument spreadsheet, from its XML.

calamine reads all sheets when it opens such a workbook, so all are surveyed first. It shows neither the
errors, the merged cells nor the long durations of this kind.
"""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.utils.dateparse import parse_duration
from lxml import etree

from datasources.formats.xlsx.limits import ENTRIES, SHEETS
from datasources.formats.xlsx.package import Package
from datasources.formats.xlsx.survey import (
    NO_RESULT,
    Survey,
    holds_error,
    not_a_workbook,
    protected,
    refuse_excess_together,
    too_many,
)
from datasources.formats.xml.document import SAFE_PARSING
from edl.data.sheets import MAX_ROWS

_NAMESPACES = {
    name: f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0" for name in ("office", "table", "text")
}
_OFFICE, _TABLE, _TEXT = (f"{{{uri}}}" for uri in _NAMESPACES.values())
_SHEET, _ROW, _SPACES = f"{_TABLE}table", f"{_TABLE}table-row", f"{_TEXT}s"
_CELLS = {f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell"}
_ROWS, _COLUMNS = f"{_TABLE}number-rows-repeated", f"{_TABLE}number-columns-repeated"
_MERGED_ROWS, _MERGED_COLUMNS = f"{_TABLE}number-rows-spanned", f"{_TABLE}number-columns-spanned"
_TYPE, _FORMULA, _NUMBER = f"{_OFFICE}value-type", f"{_TABLE}formula", f"{_OFFICE}value"
_STRING, _TIME, _COMMENT = f"{_OFFICE}string-value", f"{_OFFICE}time-value", f"{_OFFICE}annotation"
_VALUES = {_TYPE, _FORMULA, _NUMBER, _STRING, _TIME, f"{_OFFICE}date-value", f"{_OFFICE}boolean-value"}
_LIBREOFFICE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
#: LibreOffice keeps the booleans of a workbook that it has converted as these formulas, with a number.
_FLAGS = {"of:=TRUE()": True, "of:=FALSE()": False}
_PADDED = re.compile(r"0[0-9]+")


class OdsSurveyor:
    def __init__(self, package: Package) -> None:
        if not package.content("mimetype").startswith(b"application/vnd.oasis.opendocument.spreadsheet"):
            raise not_a_workbook()
        if package.elements("meta-inf/manifest.xml", "encryption-data"):
            raise protected()
        if "content.xml" not in package:
            raise EOFError("its cells are missing")
        elements = 0
        for chunk in package.chunks("content.xml", b">"):
            ENTRIES.check(elements := elements + chunk.count(b"<") - chunk.count(b"</"), "The workbook")
        content: Any = _Content()
        parser = etree.XMLParser(target=content, **SAFE_PARSING)
        for chunk in package.chunks("content.xml", b">"):
            parser.feed(chunk)
        parser.close()
        self._surveys: dict[str, Survey] = {each.sheet: each for each in content.surveys}

    def survey(self, sheet: str, place: int) -> Survey:
        if sheet not in self._surveys:
            raise EOFError(f'the sheet "{sheet}" is missing')
        return self._surveys[sheet]


class _Content:
    """A target for lxml's parser. One element may stand for any number of equal rows, cells or spaces."""

    def __init__(self) -> None:
        self.surveys: list[Survey] = []
        self._rows = self._columns = range(1, 1)
        self._cell: Mapping[str, str] = {}
        self._shown: list[str] = []
        self._spaces = self._repeated = 0

    def start_ns(self, prefix: str, uri: str) -> None:
        # calamine goes by the usual prefixes, whatever they stand for.
        if _NAMESPACES.get(prefix, uri) != uri:
            raise ValueError(f'the prefix "{prefix}" has an unusual meaning')

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in _CELLS:
            self._columns = _following(self._columns, attributes.get(_COLUMNS))
            self._cell, self._shown, self._spaces = attributes, [], 0
        elif tag == _ROW:
            self._rows, self._columns = _following(self._rows, attributes.get(_ROWS)), range(1, 1)
        elif tag == _SPACES:
            self._spaces += abs(int(attributes.get(f"{_TEXT}c", 1)))
        elif tag == _SHEET:
            self.surveys.append(survey := Survey(attributes.get(f"{_TABLE}name", "")))
            survey.merges, self._rows = [], range(1, 1)
            SHEETS.check(len(self.surveys), "The workbook")

    def data(self, text: str) -> None:
        if self._cell:
            self._shown.append(text)

    def end(self, tag: str) -> None:
        if tag in _CELLS:
            if self._cell:
                self._add_cell(self.surveys[-1], self._cell, "".join(self._shown))
            self._cell = {}
        elif tag == _COMMENT:  # It stands before the cell's own text.
            self._shown = []
        elif tag == _SHEET:
            self.surveys[-1].refuse_excess()
            refuse_excess_together(self.surveys)

    def close(self) -> None:
        """lxml calls this at the end of the document."""

    def _add_cell(self, survey: Survey, cell: Mapping[str, str], shown: str) -> None:
        rows, columns = self._rows, self._columns
        if (_MERGED_ROWS in cell or _MERGED_COLUMNS in cell) and survey.merges is not None:
            height, width = (abs(int(cell.get(name, 1))) for name in (_MERGED_ROWS, _MERGED_COLUMNS))
            survey.merges.append((rows[0], rows[0] + height - 1, columns[0], columns[0] + width - 1))
        if _VALUES.isdisjoint(cell):
            return
        count = len(rows) * len(columns)
        survey.filled += count
        survey.copied += count * (
            len(shown) + self._spaces + len(cell.get(_STRING, "") + cell.get(_FORMULA, ""))
        )
        survey.reach(rows[-1], columns[-1])
        if survey.is_too_large:
            survey.refuse_excess()
        if rows[-1] > MAX_ROWS:
            raise too_many(MAX_ROWS, "rows on a sheet")
        if count > 1:
            # The elements were counted as they are written. Now count the cells that they stand for.
            self._repeated += count
            ENTRIES.check(self._repeated, "The workbook")
        if (flag := _FLAGS.get(cell.get(_FORMULA, ""))) is not None:
            _add_to_rows(survey.corrections, rows, [(column, flag) for column in columns])
        elif _NUMBER in cell:
            if _PADDED.fullmatch(shown := shown.strip()):
                _add_to_rows(survey.padded, rows, [(column, len(shown)) for column in columns])
        elif _TIME in cell:
            duration = parse_duration(cell[_TIME])
            if duration and not timedelta(0) < duration < timedelta(days=1):
                _add_to_rows(survey.corrections, rows, [(column, duration) for column in columns])
        elif fault := _fault(cell, shown):
            for row in rows:
                survey.faults.setdefault(row, (columns[0], fault))


def _add_to_rows(by_row: dict[int, list], rows: range, cells: list) -> None:
    for row in rows:
        by_row[row] += cells


def _fault(cell: Mapping[str, str], shown: str) -> str:
    if cell.get(_LIBREOFFICE_TYPE) == "error":
        return holds_error(shown.strip()[:80])
    return NO_RESULT if _FORMULA in cell and _TYPE not in cell and not shown else ""


def _following(previous: range, repeats: str | None) -> range:
    count = 1 if repeats is None else int(repeats)
    if not 0 < count < 2**31:
        raise ValueError(f"a row or cell is repeated {repeats!s:.20} times")
    return range(previous.stop, previous.stop + count)
