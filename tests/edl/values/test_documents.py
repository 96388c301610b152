import datetime as dt
import json
import math

from hypothesis import given
from hypothesis import strategies as st

from tests.edl.values.columns import Bad, read, read_values


def test_text_is_unchanged_unless_it_holds_a_nul():
    assert read("text", [" 007 ", "", None, "a\0"]) == [" 007 ", "", None, Bad("NUL")]
    assert read_values("text", [1.5, True, {"a": [1]}]) == ["1.5", "true", '{"a":[1]}']


def test_a_csv_cell_is_json_if_it_can_be_and_else_a_string():
    cells = [' {"a": 1.10} ', "12", "007", "{broken", '"quoted"', "NaN", " "]
    assert read("json", cells) == ['{"a": 1.10}', "12", '"007"', '"{broken"', '"quoted"', '"NaN"', None]


def test_a_cell_with_a_kind_keeps_it():
    values = ["12", 12, True, dt.date(2026, 1, 2), [None], None, math.inf]
    assert read_values("json", values) == [
        '"12"',
        "12",
        "true",
        '"2026-01-02"',
        "[null]",
        None,
        Bad("finite"),
    ]


def test_json_that_could_not_be_stored_is_rejected():
    cells = [r'["\u0000"]', "a\0", "[1e99999]", "[" * 201 + "]" * 201, "[" * 9999 + "]" * 9999]
    assert read("json", cells) == [Bad("NUL"), Bad("NUL"), Bad("digits"), Bad("nested"), Bad("nested")]


def test_json_that_only_looks_unfit_is_kept():
    cells = [r'["\\u0000"]', '["1e99999"]', json.dumps([[]] * 300), json.dumps("[" * 300)]
    assert read("json", cells) == cells


def test_half_a_surrogate_pair_is_not_taken_for_json():
    assert json.loads(read("json", [r'"\ud800"'])[0]) == r'"\ud800"'


@given(st.lists(st.text(st.characters(min_codepoint=1, codec="utf-8")).map("a{}".format), min_size=1))
def test_any_text_survives_as_a_json_string(texts):
    assert [json.loads(cell) for cell in read_values("json", texts)] == texts
