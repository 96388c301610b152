import datetime as dt
import decimal
import random
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal

import pytest

from edl.errors import Refused
from edl.expressions.calls import ARITIES
from edl.expressions.parsing import parse
from tests.connecting import pipe, tried

pytestmark = pytest.mark.usefixtures("sqlite")


def worked_out(expression, *items):
    made, messages = tried(list(items), pipe("Map", expressions={"x": expression}))
    return [item.get("x", "absent") for item in made], messages


def to(places, number, rounding=ROUND_HALF_UP):
    return number.quantize(Decimal(1).scaleb(-places), rounding)


ARITHMETIC = {
    "a + b": lambda a, b: a + b,
    "a - b": lambda a, b: a - b,
    "a * b": lambda a, b: a * b,
    "a / b": lambda a, b: to(12, a / b),
    "a % b": lambda a, b: a % b,
    "round(a * 1.19, 2)": lambda a, b: to(2, a * Decimal("1.19")),
    "round(a, -1)": lambda a, b: to(-1, a),
    "floor(a) - ceil(b)": lambda a, b: to(0, a, ROUND_FLOOR) - to(0, b, ROUND_CEILING),
    "greatest(abs(a), -b)": lambda a, b: max(abs(a), -b),
    "a < b": lambda a, b: a < b,
    "a = b": lambda a, b: a == b,
}


def test_arithmetic_agrees_with_python_s_decimal_or_rejects_what_needs_too_many_digits():
    chance = random.Random(5)

    def number():
        size = 10 ** chance.choice([1, 1, 2, 4, 9, 19, 37, 38])
        return Decimal(chance.randrange(1 - size, size)).scaleb(-chance.choice([0, 0, 1, 2, 3, 6, 20, 38]))

    with decimal.localcontext(prec=300):
        pairs = [(number(), number()) for _ in range(1500)]
        items = [{"n": n, "a": a, "b": b} for n, (a, b) in enumerate(pairs)]
        for expression, reference in ARITHMETIC.items():
            made, messages = tried(items, pipe("Map", expressions={"x": expression}))
            results = {item["n"]: item["x"] for item in made}
            assert len(results) + len(messages) == len(pairs) and len(results) > 500
            for n, (a, b) in enumerate(pairs):
                if n in results:
                    expected = reference(a, b)
                    assert results[n] == expected, (expression, a, b)
                    if expression in ("a + b", "a * b", "round(a * 1.19, 2)"):
                        assert results[n].as_tuple().exponent == expected.as_tuple().exponent
                else:
                    assert b == 0 or max(len(f"{a:f}"), len(f"{b:f}")) > 12, (expression, a, b)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (
            "round(2.675, 2) || ' ' || round(-0.5) || ' ' || 1 / 8 || ' ' || 2 / 3",
            "2.68 -1 0.125 0.666666666667",
        ),
        ("upper(trim(name)) || '-' || lpad(n, 3, '0') || rpad(left(n, 1), 2, '.')", "BOLT M8-0077."),
        ("concat(none, right(name, 3), substring(name, 2, 2))", "M8 Bo"),
        ("name || none", None),
        ("replace(split_part(trim(name), ' ', 2), 'M', '$1')", "$18"),
        ("name ilike '%bolt _8%' and name not like '%.%' and n in (6, 7) and n not in ('07')", True),
        ("n between 1 and 10 and none is null and starts_with(name, ' B') and contains(name, 't M')", True),
        ("case n when 6 then 'six' when 7 then 'seven' end", "seven"),
        ("case when zero <> 0 then n / zero else -1 end", Decimal(-1)),
        ("zero = 0 or n / zero > 1", True),
        ("coalesce(n / nullif(zero, 0), none, length(name))", Decimal(9)),
        ("n < ten", True),
        ("since > '2026-01-01'", False),
        ("cast(since as date)", dt.date(2025, 12, 31)),
        ("year(since) + if(flag, 1, 0)", Decimal(2026)),
        ("flag is true and since < date '2026-01-01'", True),
        ('price.net * "Pack size"', Decimal("3.30")),
        ("gone + 1", "absent"),
        ("coalesce(gone, 1)", "absent"),
        ("if(has(gone), gone, 1)", Decimal(1)),
        ("coalesce(name, gone)", " Bolt M8 "),
    ],
)
def test_an_expression_gives(expression, expected):
    item = {
        "name": " Bolt M8 ",
        "n": "7",
        "ten": "10",
        "zero": 0,
        "none": None,
        "since": "31.12.2025",
        "flag": "ja",
    }
    assert worked_out(expression, item | {"price": {"net": Decimal("1.10")}, "Pack size": 3}) == (
        [expected],
        [],
    )


