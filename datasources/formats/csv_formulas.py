"""Keeping a spreadsheet from running a CSV cell as a formula, in a way that reading undoes."""

import polars as pl

#: An apostrophe alone could be a value's own. With a word joiner after it, it is known for ours.
MARK = "'\u2060"

_RISKY = rf"^(?:\s*[=+\-@＝＋－＠]|[\t\r\n]|{MARK})"
_NUMBER = r"^[+-]?[0-9]+(?:[.,][0-9]+)*(?:[eE][+-]?[0-9]+)?$"


def defused(text: pl.Series) -> pl.Series:
    risky = text.str.contains(_RISKY)
    return (MARK + text).zip_with(risky & ~text.str.contains(_NUMBER), text) if risky.any() else text


def restored(text: pl.Series) -> pl.Series:
    return text.str.strip_prefix(MARK)
