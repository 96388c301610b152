"""The feeds that are held by default, and their harmless neighbours that are not."""

import pytest

from datasources.datasets.loading import process_of
from edl.engine.steering import release_request
from tests.connecting import make_connector, pipe
from tests.loading import column, finish, make_dataset, make_process, records, run

HEADER = "sku,name,price,stock"


def table(row, header=HEADER, size=40, first=0):
    return header + "\n" + "".join(f"s{n},{row(n)}\n" for n in range(first, first + size))


def usual(n):
    return f"Pen {n},{10 + n % 9}.01 EUR,{n % 7 + 1}"


def guards(request):
    return [hold["guard"] for hold in request.report.get("holds", ())]


@pytest.fixture
def products(sqlite):
    return make_dataset(sku="text", name="text", price="decimal", stock="integer")


@pytest.fixture(params=["process", "source", "connector"])
def send(request, products):
    process, origin = process_of(products), "source:1" if request.param == "source" else ""
    if request.param == "connector":
        process = make_connector(pipe("LoadDataset", dataset="products")).process
    return lambda data, **options: run(process, data, origin=origin, **options)


DISASTERS = [
    (table(lambda n: f"Pen {n},,3"), "emptied"),
    (table(lambda n: f" ,{10 + n % 9}.01,3"), "emptied"),
    (table(lambda n: f"Pen {n},0.00,3"), "zeroed"),
    (table(lambda n: f"Pen {n},{10 + n % 9}01,3"), "moved"),
    (table(lambda n: f"Pen {n},0.{10 + n % 9},3"), "moved"),
    (table(lambda n: f"Pen {n},{n % 7 + 9}"), "emptied"),
    (table(usual, "sku,name,Preis,stock"), "renamed"),
    (table(lambda n: usual(n).replace("EUR", "USD")), "currency"),
]
HARMLESS = [
    table(lambda n: f"Pen {n},{(10 + n % 9) * 1.4:.2f} €,0"),
    table(lambda n: f"Pen {n},{10 + n % 9}.01,{n * 1000}"),
    table(lambda n: "5", "sku,stock"),
    table(lambda n: "15.00", "sku,price"),
    table(lambda n: f"{usual(n)},red", f"{HEADER},colour"),
    table(lambda n: f"Pen {n},,3", size=19),
    table(lambda n: f"Pen {n},,3", first=21),
    table(lambda n: f"Pen {n},{'' if n % 2 else 15},3"),
]


def test_the_classic_disasters_are_held_through_every_way_in(products, send):
    send(table(usual))
    before = records(products)
    assert [guards(send(text)) for text, _ in DISASTERS] == [[guard] for _, guard in DISASTERS]
    assert guards(send(DISASTERS[0][0], dry_run=True)) == ["emptied"]
    assert records(products) == before


def test_ordinary_changes_pass(send):
    for text in HARMLESS:
        assert (send(table(usual)).status, send(text).status) == ("SUCCESS", "SUCCESS"), text


def test_a_hold_shows_its_evidence_and_a_release_applies_the_feed(database):
    products = make_dataset(sku="text", name="text", price="decimal", stock="integer")
    run(products, table(usual, size=20))
    held = run(products, table(lambda n: f"Pen {n},{10 + n % 9}01 JPY,3", size=20))
    assert [hold["reason"] for hold in held.report["holds"]] == [
        "price is in JPY, and this supplier has sent it in EUR so far.",
        "price would move fivefold or more in 20 of the 20 known records that have a value.",
    ]
    assert held.report["holds"][1]["evidence"][0] == '"s0": from 10.01 to 1001.'
    finish(release_request(held, "admin"))
    assert column(products)["s0"] == 1001
    assert guards(run(products, table(lambda n: f"Pen {n},1002 ¥,3", size=20))) == []


def test_a_small_feed_does_not_teach_another_currency(products):
    run(products, table(usual))
    run(products, table(lambda n: "Pen,11 USD,1", size=2))
    assert guards(run(products, table(lambda n: "Pen,11 USD,1"))) == ["currency"]


def test_a_renaming_is_seen_after_a_stock_only_file(products):
    for text in (table(lambda n: "1.5,2", "sku,price,stock"), table(lambda n: "2", "sku,stock")):
        run(products, text)
    assert guards(run(products, table(lambda n: "1.5,2", "sku,Preis,stock"))) == ["renamed"]


def test_price_and_stock_files_may_take_turns(send):
    files = [table(lambda n: "1.5", "sku,price"), table(lambda n: "2", "sku,stock")] * 2
    assert [send(text).status for text in files] == ["SUCCESS"] * 4


@pytest.mark.parametrize(
    ("later", "fired"),
    [("1001,EUR,7", ["moved"]), ("10.01,USD,7", ["currency"]), ("14.01,€,700", []), ("0,EUR,0", ["zeroed"])],
)
def test_columns_that_nobody_declared_are_guarded_too(sqlite, later, fired):
    dataset, header = make_dataset(sku="text"), "sku,price,currency,stock"
    run(dataset, table(lambda n: "10.01,EUR,7", header))
    assert guards(run(dataset, table(lambda n: later, header))) == fired


def test_a_field_that_few_records_have_may_be_cleared(sqlite):
    dataset = make_dataset(sku="text", sale="decimal")
    run(dataset, table(lambda n: "9.99" if n < 5 else "", "sku,sale"))
    assert run(dataset, table(lambda n: "", "sku,sale")).updated == 5


def test_a_few_known_records_are_found_among_many_new_ones(products):
    process = make_process("load-dataset", options={"dataset": "products"}, record_size=1000)
    run(process, table(usual, size=25))
    assert guards(run(process, table(lambda n: "Pen,,1", size=20_000))) == ["emptied"]


def test_one_item_that_explodes_into_many_records_is_guarded(products):
    exploding = make_connector(
        pipe("Explode", field="offers"), pipe("LoadDataset", dataset="products")
    ).process
    for price, fired in ((10, []), (1000, ["moved"])):
        assert (
            guards(run(exploding, [{"offers": [{"sku": f"s{n}", "price": price} for n in range(30)]}]))
            == fired
        )


@pytest.mark.parametrize(
    "options", [{"hold_spoilt_values": False}, {"empty_keeps_value": True}, {"mode": "create-only"}]
)
def test_nothing_is_held_where_the_option_is_off_or_nothing_would_be_lost(products, options):
    run(products, table(usual))
    process = make_process("load-dataset", options={"dataset": "products", **options})
    assert run(process, DISASTERS[0][0]).status == "SUCCESS"


def test_fractions_for_a_field_that_had_only_whole_numbers_are_not_taken_for_rejects(send):
    for weight in (2, 2.5):
        assert send([{"sku": f"s{n}", "weight": weight} for n in range(120)]).status == "SUCCESS"


def test_a_renamed_field_of_an_exploded_list_is_held(products):
    exploding = make_connector(
        pipe("Explode", field="offers"), pipe("LoadDataset", dataset="products")
    ).process

    def send(**fields):
        return guards(run(exploding, [{"offers": [{"sku": f"s{n}", **fields}]} for n in range(30)]))

    assert [send(price=5), send(Preis=5), send(stock=5), send(price=5, colour="red")] == [
        [],
        ["renamed"],
        [],
        [],
    ]
