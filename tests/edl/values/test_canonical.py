import datetime as dt
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edl.data.batches import Batch
from edl.values import KIND_OF, Convention, FieldType, from_text, normalised, parse, to_python, to_text
from tests.edl.values.columns import strings

VALUES = {
    FieldType.TEXT: st.text("a ,é"),
    FieldType.INTEGER: st.integers(-(2**63), 2**63 - 1),
    FieldType.DECIMAL: st.decimals(-(10**9), 10**9, places=4),
    FieldType.FLOAT: st.floats(allow_nan=False, allow_infinity=False),
    FieldType.BOOLEAN: st.booleans(),
    FieldType.DATE: st.dates(),
    FieldType.DATETIME: st.datetimes(timezones=st.just(dt.UTC)),
    FieldType.JSON: st.lists(st.integers() | st.just(Decimal("1.10")), max_size=3),
}


@pytest.mark.parametrize("type", FieldType)
@given(data=st.data())
def test_values_survive_every_way_out_and_back(type, data):
    originals = data.draw(st.lists(VALUES[type] | st.none(), max_size=8))
    batch = Batch.of_items([{"field": value} for value in originals])
    values = parse(batch.text("field"), batch.kinds("field"), type, Convention()).values
    assert to_python(values, type) == originals
    text = to_text(values, type)
    assert to_python(from_text(text, type), type) == originals
    again = Batch.of_columns({"field": text}, batch.positions, kinds={"field": KIND_OF[type]})
    assert to_python(parse(text, again.kinds("field"), type, Convention(",")).values, type) == originals


@pytest.mark.parametrize("ending", ["", "+00"])
@pytest.mark.parametrize(("fraction", "micro"), [("", 0), (".5", 500000), (".50", 500000), (".000001", 1)])
def test_times_are_read_as_the_databases_print_them(ending, fraction, micro):
    values = from_text(strings([f"2026-01-02 03:04:05{fraction}{ending}", None]), FieldType.DATETIME)
    assert values.to_list() == [dt.datetime(2026, 1, 2, 3, 4, 5, micro, dt.UTC), None]


def test_booleans_are_read_as_the_databases_print_them():
    assert from_text(strings(["t", "f", "1", "0"]), FieldType.BOOLEAN).to_list() == [True, False] * 2


def test_equal_numbers_have_equal_normalised_text():
    decimals = strings(["100", "100.00", "1.50", "0.0", "0", None])
    assert normalised(decimals, FieldType.DECIMAL).to_list() == ["100", "100", "1.5", "0", "0", None]
    floats = from_text(strings(["-0", "0"]), FieldType.FLOAT)
    assert normalised(floats, FieldType.FLOAT).n_unique() == 1
