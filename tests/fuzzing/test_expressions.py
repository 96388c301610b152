import subprocess
import sys

import pytest

from edl.errors import Refused
from edl.expressions.parsing import parse
from tests.connecting import pipe, tried
from tests.fuzzing.mutations import TEXTS, damaged
from tests.servers.process import ROOT

ITEMS = [
    {"n": "10.50", "m": 3, "t": "Säge", "d": "2026-01-31", "b": True, "o": {"a": [1]}},
    {"n": "9" * 38, "m": -(2**63), "t": "", "d": "9999-12-31T23:59:59Z", "b": "no", "o": "x"},
    {"n": "x", "m": 0, "t": None, "d": "0001-01-01"},
]
LEAVES = [
    *("n", "m", "t", "d", "b", "o", "o.a", '"o.a.0"', "gone", "null", "true", "0", "1", "-1", "2.5", "40"),
    *("1e30", "4294967296", "9" * 38, "'a'", "''", "'%_\\'", "'2026-01-31'", "date '2026-01-31'"),
]
FORMS = [
    *(
        f"(# {sign} #)"
        for sign in ["+", "-", "*", "/", "%", "=", "<>", "<", ">=", "||", "and", "or", "like", "ilike"]
    ),
    *(
        f"{name}(#)"
        for name in [
            "round",
            "floor",
            "ceil",
            "abs",
            "lower",
            "upper",
            "trim",
            "length",
            "year",
            "month",
            "day",
            "has",
        ]
    ),
    *(
        f"{name}(#, #)"
        for name in ["round", "coalesce", "nullif", "least", "greatest", "concat", "left", "right"]
    ),
    *(f"{name}(#, #)" for name in ["substring", "starts_with", "ends_with", "contains", "lpad"]),
    *(f"{name}(#, #, #)" for name in ["if", "substring", "replace", "split_part", "lpad", "rpad"]),
    *(f"cast(# as {type})" for type in ["decimal", "text", "boolean", "date", "timestamp"]),
    *("(not #)", "(- #)", "(# is null)", "(# is true)", "(# in (#, #))", "(# between # and #)"),
    *("case when # then # else # end", "case # when # then # end"),
]


def grown(chance, depth):
    if not depth or chance.random() < 0.3:
        return chance.choice(LEAVES) if chance.random() < 0.9 else f"'{chance.choice(TEXTS)}'"
    first, *rest = chance.choice(FORMS).split("#")
    return first + "".join(grown(chance, depth - 1) + part for part in rest)


def expression(chance):
    text = grown(chance, chance.choice([1, 1, 2, 3]))
    return damaged(chance, text.encode()).decode(errors="replace") if chance.random() < 0.2 else text


def test_any_expression_is_worked_out_or_refused_in_plain_words(fuzz):
    fuzz(100, expression, lambda text: tried(ITEMS, pipe("Map", expressions={"x": text}))[1])


@pytest.mark.parametrize("text", ["{:}", "var_map(a)", "match_against(1, 'x', a)", "pad(a, 2)"])
def test_what_the_sql_parser_stumbles_over_is_refused(text):
    with pytest.raises(Refused):
        parse(text)


@pytest.mark.parametrize("opening", ["date(", "struct("])
def test_a_word_that_the_sql_parser_reads_twice_at_each_level_does_not_keep_it_for_ever(opening):
    with pytest.raises(Refused):
        parse(opening * 35 + "n" + ")" * 35)


@pytest.mark.parametrize(
    "step",
    [
        pipe("Map", expressions={"x": "replace(t, 'ä', 'aeae') || n"}),
        pipe("Map", expressions={"x": "length(upper(t)) / m"}),
        pipe("Map", expressions={"x": "if(upper(d) like '2%', n, o)"}),
        pipe("Validate", rules={"It is no saw.": "lower(t) = 'säge'"}),
        pipe("Filter", condition="lower(t) = 'säge' or b"),
    ],
)
def test_a_batch_with_much_text_gives_the_same_in_halves(db, monkeypatch, step):
    at_once = tried(ITEMS * 2, step)
    monkeypatch.setattr("edl.expressions.evaluation._MOST_AT_ONCE", 0)
    assert tried(ITEMS * 2, step) == at_once
    assert at_once[0]


def test_a_text_that_was_rejected_as_too_long_grows_no_further():
    script = [sys.executable, "-m", "tests.fuzzing.expression_limits", "a text that grows"]
    done = subprocess.run(script, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, "longer than 100,000 bytes" in done.stdout) == (0, True), done.stderr
