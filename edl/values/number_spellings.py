"""The ways in which people write numbers, and what each says about the decimal mark."""

import polars as pl

from edl.values.currencies import is_currency
from edl.values.parsed import mapped, trimmed

# The look of a currency's sign or code. `is_currency` says whether it is one.
CURRENCY = r"\p{L}{0,3}\p{Sc}\p{L}{0,2}|\p{L}[\p{L}\p{M}./]{1,5}\x{200F}?"
EXPONENT = "[eE][+-]?[0-9]+"
# The only spelling that is a different number under each mark.
AMBIGUOUS = r"^-?[1-9][0-9]{0,2}[.,][0-9]{3}$"
# A number with both a thousands separator and a decimal mark, which leaves no doubt about either.
WITH_BOTH_MARKS = r"^[^0-9]*[0-9]{1,3}(?:(?:,[0-9]{3})+\.|(?:\.[0-9]{3})+,)[0-9]+[^0-9]*$"
OTHER_MARK = {".": ",", ",": "."}


def _grammar(mark: str) -> str:
    separators = (f"[{OTHER_MARK[mark]}]", " ", "'")
    grouped = [f"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+" for separator in separators]
    if mark == ".":
        grouped.append("[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # lakhs and crores
    ungrouped = f"(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:{EXPONENT})?"
    return f"^-?(?:{ungrouped}|(?:{'|'.join(grouped)})(?:[{mark}][0-9]*)?)$"


# For each decimal mark, the numbers that can be read with it, once they are tidied.
GRAMMAR = {mark: _grammar(mark) for mark in OTHER_MARK}

# Before tidying: whatever fails this is no number, and needs no closer look.
NUMBER_LIKE = (
    r"^[^0-9]*[0-9]+(?:(?:,[0-9]{2})*(?:[.,'’ʼ\p{Zs}][0-9]{3})+)?(?:[.,][0-9]*)?"
    r"(?:[eE][-−–+]?[0-9]+)?[^0-9]*$"
)

# Each step is (what calls for it, pattern, replacement). A second sign is left in, and spoils the number.
_TIDYING = (
    (r"[^ -~]", r"\p{Zs}", " "),
    (r"[^ -~]", "[’ʼ]", "'"),
    (r"[^ -~]", "[−–]", "-"),
    (r"^'", r"^'", ""),  # A spreadsheet's mark for a cell that is not to be run as a formula.
    (r"-$", r"([0-9][.,])--?$", "${1}"),  # `12,-` is a round price, not a debt
    (r"-$", r"^(.*?) ?-$", "-${1}"),
    (r"^\(", r"^\( *(.*?) *\)$", "-${1}"),
    (r"^\+", r"^\+ ?([0-9.,])", "${1}"),
    (r"^- ", r"^- +", "-"),
)


def tidied(text: pl.Series) -> pl.Series:
    """Trimmed text with one kind of space and apostrophe, and no sign but a leading minus."""
    if not text.str.contains(r"[^0-9.,' -]|-$|^- |^'").any():
        return text
    for need, pattern, replacement in _TIDYING:
        if text.str.contains(need).any():
            text = text.str.replace_all(pattern, replacement)
    return text


def split_currency(text: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """Take a currency from before or after each number. Return the rest, and the currencies if any."""
    if not text.str.contains(CURRENCY).any():
        return text, None
    signs = mapped(
        text.str.extract(CURRENCY, 0), lambda sign: sign if is_currency(sign) else None, pl.String()
    )
    beside = rf"^('?[-−–+(]?)\s*(?:{CURRENCY})\s*|\s*(?:{CURRENCY})([-)]?)$"
    return trimmed(text.str.replace(beside, "${1}${2}")).zip_with(signs.is_not_null(), text), signs


def number_evidence(text: pl.Series) -> tuple[set[str], set[str]]:
    """What trimmed cells show, and the currencies beside them.

    "." and "," stand for a number that needs this decimal mark; "?." and "?," for an ambiguous one with
    this character in it; "?fraction" for an ambiguous one that is not whole if a point is the mark.
    """
    text, currencies = split_currency(text)
    text = tidied(text)
    point, comma = (text.str.contains(GRAMMAR[mark]) for mark in ".,")
    found = {".": point & ~comma, ",": comma & ~point}
    if len(ambiguous := text.filter(text.str.contains(AMBIGUOUS))):
        found |= {f"?{mark}": ambiguous.str.contains(mark, literal=True) for mark in ".,"}
        found["?fraction"] = found["?."] & ~ambiguous.str.ends_with("000")
    signs = set() if currencies is None else set(currencies.filter(point | comma).drop_nulls().unique())
    return {name for name, cells in found.items() if cells.any()}, signs
