import math
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edl.values import Convention
from edl.values.currencies import same_currency
from tests.edl.values.columns import Bad, outcomes, read, read_values, strings

SPELLINGS = {
    "1234.50": "1234.50",
    " +12.5\t": "12.5",
    "007": "7",
    ".5": "0.5",
    "-,5": "-0.5",
    "12.": "12",
    "-0.00": "0.00",
    "−3.5": "-3.5",
    "- 3": "-3",
    "3.5-": "-3.5",
    "(1,234.50)": "-1234.50",
    "12,-": "12",
    "1.234,--": "1234",
    "59,99": "59.99",
    "0,123": "0.123",
    "1234,567": "1234.567",
    "1.234.567": "1234567",
    "1,234,567": "1234567",
    "1.234,5": "1234.5",
    "1 234,567": "1234.567",
    "1\u00a0234": "1234",
    "1\u202f234\u2009567.5": "1234567.5",
    "1'234.50": "1234.50",
    "1’234": "1234",
    "12,34,567.89": "1234567.89",
    "1e3": "1000",
    "1,50E−3": "0.00150",
    "1.234e2": "123.4",
    "€ 5,50": "5.50",
    "-$1,234.50": "-1234.50",
    "($5)": "-5",
    "12.50 EUR": "12.50",
    "CHF 12.–": "12",
    "0." + "1" * 400: "0." + "1" * 400,
    "  ": None,
}
NO_NUMBERS = [
    *("12,3,4", "1,23.5", "1.2.3", "1,234 567", "1 2", "12 34", "0,123,456", "1_000", "0x1F", "1/2", "١٢"),
    *("-", ".", "€", "$5€", "--5", "+-5", "-5-", "(-5)", "(5", "5 kg", "1e", "e5", "NaN", "inf", "1\n2"),
]


@pytest.mark.parametrize(("cell", "value"), SPELLINGS.items(), ids=lambda cell: ascii(cell)[:20])
def test_a_decimal_is_read_as_people_write_it(cell, value):
    assert read("decimal", [cell, "1", None]) == [value, "1", None]


@pytest.mark.parametrize("type", ["integer", "decimal", "float"])
def test_what_is_no_number_is_rejected(type):
    assert read(type, NO_NUMBERS) == [Bad("is not a number.")] * len(NO_NUMBERS)


def test_a_percentage_is_rejected():
    assert read("decimal", ["19%", "7,5 %"]) == [Bad("percent")] * 2


def test_two_currencies_are_never_merged_into_one_column():
    assert read("decimal", ["$5", "5 €", "5"]) == [Bad("currency"), Bad("currency"), "5"]


def test_a_decimal_has_at_most_a_thousand_digits():
    cells = ["9" * 1000, "9" * 1001, "1e1000", "1e-1000", "1e999999999", "1e" + "9" * 30]
    assert read("decimal", cells) == ["9" * 1000] + [Bad("1,000 digits")] * 5


def test_an_integer_is_whole_and_fits_in_64_bits():
    cells = ["12.0", "1e3", "1.5e3", "12.5", "1e-1", str(2**63 - 1), str(2**63), f"{-(2**63)}.0"]
    assert read("integer", cells) == [
        *("12", "1000", "1500", Bad("whole"), Bad("whole")),
        *(str(2**63 - 1), Bad("too large"), str(-(2**63))),
    ]


def test_an_id_that_a_spreadsheet_shortened_is_rejected():
    cells = ["4.00638E+12", "4,00638E+12", "4E+12", "4.006381333931E+12"]
    assert read("integer", cells) == [Bad("lost digits")] * 3 + ["4006381333931"]
    assert read_values("integer", [1e16, 1.2345678901234568e17]) == [str(10**16), Bad("lost digits")]


def test_a_float_is_finite_and_does_not_vanish():
    cells = ["1e308", "1e309", "9" * 400, "1e-400", "0e-400", "0." + "0" * 400 + "1"]
    large, small = Bad("too large"), Bad("close to zero")
    assert read("float", cells) == ["1e+308", large, large, small, "0.0", small]


