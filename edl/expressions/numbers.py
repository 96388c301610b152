"""Exact decimal arithmetic on columns. Each number is an integer and its own count of decimals.

So a result never depends on the other items of its batch. Floats only foresee an overflow.
"""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from edl.data.columns import repeated

DIGITS = 38
DIVISION_SCALE = 12
OVERFLOW = f"A number needs more than {DIGITS} digits."
BY_ZERO = "Division by zero."

#: Rejects the items that a mask marks, with a sentence.
Fail = Callable[[pl.Series, str], None]

_POWERS = pl.Series([10**exponent for exponent in range(DIGITS + 1)], dtype=pl.Int128)
# Between the largest number allowed and the one at which 128 bits wrap around.
_WRAPS = 1.5e38


@dataclass(frozen=True, eq=False)
class Number:
    units: pl.Series
    #: Never null.
    scale: pl.Series

    def where(self, mask: pl.Series, other: "Number") -> "Number":
        return Number(self.units.zip_with(mask, other.units), self.scale.zip_with(mask, other.scale))


def _whole(value: int | None) -> pl.Series:
    return pl.Series([value], dtype=pl.Int128)


def constant(value: Decimal | None, size: int) -> Number:
    whole, _, fraction = f"{value or 0:f}".partition(".")
    units = None if value is None else int(whole + fraction)
    return Number(repeated(units, size, pl.Int128), repeated(len(fraction), size, pl.Int64))


def of_integers(integers: pl.Series) -> Number:
    return Number(integers.cast(pl.Int128), repeated(0, len(integers), pl.Int64))


def from_text(text: pl.Series, fail: Fail) -> Number:
    """Read the value parser's spelling of decimals."""
    cell = pl.col("text")
    read = text.to_frame("text").select(
        units=cell.str.replace(".", "", literal=True).cast(pl.Int128, strict=False),
        scale=(cell.str.len_bytes().cast(pl.Int64) - cell.str.find(".", literal=True) - 1).fill_null(0),
    )
    units, scale = read.get_columns()
    if units.null_count() > text.null_count():
        fail(units.is_null() & text.is_not_null(), OVERFLOW)
    return _number(_checked(units, units.cast(pl.Float64), fail), scale, fail)


def to_text(number: Number) -> pl.Series:
    units, scale = pl.col("units"), pl.col("scale")
    frame = pl.DataFrame({"units": number.units, "scale": number.scale})
    if not number.scale.max():
        return number.units.cast(pl.String)
    frame = frame.with_columns(digits=units.abs().cast(pl.String).str.zfill(scale + 1))
    digits = pl.col("digits")
    written = pl.concat_str(
        pl.when(units < 0).then(pl.lit("-")).otherwise(pl.lit("")),
        digits.str.head(digits.str.len_bytes() - scale),
        pl.when(scale > 0).then(pl.lit(".")).otherwise(pl.lit("")),
        digits.str.tail(scale),
    )
    return frame.select(written).to_series()


def add(one: Number, other: Number, fail: Fail) -> Number:
    left, right, scale = _aligned(one, other, fail)
    return Number(_checked(left + right, left.cast(pl.Float64) + right.cast(pl.Float64), fail), scale)


def negate(number: Number) -> Number:
    return Number(number.units * _whole(-1), number.scale)


def multiply(one: Number, other: Number, fail: Fail) -> Number:
    return _number(_product(one.units, other.units, fail), one.scale + other.scale, fail)


def divide(one: Number, other: Number, fail: Fail) -> Number:
    """The quotient to `DIVISION_SCALE` decimals, without zeros at its end."""
    fail(other.units == _whole(0), BY_ZERO)
    shift = other.scale - one.scale + DIVISION_SCALE
    units = _quotient(_shifted(one.units, shift, fail), _shifted(other.units, shift * -1, fail))
    scale = repeated(DIVISION_SCALE, len(units), pl.Int64)
    for zeros in (8, 4, 2, 1):
        shorter = units // _whole(10**zeros)
        exact = (shorter * _whole(10**zeros)).eq_missing(units) & (scale >= zeros)
        units, scale = shorter.zip_with(exact, units), (scale - zeros).zip_with(exact, scale)
    return Number(units, scale)


