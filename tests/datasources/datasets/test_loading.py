import datetime as dt
from decimal import Decimal

import pytest
from django.db import connection

from datasources.datasets.records import page_of
from datasources.datasets.table import DatasetTable
from datasources.models import Change
from datasources.signals import records_changed
from edl.data.cells import from_json
from tests.loading import counts, errors, make_dataset, make_process, records, run

pytestmark = pytest.mark.usefixtures("database")


def loader(dataset, size=10_000, **options):
    options = {"dataset": dataset.key, **options}
    return make_process("load-dataset", "feed", options=options, record_size=size, commit_items=size)


def test_every_type_comes_back_exactly_and_a_second_spelling_changes_nothing():
    types = {"i": "integer", "d": "decimal", "f": "float", "b": "boolean", "day": "date", "at": "datetime"}
    dataset = make_dataset(sku="text", j="json", **types)
    head = "sku,i,d,f,b,day,at,j,free\n"
    exact = "12345678901234567890.123456789012345678900"
    first = f'007,1,{exact},0.30000000000000004,yes,2026-01-02,2026-01-02T03:04:05.5Z,"{{""a"":1,""b"":2}}",00123\n'
    assert counts(run(dataset, head + first + "008,,,,,,,,x\n")) == {"read": 2, "created": 2}
    full, empty = records(dataset)
    assert full == {
        "sku": "007",
        "i": 1,
        "d": Decimal(exact),
        "f": 0.30000000000000004,
        "b": True,
        "day": dt.date(2026, 1, 2),
        "at": dt.datetime(2026, 1, 2, 3, 4, 5, 500000, dt.UTC),
        "j": {"a": 1, "b": 2},
        "free": "00123",
    }
    assert set(empty.values()) == {"008", "x", None}
    again = f'007,1.0,{exact[:-2]},3.0000000000000004e-1,TRUE,2.1.2026,2026-01-02 04:04:05.5+01:00,"{{""b"": 2, ""a"": 1}}",00123\n'
    assert counts(run(dataset, head + again)) == {"read": 1, "unchanged": 1}


def test_a_reload_counts_what_changed_and_keeps_the_earlier_values():
    dataset = make_dataset(sku="text", price="decimal")
    first = run(dataset, "sku,price,name\na,1.50,Axe\nb,2,Bolt\n")
    second = run(dataset, "sku,price,name\nb,2,Bolt\na,1.75,Axe\nc,3,Cog\n")
    assert counts(second) == {"read": 3, "created": 1, "updated": 1, "unchanged": 1}
    change = Change.objects.get()
    assert (change.key, change.request_id, change.position) == ("a", second.pk, 3)
    assert (change.earlier_request, change.earlier_position) == (first.pk, 2)
    assert from_json(change.before) == {str(dataset.fields.get(name="price").pk): "1.50"}


def test_an_item_changes_only_the_fields_that_it_has():
    dataset = make_dataset()
    run(dataset, [{"sku": s, "name": s.upper(), "stock": 1} for s in "abc"])
    run(dataset, [{"sku": "a", "stock": 5}, {"sku": "b", "name": None}, {"sku": "c", "colour": "red"}])
    assert records(dataset) == [
        {"sku": "a", "name": "A", "stock": 5, "colour": None},
        {"sku": "b", "name": None, "stock": 1, "colour": None},
        {"sku": "c", "name": "C", "stock": 1, "colour": "red"},
    ]


def test_an_empty_cell_clears_unless_the_process_keeps_the_stored_value():
    dataset = make_dataset()
    run(dataset, "sku,name,note\na,Axe,old\n")
    run(loader(dataset, empty_keeps_value=True), "sku,name,note\na,,new\n")
    assert records(dataset) == [{"sku": "a", "name": "Axe", "note": "new"}]
    run(dataset, "sku,name,note\na,,new\n")
    assert records(dataset) == [{"sku": "a", "name": None, "note": "new"}]


@pytest.mark.parametrize(
    ("mode", "expected", "fate"),
    [("update-only", {"a": "new"}, "updated"), ("create-only", {"a": "old", "b": "new"}, "created")],
)
def test_a_mode_skips_what_it_rules_out(mode, expected, fate):
    dataset = make_dataset()
    run(dataset, "sku,name\na,old\n")
    request = run(loader(dataset, mode=mode), "sku,name\na,new\nb,new\n")
    assert counts(request) == {"read": 2, fate: 1, "skipped": 1}
    assert {record["sku"]: record["name"] for record in records(dataset)} == expected


def test_composite_keys_are_typed_and_sorted_by_value():
    dataset = make_dataset(key_fields=["sku", "tier"], sku="text", tier="decimal")
    run(dataset, "sku,tier,price\na,10,x\na,9.50,y\n")
    assert counts(run(dataset, "sku,tier,price\na,9.5,z\n")) == {"read": 1, "updated": 1}
    assert [(record["tier"], record["price"]) for record in records(dataset)] == [(9.5, "z"), (10, "x")]


def test_each_bad_item_is_rejected_alone_and_named():
    dataset = make_dataset(sku="text", price="decimal")
    request = run(dataset, 'sku,price\na,1\nb,"12,3,4"\n,2\nc,3,surplus\nd,4\n')
    assert (request.status, request.response) == ("ERROR", "3 items were rejected.")
    assert counts(request) == {"read": 5, "created": 2, "rejected": 3}
    bad_value, no_key, surplus = errors(request)
    assert bad_value == 'Row 3, price: "12,3,4" is not a number.'
    assert no_key == "Row 4, sku: The key is missing."
    assert surplus.startswith("Row 5: ")
    assert "surplus" in surplus