def test_only_text_follows_the_decimal_mark():
    values = [Decimal("1.234"), "1.234", 5, None, True, math.nan, [1]]
    assert read_values("decimal", values, decimal_mark=",") == ["1.234", "1234", "5", None, *[Bad()] * 3]


decimals = st.builds(
    lambda digits, exponent: Decimal(f"{digits}e{exponent}"),
    st.integers(-(10**40), 10**40),
    st.integers(-45, 9),
)


@given(st.lists(decimals, max_size=20), st.sampled_from([".,", ",.", ", ", ".'", ",\u00a0"]), st.data())
def test_decimals_keep_every_digit_in_any_spelling(numbers, marks, data):
    table = str.maketrans(".,", marks)
    cells = [format(number, data.draw(st.sampled_from(["f", ",f", "+f", "E"]))) for number in numbers]
    cells = [cell.translate(table) for cell in cells]
    assert read("decimal", cells, decimal_mark=marks[0]) == [format(number, "f") for number in numbers]


@given(st.lists(st.from_regex(r"[+-]?[0-9]{0,21}\.?[0-9]{1,3}(e-?[0-9])?", fullmatch=True), max_size=20))
def test_integers_agree_with_decimal(cells):
    for cell, outcome in zip(cells, read("integer", cells, decimal_mark="."), strict=True):
        number = Decimal(cell)
        if number != int(number) or not -(2**63) <= number < 2**63:
            assert outcome == Bad()
        elif outcome == Bad("lost digits"):
            assert number.as_tuple().exponent > 0
        else:
            assert outcome == str(int(number))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=20))
def test_floats_agree_with_python(numbers):
    cells = [repr(number).replace(".", ",") for number in numbers]
    assert [float(value) for value in read("float", cells, decimal_mark=",")] == numbers


@given(
    st.lists(st.text("0123456789.,-+e ()€%", max_size=7) | st.none(), max_size=5),
    st.sampled_from(["integer", "decimal", "float"]),
    st.sampled_from([Convention(), Convention(","), Convention(".", currency="€"), Convention(mixed=True)]),
)
def test_a_cell_has_a_value_or_a_cause_whatever_its_neighbours_are(cells, type, convention):
    together = outcomes(strings(cells), None, type, convention)
    assert together == [outcomes(strings([cell]), None, type, convention)[0] for cell in cells]
    assert [outcome is None for outcome in together] == [not (cell or "").strip() for cell in cells]


@pytest.mark.parametrize(("cell", "value"), [("'-3", "-3"), ("'+3.5", "3.5"), ("'12", "12"), ("'-$5", "-5")])
def test_a_spreadsheets_leading_apostrophe_is_no_part_of_a_number(cell, value):
    assert read("decimal", [cell]) == [value]


@pytest.mark.parametrize(
    "cell",
    [
        "980 Ft",
        "980 лв.",
        "980 лв",
        "Rp 980",
        "RM980",
        "S/ 980",
        "980 UAH",
        "NT$980",
        "Fr. 980",
        "980,- Kč",
        "980 kr",
    ],
)
def test_local_currency_signs_are_known(cell):
    assert read("integer", [cell]) == ["980"]


@pytest.mark.parametrize("cell", ["980 ft", "980 L", "980K", "980 k€", "980 PCS", "980 DEM"])
def test_a_unit_is_no_currency(cell):
    assert read("integer", [cell]) == [Bad("is not a number.")]


def test_a_sign_and_its_code_are_the_same_currency():
    assert all(same_currency(*pair) for pair in [("Ft", "HUF"), ("€", "EUR"), ("$", "CAD"), ("¥", "JPY")])
    assert not any(same_currency(*pair) for pair in [("Ft", "EUR"), ("US$", "CAD"), ("£", "$")])
