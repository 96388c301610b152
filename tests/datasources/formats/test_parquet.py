import datetime as dt
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

from edl.errors import BadInput
from tests.datasources.formats.samples import parquet
from tests.inputs import read
from tests.loading import errors, make_dataset, records, run

NOON = dt.datetime(2026, 1, 31, 12, 0, 0, 250_000)
LONG = Decimal("12345678901234567890123456789.012345678")
ID = uuid.UUID(int=2**127 + 5)


@pytest.mark.parametrize(
    ("value", "type", "expected"),
    [
        ("007", pa.string(), "007"),
        ("a", pa.dictionary(pa.int8(), pa.string()), "a"),
        ("Öl".encode(), pa.binary(), "Öl"),
        (b"\x00\xff", pa.binary(2), "00ff"),
        (ID.bytes, pa.uuid(), str(ID)),
        (None, pa.null(), None),
        (True, pa.bool_(), True),
        (2**64 - 1, pa.uint64(), 2**64 - 1),
        (LONG, pa.decimal128(38, 9), LONG),
        (LONG, pa.decimal256(60, 9), LONG),
        (0.1, pa.float32(), Decimal("0.1")),
        (0.1 + 0.2, pa.float64(), Decimal("0.30000000000000004")),
        (float("nan"), pa.float64(), None),
        (float("inf"), pa.float64(), "inf"),
        (NOON.date(), pa.date32(), NOON.date()),
        (NOON, pa.timestamp("ns"), NOON),
        (NOON.replace(microsecond=0), pa.timestamp("ms"), NOON.replace(microsecond=0)),
        (NOON.replace(tzinfo=dt.UTC), pa.timestamp("us", "Asia/Tokyo"), NOON.replace(tzinfo=dt.UTC)),
        (dt.time(8, 30), pa.time64("us"), "08:30:00"),
        (90, pa.duration("s"), "90 s"),
        ([LONG, None], pa.list_(pa.decimal128(38, 9)), [LONG, None]),
        ([[], None, ['a"']], pa.list_(pa.list_(pa.string())), [[], None, ['a"']]),
        ([(1, "a"), (2, None)], pa.map_(pa.int8(), pa.string()), {"1": "a", "2": None}),
        (
            {"^a$": "x", "on": NOON.date(), "n": [{"b": 1}]},
            None,
            {"^a$": "x", "on": "2026-01-31", "n": [{"b": 1}]},
        ),
    ],
)
def test_a_value_keeps_its_type_and_every_digit(value, type, expected):
    found = [item["v"] for item in read(parquet({"v": pa.array([None, value, None, value], type)})).items]
    assert found == [None, expected, None, expected]
    assert found[1].__class__ is expected.__class__


def test_sparks_timestamps_reach_the_year_9999():
    last = dt.datetime(9999, 12, 31)
    assert read(parquet({"at": [last]}, use_deprecated_int96_timestamps=True)).items == [{"at": last}]


def test_a_time_with_nanoseconds_keeps_them_as_text():
    content = parquet({"at": pa.array([123], pa.timestamp("ns"))})
    assert read(content).items == [{"at": "1970-01-01T00:00:00.000000123"}]


def test_numbers_that_reach_a_text_field_are_spelt_plainly(sqlite):
    dataset = make_dataset(sku="text", rate="text")
    rates = pa.array([Decimal("0.00000001")], pa.decimal128(12, 8))
    run(dataset, parquet({"sku": [4006381333931.0], "rate": rates}), name="a.parquet")
    assert records(dataset) == [{"sku": "4006381333931", "rate": "0.00000001"}]


def test_a_value_that_its_field_cannot_hold_rejects_its_item_alone(sqlite):
    dataset = make_dataset(sku="text", price="decimal", day="date")
    days = pa.array([0, 0, 3_000_000], pa.date32())
    request = run(dataset, parquet({"sku": list("ABC"), "price": [1.5, float("inf"), 1], "day": days}))
    assert records(dataset) == [{"sku": "A", "price": Decimal("1.5"), "day": dt.date(1970, 1, 1)}]
    assert [error.partition(":")[0] for error in errors(request)] == ["Item 2, price", "Item 3, day"]


def test_items_are_numbered_through_all_row_groups_whatever_the_name():
    content = parquet({"n": range(25), "l": [[n] for n in range(25)]}, row_group_size=7, compression="zstd")
    result = read(content, "renamed.csv", size=10)
    assert result.items == [{"n": n, "l": [n]} for n in range(25)]
    assert (result.positions, list(map(len, result.batches))) == (list(range(1, 26)), [10, 10, 5])


def test_long_texts_from_a_dictionary_come_in_small_batches():
    texts = pa.DictionaryArray.from_arrays([0] * 300, ["x" * 100_000])
    assert max(map(len, read(parquet({"text": texts}, store_schema=False)).batches)) < 200


def test_a_file_without_rows_still_has_its_header():
    result = read(parquet({"sku": pa.array([], pa.string())}))
    assert (result.items, result.reading.header) == ([], ("sku",))


def test_a_column_of_bytes_is_named_and_can_be_left_out():
    content = parquet({"sku": ["A"], "photo": [b"\x89PNG"]})
    with pytest.raises(BadInput, match=r'"photo" holds bytes.*skip_columns'):
        read(content)
    assert read(content, skip_columns="photo").items == [{"sku": "A"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (parquet({"a": [1]})[:-9], "cut off, damaged or encrypted"),
        (
            parquet({"a": ["Tea"]}, compression="none", write_page_checksum=True).replace(b"Tea", b"Sea"),
            "damaged",
        ),
        (parquet(pa.table([[1], [2]], names=["a", "a"])), 'several columns named "a"'),
        (b"Access denied", "should be Parquet, but it is plain text"),
    ],
    ids=range(4),
)
def test_a_file_that_cannot_be_read_is_refused(content, message):
    with pytest.raises(BadInput, match=message):
        read(content, "a.parquet")


def test_a_small_file_of_very_many_values_is_refused(settings):
    settings.LOADBAY_MAX_EXPANSION = 1
    with pytest.raises(BadInput, match="The Parquet file expands to more than 1 times"):
        read(parquet({"a": pa.nulls(2_000_000, pa.bool_())}))