@pytest.mark.parametrize(
    ("text", "said"),
    [("id,name\n1,x\n", 'no key field "sku"'), ("sku,name\n" + "a,b\n" * 9 + 'z,"open', "quote")],
)
def test_a_file_that_cannot_be_used_applies_nothing(text, said):
    dataset = make_dataset()
    request = run(loader(dataset, size=2), text)
    assert request.status == "ERROR"
    assert said in request.response
    assert (records(dataset), counts(request), request.lines.count()) == ([], {}, 0)


@pytest.mark.parametrize("size", [1, 2, 100])
def test_the_last_accepted_duplicate_wins_and_the_response_names_the_keys(size):
    dataset = make_dataset(sku="text", price="integer")
    request = run(loader(dataset, size), "sku,price\na,1\nb,1\na,2\nb,bad\na,3\n", threads=3)
    assert records(dataset) == [{"sku": "a", "price": 3}, {"sku": "b", "price": 1}]
    assert counts(request) == {"read": 5, "created": 2, "skipped": 2, "rejected": 1}
    assert '3 duplicate keys, among them: "a", "b"' in request.response


def test_headers_match_in_any_case_and_never_collapse():
    dataset = make_dataset(sku="text", price="decimal")
    run(dataset, ' SKU ,Price,a b,a-b,A B,"%s""; --",^.*$,xmin\n1,2,3,4,5,6,7,8\n')
    names = ["sku", "price", "a b", "a-b", "A B", '%s"; --', "^.*$", "xmin"]
    assert records(dataset) == [dict(zip(names, ["1", 2, *"345678"], strict=True))]


def test_a_decimal_comma_late_in_the_file_decides_the_first_line_too():
    dataset = make_dataset(sku="text", price="decimal")
    run(loader(dataset, size=1), "sku\tprice\na\t1.234\nb\t7\nc\t12,50\n")
    assert [record["price"] for record in records(dataset)] == [1234, 7, Decimal("12.50")]


def test_a_direct_update_does_not_make_the_row_look_unchanged():
    dataset = make_dataset()
    run(dataset, "sku,name\na,Axe\n")
    connection.cursor().execute("UPDATE data_products SET name = 'edited'")
    assert counts(run(dataset, "sku,name\na,Axe\n")) == {"read": 1, "updated": 1}
    assert records(dataset) == [{"sku": "a", "name": "Axe"}]


def test_one_known_key_among_many_new_ones_is_updated():
    dataset = make_dataset()
    run(dataset, "sku,name\n1,old\n")
    request = run(dataset, "sku,name\n" + "".join(f"{number},new\n" for number in range(1000)))
    assert counts(request) == {"read": 1000, "created": 999, "updated": 1}


def test_a_file_with_two_thousand_columns_loads_and_updates():
    dataset = make_dataset()
    row = {f"c{number}": f"value of column {number}" for number in range(2000)} | {"sku": "a"}
    run(dataset, ",".join(row) + "\n" + ",".join(row.values()) + "\n")
    assert counts(run(dataset, "sku,c1999\na,changed\n")) == {"read": 1, "updated": 1}
    assert records(dataset) == [row | {"c1999": "changed"}]


def test_an_undeclared_field_follows_the_values_that_come():
    dataset = make_dataset()
    run(dataset, [{"sku": 1, "price": 5, "weight": None}])
    run(dataset, [{"sku": 2, "price": Decimal("5.25"), "weight": 3}])
    assert records(dataset) == [
        {"sku": 1, "price": 5, "weight": None},
        {"sku": 2, "price": Decimal("5.25"), "weight": 3},
    ]


def test_changed_keys_are_announced_inside_the_transaction():
    dataset, heard = make_dataset(), []
    run(dataset, "sku,name\na,1\nb,1\n")

    def listen(keys, **_):
        heard.extend((key, connection.in_atomic_block) for key in keys)

    records_changed.connect(listen)
    run(dataset, "sku,name\na,1\nb,2\nc,1\n")
    records_changed.disconnect(listen)
    assert sorted(heard) == [("b", True), ("c", True)]


def test_the_same_text_in_a_cell_and_in_a_json_string_are_different_values():
    dataset = make_dataset(sku="text", j="json")
    run(dataset, "sku,j\na,12\n")
    run(dataset, [{"sku": "a", "j": "12"}])
    assert records(dataset) == [{"sku": "a", "j": "12"}]


def test_a_decimal_key_is_found_in_any_spelling():
    dataset = make_dataset(sku="decimal")
    run(dataset, "sku,name\n9.50,Axe\n")
    assert len(page_of(DatasetTable(dataset), 1, key="9.50")) == 1


def test_a_large_reload_compares_with_a_scan_and_still_sees_every_change(monkeypatch):
    monkeypatch.setattr("datasources.datasets.digests._FEWEST_ITEMS", 10)
    dataset, text = make_dataset(), "x" * 1100
    process = loader(dataset, size=300)
    rows = [f"{number},{text}\n" for number in range(1000)]
    run(process, "sku,name\n" + "".join(rows))
    connection.cursor().execute("UPDATE data_products SET name = 'edited' WHERE sku = '7'")
    connection.cursor().execute("DELETE FROM data_products WHERE sku = '8'")
    # The first item changes a row that a later Line changes back.
    request = run(process, "sku,name\n999,other\n" + "".join(rows), threads=2)
    assert counts(request) == {"read": 1001, "created": 1, "updated": 2, "unchanged": 997, "skipped": 1}
    assert {record["name"] for record in records(dataset)} == {text}
