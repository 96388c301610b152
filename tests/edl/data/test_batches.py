import datetime as dt
from decimal import Decimal

from edl.data.batches import Batch
from edl.data.limits import BATCH_BYTES
from edl.data.sizes import resized

ITEMS = [
    {"a": "x", "b": 1, "c": None, "d": dt.date(2026, 3, 4)},
    {"b": Decimal("0.10"), "c": "y", "d": dt.datetime(2026, 3, 4, 5, 6)},
    {"a": True, "e": {"f": [Decimal("1.50")]}},
]


def test_items_come_back_as_they_went_in():
    batch = Batch.of_items(ITEMS)
    assert batch.items() == ITEMS
    assert Batch.from_bytes(batch.to_bytes()).items() == ITEMS
    assert Batch.from_documents(batch.to_documents()).items() == ITEMS


def test_a_column_of_text_has_no_kinds():
    assert Batch.of_items(ITEMS[:2]).kinds("c") is None


def test_resizing_keeps_every_item_and_its_fields():
    batches = list(resized([Batch.of_items([item]) for item in ITEMS] + [Batch.of_items(ITEMS)], 4))
    assert [batch.items() for batch in batches] == [ITEMS + ITEMS[:1], ITEMS[1:]]


def test_long_items_come_in_smaller_batches():
    long = Batch.of_items([{"a": "x" * (BATCH_BYTES // 2)}])
    assert [len(batch) for batch in resized([long] * 5, 100)] == [2, 2, 1]
