"""Reading text and JSON, which need only be fit to store."""

from itertools import accumulate

import msgspec
import polars as pl

from edl.data.cells import Kind
from edl.values.numbers import MAX_DIGITS
from edl.values.parsed import Parsed, keeping

MAX_DEPTH = 200

_NUL = "contains a NUL character, which cannot be stored."
_ESCAPED_NUL = r"(?:^|[^\\])(?:\\\\)*\\u0000"
_STRING = r'"(?:[^"\\]|\\.)*"'
_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"


def read_text(text: pl.Series) -> Parsed:
    # One search through the whole column takes half the time of one in each cell.
    if b"\0" not in text.str.join("").cast(pl.Binary)[0]:
        return Parsed(text)
    return Parsed(text).rejecting(text.str.contains("\0", literal=True), _NUL)


def read_json(text: pl.Series, kinds: pl.Series | None) -> Parsed:
    bare = text.str.strip_chars()
    text, bare = (keeping(cells, bare != "") for cells in (text, bare))
    if kinds is None:
        result = Parsed(bare).rereading(bare.is_not_null(), text, _json_or_string)
    else:
        quoted = kinds.is_in([Kind.TEXT.value, Kind.DATE.value, Kind.DATETIME.value]) & text.is_not_null()
        result = Parsed(bare).rereading(quoted, text, _strings)
        if (fractional := kinds == Kind.DECIMAL.value).any():
            result = result.rejecting(
                fractional & ~bare.str.contains(f"^{_NUMBER}$"), "is not a finite number."
            )
    return _storable(result)


def _storable(result: Parsed) -> Parsed:
    """Reject the JSON that PostgreSQL, or Python when it reads it back, would fail on."""
    result = result.rejecting(result.values.str.contains(_ESCAPED_NUL), _NUL)
    suspect = (result.values.str.len_bytes() > MAX_DEPTH) | result.values.str.contains("[0-9][eE]")
    if not suspect.any():
        return result
    structure = keeping(result.values, suspect).str.replace_all(_STRING, "")
    huge = structure.str.contains(f"[0-9]{{{MAX_DIGITS + 1}}}|[eE][+-]?0*[1-9][0-9]{{3}}")
    deep = structure.str.count_matches(r"[\[{]") > MAX_DEPTH
    rows = deep.arg_true()
    brackets = structure.gather(rows).str.replace_all(r"[^\[\]{}]+", "")
    deep.scatter(rows, pl.Series([_depth(cell) > MAX_DEPTH for cell in brackets], dtype=pl.Boolean))
    result = result.rejecting(huge, f"holds a number of more than {MAX_DIGITS:,} digits.")
    return result.rejecting(deep, f"is nested more than {MAX_DEPTH} levels deep.")


def _depth(brackets: str) -> int:
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets))


def _strings(text: pl.Series) -> Parsed:
    objects = text.to_frame("v").to_struct().struct.json_encode()
    return Parsed(objects.str.strip_prefix('{"v":').str.strip_suffix("}"))


def _json_or_string(text: pl.Series) -> Parsed:
    bare = text.str.strip_chars()
    valid = bare.str.contains(f"^(?:true|false|null|{_NUMBER})$")
    rows = bare.str.contains(r'^["\[{]').arg_true()
    valid.scatter(rows, pl.Series([_is_json(cell) for cell in bare.gather(rows)], dtype=pl.Boolean))
    return Parsed(bare).rereading(~valid, text, _strings)


def _is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except msgspec.DecodeError:
        return False
    except RecursionError:
        pass  # rejected for its depth
    return True
