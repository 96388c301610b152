"""A nested value is read as the whole input spells its path, and is passed on with that meaning."""

import datetime as dt
import json
from decimal import Decimal

import pytest

from tests.connecting import make_connector, pipe, tried
from tests.loading import errors, make_dataset, records, run

LOAD = pipe("LoadDataset", dataset="offers")
EXPLODE = pipe("Explode", field="suppliers", index="n")
NESTED = [{"sku": "A1", "suppliers": [{"price": "1.250"}, {"price": "8,25"}]}]


@pytest.fixture
def offers(sqlite):
    return make_dataset("offers", ["sku", "n"], n="integer", price="decimal", since="date")


def prices(dataset):
    return [record["price"] for record in records(dataset)]


@pytest.mark.parametrize(
    ("data", "pipes", "path"),
    [
        (NESTED, [EXPLODE], "suppliers.price"),
        (
            [{"sku": "A1", "suppliers": [{"Cost": "1.250 €"}, {"Cost": "8,25 €"}]}],
            [
                pipe("Explode", field="suppliers", index="n", prefix="s_"),
                pipe("Map", rename={"s_cost": "price"}),
            ],
            "suppliers.cost",
        ),
        (
            [{"sku": "A", "cost": {"net": "1.250"}}, {"sku": "B", "cost": {"net": "8,25"}}],
            [pipe("Map", rename={"cost": "c"}), pipe("Map", rename={"c.net": "price"}, constants={"n": 1})],
            "cost.net",
        ),
        (
            'sku,price\nA,1.250\nB,"8,25"\n',
            [
                pipe("Map", nest={"price": "cost.net"}),
                pipe("Map", expressions={"price": "cost.net * 1", "n": "1"}),
            ],
            "price",
        ),
        ('sku,price\nA,"1.250|8,25"\n', [pipe("Explode", field="price", separator="|", index="n")], "price"),
        (
            'sku,price\nA,1.250\nA,"8,25"\n',
            [pipe("Group", by=["sku"], into="suppliers"), EXPLODE],
            "price",
        ),
        (
            "<r><p><sku>A</sku><suppliers><s><price>1.250</price></s></suppliers></p>"
            "<p><sku>B</sku><suppliers><s><price>8,25</price></s></suppliers></p></r>",
            [EXPLODE],
            "suppliers.price",
        ),
    ],
    ids=["Explode", "prefix and currency", "path", "nest", "separator", "Group", "XML"],
)
def test_a_nested_number_gets_the_mark_of_its_path(offers, data, pipes, path):
    name = {"name": "a.xml"} if str(data).startswith("<") else {}
    request = run(make_connector(*pipes, LOAD, sizes=(1, 1)).process, data, **name)
    assert prices(offers) == [1250, Decimal("8.25")]
    assert request.reading["conventions"][path]["decimal_mark"] == ","


def test_the_members_of_filtered_items_decide_too_and_the_supplier_remembers(offers):
    process = make_connector(pipe("Filter", condition="sku <> 'X'"), EXPLODE, LOAD, sizes=(1, 1)).process
    unclear, clear = {"price": "1.250", "since": "03/04/2026"}, {"price": "8,25", "since": "13/04/2026"}
    run(process, [{"sku": "A", "suppliers": [unclear]}, {"sku": "X", "suppliers": [clear]}])
    run(process, [{"sku": "B", "suppliers": [unclear]}])
    assert [(r["price"], r["since"]) for r in records(offers)] == [(1250, dt.date(2026, 4, 3))] * 2


def test_a_column_s_comma_speaks_against_a_nested_point(offers):
    process = make_connector(pipe("Filter", condition="weight > 0"), EXPLODE, LOAD).process
    request = run(process, [{"sku": "A", "weight": "2,5", "suppliers": [{"price": "1.250"}]}])
    assert "could have a decimal mark or a thousands separator" in errors(request)[0]