def test_a_failing_expression_rejects_only_its_item():
    items = [
        {"a": 1, "b": 0},
        {"a": 10**37, "b": Decimal("0.001")},
        {"a": "one", "b": 1},
        {"a": 1, "b": 4},
        {"a": None, "b": 1},
    ]
    assert worked_out("a / b", *items) == (
        [Decimal("0.25"), None],
        [
            'Item 1, x: Division by zero. (pipe "Map")',
            'Item 2, x: A number needs more than 38 digits. (pipe "Map")',
            'Item 3, a: "one" is not a number. (pipe "Map")',
        ],
    )
    results, [message] = worked_out(
        f"replace(replace(a, 'a', '{'a' * 400}'), 'a', '{'b' * 400}')", {"a": "a"}, {"a": "c"}
    )
    assert results == ["c"] and "longer than 100,000 bytes" in message


@pytest.mark.parametrize(
    "expression",
    [
        "a in (select b from other)",
        "(select 1)",
        "select 1",
        "read_csv('prices.csv')",
        "sum(a)",
        "a; b",
        "a b",
        "random()",
        "*",
        "t.*",
        "a +",
        "'open",
        "-- nothing",
        "round(a, b)",
        "trim(leading from a)",
        "cast(a as float)",
        "cast(a as decimal(5, 2))",
        "upper(a) * 2",
        "lpad(a, 99999, 'x')",
        "1e999",
        "(" * 500 + "1" + ")" * 500,
        "1" + "+1" * 100,
        "a" * 10_001,
        "if(" * 11 + "a" + " = b, c, d)" * 11,
        "(" * 25 + "a" + " between 1 and 2)" * 25,
    ],
    ids=lambda expression: expression[:30],
)
def test_anything_but_a_listed_scalar_expression_is_refused(expression):
    with pytest.raises(Refused):
        parse(expression)


def test_every_function_takes_its_number_of_arguments_and_no_other():
    special = {"cast": ["a as text"], "replace": ["a", "'x'", "'y'"], "split_part": ["a", "'x'", "1"]}
    special |= {name: ["a", "2", "'x'"] for name in ("lpad", "rpad")}
    for name, (fewest, most) in ARITIES.items():
        given = [*special.get(name, ["a"]), *"22222"]
        for count in range(6):
            call = f"1 = 1 and ({name}({', '.join(given[:count])})) is null"
            if fewest <= count <= most:
                parse(call)
            else:
                with pytest.raises(Refused, match=f'"{name}" takes {fewest}'):
                    parse(call)


@pytest.mark.parametrize(
    "expression",
    ["lower(a,)", "lpad(a,,2)", "leftpad(a, 2, 'x', 'y')", "date_to_date_str(a, 2)", '"mod"(a, 2, 3)'],
)
def test_no_other_spelling_gets_an_argument_past_the_count(expression):
    with pytest.raises(Refused, match="The function"):
        parse(expression)


def test_commas_in_text_and_in_inner_brackets_are_not_counted():
    assert parse("if(a in ('x', 'y', 'z'), lpad(concat(a, ',', b, ')'), 9, ','), substring(a from 1 for 2))")
