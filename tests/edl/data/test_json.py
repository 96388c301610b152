import json
from decimal import Decimal
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edl.data.cells import Kind
from edl.data.json_items import json_values
from edl.data.limits import BATCH_CELLS
from edl.data.types import Input, Reading
from edl.errors import BadInput
from tests.inputs import read

ITEMS = [{"sku": "Ä1", "stock": 1}, {"sku": "B2", "stock": 2}]
LIST = json.dumps(ITEMS, ensure_ascii=False)
LINES = "\n".join(map(json.dumps, ITEMS))
KEYED = json.dumps({item["sku"]: item for item in ITEMS})
#: Enough items that those after them are read by the fast path.
MANY = '{"a": "x", "b": 1},' * 400


@pytest.mark.parametrize(
    "content",
    [
        LIST,
        json.dumps(ITEMS, indent=2),
        *(LIST.encode(charset) for charset in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        LINES,
        LINES.replace("\n", "\r\n\r\n") + "\r\n",
        "".join(json.dumps(item, indent=1) for item in ITEMS),
        f'{{"count": 2, "data": {LIST}, "links": {{"items": [{{}}]}}}}',
        f'{{"items": [], "products": {LIST}}}',
    ],
)
def test_every_form_gives_the_same_items(content):
    result = read(content, "a.json", keys=["sku"])
    assert (result.items, result.positions) == (ITEMS, [1, 2])


@pytest.mark.parametrize("keys", [[], ["SKU"]])
@pytest.mark.parametrize(
    ("content", "path"),
    [
        (KEYED, ""),
        (f'{{"data": {KEYED}}}', ""),
        (f'{{"meta": {{"sku": "x"}}, "items": [], "products": {KEYED}, "total": 2}}', ""),
        (f'{{"a": {{"b": {KEYED}}}}}', "a.b"),
        (json.dumps({"0": ITEMS[0], "2": ITEMS[1]}, indent=2), ""),
    ],
)
def test_the_values_of_an_object_are_items(content, path, keys):
    result = read(content, "a.json", keys=keys, path=path)
    assert (result.items, result.positions) == (ITEMS, [1, 2])


def test_names_that_the_items_do_not_repeat_are_kept():
    result = read('{"data": {"A1": {"n": 1.10}, "B\\"2": { "n": 2}, "C3": { }}}')
    assert result.items == [{"_key": "A1", "n": Decimal("1.10")}, {"_key": 'B"2', "n": 2}, {"_key": "C3"}]
    assert read('{"-Nx": {"sku": "A"}}', keys=["sku"]).items == [{"_key": "-Nx", "sku": "A"}]


@pytest.mark.parametrize("names", [["0", "17"], ["saw", "axe"], ["A1"]])
@pytest.mark.parametrize("wrapped", [False, True])
def test_any_names_can_serve_as_the_key(names, wrapped):
    members = {name: {"n": 1} for name in names}
    content = json.dumps({"data": members} if wrapped else members)
    assert read(content, keys=["_key"]).items == [{"_key": name, "n": 1} for name in names]


def test_a_path_to_an_item_whose_fields_are_objects_gives_that_item():
    order = {"billing": {"city": "Ulm"}, "shipping": {"city": "Rom"}}
    assert read(json.dumps({"order": order}), path="order").items == [order]


@pytest.mark.parametrize(
    ("item", "keys"),
    [
        ({"billing": {"city": "Ulm"}, "shipping": {"city": "Rom"}}, []),
        ({"product": {"type": "product"}, "count": 3}, []),
        ({"type": {"id": 1}, "tax": {"id": 2}, "name": {"en": "Saw"}}, ["id"]),
        ({"data": {"A": {"sku": "A"}, "B": {"sku": "B"}}, "number": 7}, ["number"]),
        ({"data": {"size": {"w": 1}, "maker": {"name": "Acme"}}}, []),
        ({"data": {"billing": {"city": "Ulm"}, "shipping": {"city": "Rom"}}}, []),
        ({"order": {"id": 1, "total": 3}, "customer": {"id": 7, "name": "Ada"}}, ["id"]),
        ({"product": {"type": "product", "sku": "A"}}, []),
    ],
)
def test_an_item_whose_fields_are_objects_stays_one_item(item, keys):
    assert read(json.dumps(item), keys=keys).items == [item]


def test_a_list_is_preferred_to_the_values_of_an_object():
    assert read(f'{{"resources": {{"a": {{"id": "a"}}}}, "data": {LIST}}}').items == ITEMS


def test_a_large_object_gives_every_value_and_rejects_a_bad_one_alone():
    members = [f'"S{number}": {{"sku": "S{number}", "text": "{"x" * 900}"}}' for number in range(6000)]
    members += ['"S0": {"sku": "S0", "text": "again"}', '"gone": null']
    result = read(f"{{{','.join(members)}}}", "a.json")
    assert [item.get("sku") for item in result.items] == [f"S{n}" for n in (*range(6000), 0)] + [None]
    assert list(result.problems) == [6002]


def test_an_object_that_has_the_key_field_is_no_wrapper():
    order = f'{{"items": {LIST}, "Number": 7}}'
    assert read(order, keys=["number"]).items == [{"items": ITEMS, "Number": 7}]
    assert read(order, keys=["sku"]).items == ITEMS


def test_lines_that_hold_lists_are_no_wrappers():
    assert read(f'{{"items": {LIST}}}\n' * 2, "a.json").items == [{"items": ITEMS}] * 2
    assert read(f'{{"items": {LIST}}}', "a.jsonl").items == [{"items": ITEMS}]


def test_a_list_of_plain_values_makes_no_wrapper_and_an_empty_one_does():
    assert read('{"data": [1, 2]}').items == [{"data": [1, 2]}]
    assert read('{"data": [], "total": 0}').items == []


def test_a_path_leads_to_the_items():
    assert read(f'{{"x": 1, "a": {{"b.c": {LIST}}}}}', path="a.b.c").items == ITEMS
    assert read('{"a": {"sku": "x"}}', path="a").items == [{"sku": "x"}]
    with pytest.raises(BadInput, match=r'nothing at the path "b"\. The keys there are: a'):
        read('{"a": []}', path="b")


@pytest.mark.parametrize("before", ["", MANY])
@pytest.mark.parametrize(
    "number", ["0.10", "1e400", "-0.0", "1E+2", "123456789012345678901234567890", "9" * 5000]
)
def test_a_number_keeps_every_digit(before, number):
    batch = read(f'[{before}{{"a": "x", "b": {number}}}, {MANY[:-1]}]').batches[0]
    index = before.count("{")
    assert batch.text("b")[index] == number
    assert batch.items()[index]["b"] == Decimal(number)


def test_absent_is_not_null_and_an_empty_string_is():
    assert read('[{"a": null, "b": ""}, {"a": "null"}, {}]').items == [
        {"a": None, "b": None},
        {"a": "null"},
        {},
    ]


def test_nested_values_are_json_without_their_indentation():
    batch = read('{"a": {\n  "b c": [1.10,\n true]\n}}').batches[0]
    assert (batch.text("a")[0], batch.kinds("a")[0]) == ('{"b c":[1.10,true]}', Kind.JSON)


@pytest.mark.parametrize("before", ["", MANY])
@pytest.mark.parametrize(
    ("element", "problem"),
    [
        ("7", "7 is not an object"),
        ("null", "null is not an object"),
        ('[{"a": 1}]', "is not an object"),
        ('{"a": "1:1", "b": 1, "a": "2"}', 'The field "a" is given 2 times'),
        ('{"a": "x", "a": 1}', 'The field "a" is given 2 times'),
    ],
)
def test_a_bad_element_is_rejected_alone(before, element, problem):
    result = read(f"[{before}{element},{MANY[:-1]}]", "a.json")
    ((position, found),) = result.problems.items()
    assert (position, len(result.items)) == (before.count("{") + 1, position + 400)
    assert problem in found


def test_a_key_repeated_with_the_same_value_loses_nothing():
    result = read('{"a": 1, "a": 1}')
    assert (result.items, result.problems) == ([{"a": 1}], {})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"a": 1},\n {"ä": 2,}]', "Line 2, column 10: the JSON is malformed"),
        (f'[{MANY}\n{{"a": "x" "b": 1}},{MANY[:-1]}]', "Line 2, column 11: the JSON is malformed"),
        (f'[{MANY}\n{{"a": "x", "b": 01}},{MANY[:-1]}]', "Line 2, column 18: the JSON is malformed"),
        (f'[{MANY}\n{{"a": "\t", "b": 1}},{MANY[:-1]}]', "Line 2, column 8: the JSON is malformed"),
        (f'[{MANY}{{"a": "\\ud800", "b": 1}},{MANY[:-1]}]', "half of a character"),
        ('{"a": 1}\n{"a": NaN}', "Line 2, column 7: .*NaN is not a value"),
        ('[{"a": 1}] x', "Line 1, column 12"),
        ('[{"a": 1},]', "Line 1, column 11"),
        ("sku,name\n", "expected an object or a list"),
        ('{"a": "ä"}\n'.encode() + b'{"a": "\xff"}', "Line 2, column 8: the bytes FF"),
        (f'{{"data": {LIST}, "items": {LIST}}}', "Set the path"),
        (f'{{"data": {LIST}, "data": {LIST}}}', "Set the path"),
        (f'{{"data": {KEYED}, "items": {KEYED}}}', "Set the path"),
        ('{"A": {"a": "A"},\n"B": {"a": "B",}}', "Line 2, column 16: the JSON is malformed"),
        (" ", "The file is empty"),
        ('[{"a": 1}, {"a": 1e99999999999999999999}]', "Item 2 holds a number too large"),
        ('{"a": [' + "9" * 5000 + "]}", "Item 1 holds a number too large"),
        ('{"a":' + "[" * 101 + "]" * 101 + "}", "nested more than 100 levels"),
        ("[" * 100_000, "nested more than 100 levels"),
        ('{"a":' * 100_000, "nested more than 100 levels"),
        ("\n".join(f'{{"k{number}": 1}}' for number in range(5001)), "more than 5,000 fields"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_malformed_file_is_refused_with_the_place(content, message):
    with pytest.raises(BadInput, match=message):
        read(content, "a.json")


@pytest.mark.parametrize(
    "whole",
    ['{"data": [{"a": "x\\u00e4", "b": [true, -1.5e3]}, {"a": null}]}', KEYED, f'{{"data": {KEYED}}}'],
)
def test_a_cut_anywhere_is_seen(whole):
    for length in range(1, len(whole)):
        with pytest.raises(BadInput, match="cut off"):
            read(whole[:length], "a.json")


def test_an_item_past_the_size_limit_is_refused(settings):
    settings.LOADBAY_MAX_ITEM_MB = 1
    with pytest.raises(BadInput, match="larger than 1 MB"):
        read(json.dumps([{"a": "x" * 9_000_000}]))


def test_batches_have_the_size_asked_for_unless_items_are_sparse(monkeypatch):
    assert [len(batch) for batch in read(f"[{MANY[:-1]}]", size=150).batches] == [150, 150, 100]
    sparse = read(json.dumps([{f"k{number}": number} for number in range(1200)]))
    assert all(len(batch) * len(batch.fields) <= BATCH_CELLS for batch in sparse.batches)
    assert sparse.positions == list(range(1, 1201))


def test_values_can_be_streamed_for_other_readers(tmp_path):
    (path := tmp_path / "a.json").write_text('{"results": [{"a": {"b": 0.10}}, 5]}')
    assert list(json_values(Input(path), Reading())) == [{"a": {"b": Decimal("0.10")}}, 5]


KEYS = st.sampled_from(["a", "b", "g:id", 'q"', "é", ""])
TEXTS = st.text('a"\\{}[],: \né😀?', min_size=1, max_size=5) | st.sampled_from(['},{"a"', "null", ', "b": '])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS
VALUES = SCALARS | st.lists(st.dictionaries(KEYS, SCALARS, max_size=2), max_size=3)
OBJECTS = st.lists(st.dictionaries(KEYS, VALUES), min_size=1, max_size=12) | st.lists(
    st.fixed_dictionaries({"a": SCALARS, "b": SCALARS}), min_size=4, max_size=12
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(OBJECTS, st.integers(4, 300), st.sampled_from([None, 1]), st.booleans(), st.booleans())
def test_items_equal_those_of_the_json_module_wherever_chunks_end(items, chunk, indent, as_lines, escape):
    parts = [
        json.dumps(value, indent=indent, ensure_ascii=escape) for value in (items if as_lines else [items])
    ]
    with mock.patch("edl.data.json_stream.CHUNK_BYTES", chunk):
        result = read("\n".join(parts), "a.json", charset="utf-8")
    assert result.items == json.loads(json.dumps(items), parse_float=Decimal)
    assert (result.positions, result.problems) == (list(range(1, len(items) + 1)), {})
