"""Reading integers, decimals and floats. Digits are moved as text, so none is ever rounded."""

import polars as pl

from edl.values.conventions import Convention
from edl.values.number_spellings import AMBIGUOUS, GRAMMAR, NUMBER_LIKE, OTHER_MARK, split_currency, tidied
from edl.values.parsed import Parsed, keeping, nulls

MAX_DIGITS = 1000
# Spreadsheets show a number of this many digits with an exponent, and save only what they show.
_SHORTENED_FROM = 12
_FLOAT_DIGITS = 15

_NO_NUMBER = "is not a number."
_TOO_LONG = f"has more than {MAX_DIGITS:,} digits."
_AMBIGUOUS = 'could have a decimal mark or a thousands separator. Set decimal_mark to "." or ",".'
SHORTENED = "has lost digits, as a long number does in a spreadsheet. Save the column as text."


def read_decimals(text: pl.Series, convention: Convention) -> Parsed:
    return Parsed(_plain(text, convention)).finishing(
        text, lambda rest: _written_out(_read(rest, convention)), NUMBER_LIKE, _NO_NUMBER
    )


def read_floats(text: pl.Series, convention: Convention) -> Parsed:
    def general(rest: pl.Series) -> Parsed:
        number = _read(rest, convention)
        values = number.values.cast(pl.Float64)
        vanished = (values == 0) & number.values.str.contains("^[^eE]*[1-9]")
        return (
            Parsed(values, number.causes)
            .rejecting(values.is_infinite(), "is too large for a float.")
            .rejecting(vanished, "is too close to zero for a float.")
        )

    return Parsed(_plain(text, convention).cast(pl.Float64)).finishing(text, general, NUMBER_LIKE, _NO_NUMBER)


def read_integers(text: pl.Series, convention: Convention, *, typed: bool = False) -> Parsed:
    """`typed` says that the source held numbers, and not text that a spreadsheet may have shortened."""

    def general(rest: pl.Series) -> Parsed:
        number = _read(rest, convention)
        if number.values.null_count() == len(rest):
            return Parsed(number.values.cast(pl.Int64), number.causes)
        plain = _written_out(number)
        whole = plain.values.str.replace(r"\.0+$", "")
        values = whole.cast(pl.Int64, strict=False)
        fraction = whole.str.contains(".", literal=True)
        result = Parsed(values, plain.causes)
        if not convention.decimal_mark:
            result = result.rejecting(fraction & rest.str.contains(AMBIGUOUS), _AMBIGUOUS)
        return (
            result.rejecting(fraction, "is not a whole number.")
            .rejecting(whole.is_not_null() & values.is_null(), "is too large for an integer.")
            .rejecting(_shortened(number.values, whole, typed), SHORTENED)
        )

    return Parsed(text.cast(pl.Int64, strict=False)).finishing(text, general, NUMBER_LIKE, _NO_NUMBER)


def shortened_codes(text: pl.Series) -> pl.Series:
    """Which cells are a long number as a spreadsheet shows it: `4.00638E+12`, but not the code `4E12`."""
    suspect = text.str.contains(r"^[1-9](?:[.,][0-9]+[eE]\+?|[eE]\+)[0-9]{2,3}$").fill_null(False)
    if not suspect.any():
        return suspect
    number = keeping(text, suspect).str.replace(",", ".", literal=True)
    whole = _written_out(Parsed(number)).values.str.replace(r"\..*", "")
    return _shortened(number, whole, typed=False).fill_null(False)


def _shortened(number: pl.Series, whole: pl.Series, typed: bool) -> pl.Series:
    """Which long integers end in zeros that only an exponent supplied."""
    has_exponent = number.str.contains("[eE]")
    if not has_exponent.any():
        return has_exponent
    written = number.str.replace_all(r"[eE].*|[-.]", "").str.strip_chars_start("0").str.len_bytes()
    digits = whole.str.strip_chars_start("-").str.len_bytes()
    padded = (digits >= _SHORTENED_FROM) & (written < digits)
    return padded & (written >= _FLOAT_DIGITS) if typed else padded


