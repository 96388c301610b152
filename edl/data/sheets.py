"""What a spreadsheet's cells can hold."""

import re
from datetime import date

import polars as pl

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_ROWS, MAX_CHARACTERS, MAX_DIGITS = 1_048_576, 32_767, 15
#: Spreadsheets disagree about the days before this one.
FIRST_DAY = date(1900, 3, 1)
_NOT_IN_XML = "[\x00-\x08\x0b-\x1f\ufffe\uffff]"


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
