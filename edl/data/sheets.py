"""What a spreadsheet's cells can hold, and what a response says of a workbook's sheets."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Any

import polars as pl

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_ROWS, MAX_CHARACTERS, MAX_DIGITS = 1_048_576, 32_767, 15
#: Spreadsheets disagree about the days before this one.
FIRST_DAY = date(1900, 3, 1)
_NOT_IN_XML = "[\x00-\x08\x0b-\x1f\ufffe\uffff]"

#: In `Reading.used`: the sheets that were read after the first, and those with data that were not read.
FURTHER_SHEETS, UNREAD_SHEETS = "further_sheets", "sheets_not_read"


def other_sheets(used: Mapping[str, Any]) -> list[str]:
    """Sentences that name a workbook's sheets with data, apart from the first that was read."""
    openings = {
        FURTHER_SHEETS: "Further sheets were read",
        UNREAD_SHEETS: "Sheets with data that were not read",
    }
    return [f"{opening}: {used[name]}." for name, opening in openings.items() if name in used]


def escaped(text: pl.Series) -> pl.Series:
    """The format writes a character that XML lacks as _xHHHH_, and so must escape text that looks so."""
    if not len(found := text.str.contains(f"{_NOT_IN_XML}|_x[0-9A-Fa-f]{{4}}").arg_true()):
        return text
    pattern = re.compile(f"{_NOT_IN_XML}|_(?=x[0-9A-Fa-f]{{4}})")
    written = [pattern.sub(lambda match: f"_x{ord(match[0]):04X}_", cell) for cell in text[found]]
    return text.clone().scatter(found, written)


def too_long(text: pl.Series) -> pl.Series:
    """A spreadsheet counts UTF-16 units."""
    return text.str.len_chars() + text.str.count_matches(r"[\x{10000}-\x{10FFFF}]") > MAX_CHARACTERS
