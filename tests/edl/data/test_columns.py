import json

import polars as pl
from hypothesis import example, given
from hypothesis import strategies as st

from edl.data.batches import Batch
from edl.data.columns import json_items

VALUES = st.none() | st.text() | st.integers(-9, 9) | st.booleans() | st.lists(st.text(), max_size=2)


@given(st.lists(st.dictionaries(st.text(max_size=3), VALUES, max_size=4), min_size=1, max_size=3))
@example([{"": "a}", "*": None, "^a.*$": "{", "n": 1, 'q"\n\0': "x", "column_0": "y"}])
def test_items_come_back_from_their_json_whatever_their_names_and_values(items):
    written = json_items(Batch.of_items(items))
    assert (written.dtype, list(map(json.loads, written))) == (pl.String, items)