def test_a_separator_is_no_decimal_mark_and_a_json_number_stays_one(offers):
    process = make_connector(pipe("Explode", field="price", separator=",", index="n"), LOAD).process
    run(process, [{"sku": "A", "price": "1,5"}, {"sku": "B", "price": "1.250"}])
    assert prices(offers) == [1, 5, Decimal("1.25")]
    items = [{"price": Decimal("1.250")}, {"price": ["8,25"]}]
    doubled = tried(items, pipe("Explode", field="price"), pipe("Map", expressions={"price": "price * 2"}))
    assert doubled[0] == [{"price": Decimal("2.5")}, {"price": Decimal("16.5")}]


def test_a_date_keeps_its_kind_through_a_group(sqlite):
    items = [{"sku": "A", "since": dt.date(2026, 4, 3), "size": size} for size in "SM"]
    [item], _ = tried(items, pipe("Group", by=["sku"], shared=["since"]))
    assert item["since"] == dt.date(2026, 4, 3)


def test_send_types_the_values_that_only_the_whole_file_explains(sqlite, receiver):
    send = pipe("Send", type="wsrest", path=receiver.url)
    process = make_connector(pipe("Filter", condition="price > 0 and year(since) > 0"), send).process
    run(process, "sku;price;since\n1.000;1.250;03/04/2026\n2.000;8,25;13/04/2026\n")
    assert json.loads(receiver.calls[0].body) == [
        {"sku": "1.000", "price": 1250, "since": "2026-04-03"},
        {"sku": "2.000", "price": "8,25", "since": "13/04/2026"},
    ]


@pytest.mark.parametrize("attributes", ["", ' count="2"'])
@pytest.mark.parametrize("amounts", [[], [5], [5, 6]])
def test_explode_takes_the_members_out_of_an_xml_wrapper(sqlite, amounts, attributes):
    lines = make_dataset("offers", ["sku", "n"], n="integer", price="decimal")
    run(lines, "sku,n,price\nA,1,1\nA,2,2\nA,3,3\n")
    load = pipe("LoadDataset", dataset="offers", replace_children_of=["sku"])
    process = make_connector(pipe("Explode", field="lines", index="n"), load).process
    members = "".join(f"<line><price>{amount}</price></line>" for amount in amounts)
    order = f"<orders><order><sku>A</sku><lines{attributes}>{members}</lines></order></orders>"
    request = run(process, order, name="a.xml", format_options={"record": "order"})
    assert (request.error, errors(request), prices(lines)) == ("", [], amounts)


def test_a_single_member_is_no_wrapper_and_a_wrapper_may_be_exploded_in_two_steps(sqlite):
    variant = {"sku": "A", "image": ["a", "b"]}
    assert tried([{"variant": variant}], pipe("Explode", field="variant"))[0] == [variant]
    sizes = [{"sizes": {"size": "S"}}, {"sizes": {"size": ["M", "L"]}}]
    expected = [{"size": size} for size in "SML"]
    assert tried(sizes, pipe("Explode", field="sizes"))[0] == expected
    assert tried(sizes, pipe("Explode", field="sizes"), pipe("Explode", field="size"))[0] == expected


def test_an_empty_list_removes_the_children_of_a_parent_whose_key_is_made_later(offers):
    made = pipe("Map", expressions={"sku": "upper(id)"}, drop=["id"])
    load = pipe("LoadDataset", dataset="offers", replace_children_of=["sku"])
    process = make_connector(EXPLODE, made, load).process
    run(process, [{"id": id, "suppliers": [{"price": price}]} for id, price in (("a", 1), ("b", 2))])
    run(process, [{"id": "a", "suppliers": []}])
    assert prices(offers) == [2]


@pytest.mark.parametrize("attribute", [{"type": "net"}, {"size": "M"}, {"number": "1"}])
def test_a_single_member_with_an_attribute_and_a_nested_value_is_no_wrapper(sqlite, attribute):
    member = attribute | {"amount": {"currency": "EUR"}}
    assert tried([{"offer": member}], pipe("Explode", field="offer")) == ([member], [])