def _plain(text: pl.Series, convention: Convention) -> pl.Series:
    """The fast path: the cells that are canonical but for their mark, and null for the others."""
    mark = convention.decimal_mark or "."
    fraction = "(?:[0-9]{1,2}|[0-9]{4,})" if convention.mixed and not convention.decimal_mark else "[0-9]+"
    good = text.str.contains(f"^(?:(?:0|-?[1-9][0-9]*)(?:[{mark}]{fraction})?|-0[{mark}]0*[1-9][0-9]*)$")
    # Within this length no number is out of range, even for a float.
    plain = keeping(text, good & (text.str.len_bytes() < 300))
    return plain if mark == "." else plain.str.replace(",", ".", literal=True)


def _read(text: pl.Series, convention: Convention) -> Parsed:
    """Any spelling as digits with at most a minus, a decimal point and an exponent."""
    text, currencies = split_currency(text)
    text = tidied(text)
    mark = convention.decimal_mark or "."
    other = OTHER_MARK[mark]
    fits = text.str.contains(GRAMMAR[mark])
    result = Parsed(
        _without_groups(keeping(text, fits), mark) if fits.any() else nulls(len(text), text.dtype)
    )
    if not fits.all(ignore_nulls=False):
        fits_other = ~fits & text.str.contains(GRAMMAR[other])
        if convention.decimal_mark:
            result = result.rejecting(fits_other, f'is not a number when decimal_mark is "{mark}".')
        else:
            result = result.rereading(fits_other, text, lambda rest: Parsed(_without_groups(rest, other)))
        result = result.rejecting(
            text.str.contains(r"^-?[0-9.,]+ ?%$"),
            "is a percentage, which could mean the number or a hundredth of it. Remove the percent sign.",
        ).rejecting(result.values.is_null(), _NO_NUMBER)
    if not convention.decimal_mark:
        ambiguous = text.str.contains(AMBIGUOUS if convention.mixed else AMBIGUOUS.replace("[.,]", ","))
        result = result.rejecting(ambiguous, _AMBIGUOUS)
    if currencies is not None:
        result = result.rejecting(
            currencies != convention.currency,
            "names a currency that is not the whole column's. Give the currency a column of its own.",
        )
    return result


def _without_groups(text: pl.Series, mark: str) -> pl.Series:
    return text.str.replace_many([OTHER_MARK[mark], " ", "'", mark], ["", "", "", "."])


def _written_out(number: Parsed) -> Parsed:
    """The canonical form: no exponent, no leading zeros, no negative zero, and the scale as written."""
    text = number.values
    if text.null_count() == len(text):
        return number
    number = number.rereading(text.str.contains("[eE]"), text, _shifted)
    text = number.values
    if text.str.contains(r"^-?(?:0[0-9]|\.)|\.$|^-[0.]*$").any():
        text = (
            text.str.strip_suffix(".")
            .str.replace(r"^(-?)\.", "${1}0.")
            .str.replace(r"^(-?)0+([0-9])", "${1}${2}")
            .str.replace(r"^-([0.]*)$", "${1}")
        )
    too_long = text.str.len_bytes() > MAX_DIGITS
    if too_long.any():
        too_long = text.str.count_matches("[0-9]") > MAX_DIGITS
    return Parsed(text, number.causes).rejecting(too_long, _TOO_LONG)


def _shifted(text: pl.Series) -> Parsed:
    """Move the decimal point by the exponent."""
    parts = text.str.extract_groups(r"^(?<sign>-?)(?<whole>[0-9]*)\.?(?<fraction>[0-9]*)[eE](?<exponent>.*)$")
    exponent = parts.struct["exponent"].cast(pl.Int64, strict=False)
    too_far = ~exponent.is_between(-MAX_DIGITS, MAX_DIGITS).fill_null(False)
    digits, point = pl.col("digits"), pl.col("point")
    frame = parts.struct.unnest().select(
        "sign",
        digits=pl.col("whole") + pl.col("fraction"),
        point=pl.col("whole").str.len_bytes() + exponent.set(too_far, 0),
    )
    padded = frame.with_columns(
        digits.str.pad_end(point.clip(0), "0").str.pad_start(
            digits.str.len_bytes() - point.clip(None, 0), "0"
        ),
        point.clip(0),
    )
    moved = padded.select(pl.concat_str("sign", digits.str.head(point), pl.lit("."), digits.str.slice(point)))
    return Parsed(moved.to_series()).rejecting(too_far, _TOO_LONG)
