"""Keeping a spreadsheet from running a CSV cell as a formula, in a way that reading undoes.

A spreadsheet that splits a file at another separator than the file's own also ignores most of its quotes.
So whatever follows a separator or a line break inside a value may become the start of a cell.
"""

import polars as pl

#: An apostrophe alone could be a value's own. With a word joiner after it, it is known for ours.
MARK = "'\u2060"

_SEPARATOR = r"[;,|\t\r\n]"
_FORMULA = rf'(?:[^\S\t\r\n]|")*[=+\-@＝＋－＠]|{MARK}'
_RISKY_START = rf"^(?:{_FORMULA}|\s*[\t\r\n])"
_NUMBER = r"^[+-]?[0-9]+(?:[.,][0-9]+)*(?:[eE][+-]?[0-9]+)?$"


def defused(text: pl.Series, *, starts_row: bool = False) -> pl.Series:
    """A plain number stays as it is, unless it `starts_row`: there the following cells could join it."""
    if text.str.contains(f"{_SEPARATOR}(?:{_FORMULA})").any():
        text = text.str.replace_all(f"({_SEPARATOR})({_FORMULA})", f"${{1}}{MARK}${{2}}")
    if not (risky := text.str.contains(_RISKY_START)).any():
        return text
    return (MARK + text).zip_with(risky if starts_row else risky & ~text.str.contains(_NUMBER), text)


def restored(text: pl.Series) -> pl.Series:
    return text.str.replace_all(f"(^|{_SEPARATOR}){MARK}", "${1}")


def without_text_formulas(text: pl.Series) -> pl.Series:
    """Read `="00123"`, by which exporters keep a spreadsheet from taking a code for a number, as `00123`."""
    if not text.str.starts_with('="').any():
        return text
    inner = text.str.extract(r'^="((?:[^"]|"")*)"$').str.replace_all('""', '"', literal=True)
    return inner.replace("", None).zip_with(inner.is_not_null(), text)