def remainder(one: Number, other: Number, fail: Fail) -> Number:
    """It has the sign of the dividend, as in SQL."""
    fail(other.units == _whole(0), BY_ZERO)
    left, right, scale = _aligned(one, other, fail)
    return Number(left.abs() % right.abs() * left.sign(), scale)


def rounded(number: Number, decimals: int, fail: Fail) -> Number:
    """Half away from zero, to exactly so many decimals. A negative count rounds to tens, hundreds..."""
    excess, size = number.scale - decimals, len(number.scale)
    units = _quotient(_shifted(number.units, excess * -1, fail), _POWERS.gather(excess.clip(0, DIGITS)))
    if decimals < 0:
        units = _product(units * (excess <= DIGITS).cast(pl.Int128), _whole(10**-decimals), fail)
    return Number(units, repeated(max(decimals, 0), size, pl.Int64))


def floor(number: Number) -> Number:
    return of_integers(number.units // _POWERS.gather(number.scale))


def compare(one: Number, other: Number) -> pl.Series:
    """Negative, zero or positive. Whole parts and fractions are compared apart, so nothing overflows."""
    left, right = one.units, other.units
    if right.ne_missing(_whole(0)).any() and not one.scale.equals(other.scale):
        scale = _larger(one.scale, other.scale)
        wholes = [floor(number).units for number in (one, other)]
        fractions = [
            number.units % _POWERS.gather(number.scale) * _POWERS.gather(scale - number.scale)
            for number in (one, other)
        ]
        tied = wholes[0].eq_missing(wholes[1])
        left, right = (part.zip_with(tied, whole) for part, whole in zip(fractions, wholes, strict=True))
    return (left > right).cast(pl.Int8) - (left < right).cast(pl.Int8)


def _larger(one: pl.Series, other: pl.Series) -> pl.Series:
    return one.zip_with(one > other, other)


def _aligned(one: Number, other: Number, fail: Fail) -> tuple[pl.Series, pl.Series, pl.Series]:
    scale = _larger(one.scale, other.scale)
    return (
        _shifted(one.units, scale - one.scale, fail),
        _shifted(other.units, scale - other.scale, fail),
        scale,
    )


def _shifted(units: pl.Series, places: pl.Series, fail: Fail) -> pl.Series:
    """Append zeros, where `places` is positive."""
    if not (places > 0).any():
        return units
    fail((places > DIGITS) & (units != _whole(0)), OVERFLOW)
    return _product(units, _POWERS.gather(places.clip(0, DIGITS)), fail)


def _quotient(dividend: pl.Series, divisor: pl.Series) -> pl.Series:
    size, step = dividend.abs(), divisor.abs()
    whole = size // step
    rest = size - whole * step
    return (whole + (rest >= step - rest).cast(pl.Int128)) * dividend.sign() * divisor.sign()


def _product(one: pl.Series, other: pl.Series, fail: Fail) -> pl.Series:
    return _checked(one * other, one.cast(pl.Float64) * other.cast(pl.Float64), fail)


def _checked(units: pl.Series, estimate: pl.Series, fail: Fail) -> pl.Series:
    size = estimate.abs()
    if not (size > _WRAPS / 10).any():
        return units
    over = ((size > _WRAPS) | (units.abs() >= _whole(10**DIGITS))).fill_null(False)
    fail(over, OVERFLOW)
    return units.zip_with(~over, repeated(None, len(units), pl.Int128))


def _number(units: pl.Series, scale: pl.Series, fail: Fail) -> Number:
    if (over := scale > DIGITS).any():
        fail(over & units.is_not_null(), OVERFLOW)
        scale = scale.clip(0, DIGITS)
    return Number(units, scale)
