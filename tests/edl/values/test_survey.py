import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edl.data.cells import Kind
from edl.values import Convention, FieldType, Survey
from tests.edl.values.columns import Bad, read, strings

MARK, ORDER = Bad("decimal_mark"), Bad("date_order")


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234"], {}, [MARK]),
        (["1.234"], {}, ["1.234"]),
        (["1.234", "1,234"], {}, [MARK, MARK]),
        (["1,234", "2.5"], {"hint": ","}, ["1234", "2.5"]),
        (["1.234", "2,5"], {"remembered": {"decimal_mark": "."}}, ["1234", "2.5"]),
        (["1,234", "1.234", "2,5", "2.5"], {"hint": ","}, [MARK, MARK, "2.5", "2.5"]),
        (["1,234", "1.234"], {"hint": ","}, ["1.234", "1234"]),
        (["1,234"], {"hint": ",", "remembered": {"decimal_mark": "."}}, ["1234"]),
        (["1.234"], {"remembered": {"mixed": True}}, ["1.234"]),
        (["1.234", "2.5"], {"decimal_mark": ","}, ["1234", MARK]),
    ],
)
def test_the_setting_outranks_the_values_then_memory_then_the_hint(cells, options, expected):
    assert read("decimal", cells, **options) == expected


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["03/04/2026", "04/04/2026"], {}, [ORDER, "2026-04-04"]),
        (["03/04/2026", "13/04/2026"], {"remembered": {"date_order": "mdy"}}, ["2026-04-03", "2026-04-13"]),
        (["03/04/2026", "4/13/26 0:00"], {}, ["2026-03-04", "2026-04-13"]),
        (["03/04/2026"], {"remembered": {"date_order": "mdy"}}, ["2026-03-04"]),
        (["03.04.2026", "04.13.2026"], {}, ["2026-03-04", "2026-04-13"]),
        (["03.04.2026", "04/13/2026"], {}, [ORDER, "2026-04-13"]),
        (["03.04.2026", "13.04.2026", "04.13.2026"], {}, [ORDER, "2026-04-13", "2026-04-13"]),
        (["03.04.2026", "13.04.2026"], {"date_order": "mdy"}, ["2026-03-04", ORDER]),
        (["03/04/2026", "31/02/2026"], {}, [ORDER, Bad("is not a date.")]),
    ],
)
def test_the_date_order_is_decided_in_the_same_way(cells, options, expected):
    assert read("date", cells, **options) == expected


def test_an_integer_column_doubts_a_point_that_would_make_fractions():
    assert read("integer", ["1.000", "1.200"]) == [MARK, MARK]
    assert read("integer", ["1.000", "1.200"], hint=",") == ["1000", "1200"]


@pytest.mark.parametrize(
    ("others", "hint", "expected"),
    [
        (["2.5"], ",", {"decimal_mark": "."}),
        (["2"], ",", {"decimal_mark": ","}),
        (["2.5", "2,5"], ",", {"mixed": True}),
        (["2,5"], "", {"mixed": True}),
        (["2.5"], "", {}),
    ],
)
def test_other_columns_count_before_the_hint(others, hint, expected):
    survey = Survey(Convention())
    for number, cell in enumerate(["1.234", *others]):
        survey.add(str(number), FieldType.DECIMAL, strings([cell]), None)
    assert survey.decide(hint)["0"] == expected


def test_only_text_cells_are_evidence_and_only_what_is_decided_is_stored():
    survey = Survey(Convention(time_zone="Europe/Oslo"))
    survey.add("price", FieldType.DECIMAL, strings(["2.5"]), pl.Series([Kind.DECIMAL.value], dtype=pl.UInt8))
    survey.add("name", FieldType.TEXT, strings(["2,5"]), None)
    survey.add("seen", FieldType.DATETIME, strings([None]), None)
    assert json.loads(json.dumps(survey.decide(","))) == {"price": {}, "seen": {"time_zone": "Europe/Oslo"}}


@pytest.mark.parametrize(
    "setting", [{"decimal_mark": ";"}, {"date_order": "day"}, {"time_zone": "Mars/Base"}]
)
def test_a_wrong_setting_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Convention(**setting)


NUMBERS = ["1", "1.5", "1,5", "1.234", "1,234", "1.234,5", "1,234.5", "1.234.567", "$1.5", "1,5 €", "x", None]
DATES = [
    "3/4/26",
    "13/4/26",
    "4/13/26",
    "3.4.26",
    "4.13.26",
    "13. 4. 26",
    "Mon, 4-13-2026",
    "2026-04-13",
    None,
]


@given(st.data(), st.sampled_from([(FieldType.DECIMAL, NUMBERS), (FieldType.DATE, DATES)]))
def test_the_decision_does_not_depend_on_where_batches_end(data, column):
    type, choices = column
    cells = data.draw(st.lists(st.sampled_from(choices), min_size=1, max_size=5))
    whole, parts = Survey(Convention()), Survey(Convention())
    whole.add("field", type, strings(cells), None)
    for cell in cells:
        parts.add("field", type, strings([cell]), None)
    assert parts.decide(",") == whole.decide(",")
