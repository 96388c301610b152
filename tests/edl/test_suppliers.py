"""What a supplier's earlier inputs decide for its later ones, through every way in."""

from datetime import date
from decimal import Decimal

import pytest

import edl
from datasources.safety.undoing import undo
from edl.engine.rehearsals import apply_dry_run
from edl.engine.steering import release_request
from edl.engine.submission import submit
from edl.engine.worker import perform
from edl.models import Organization, Supplier
from tests.loading import column, errors, finish, make_dataset, make_process, records, registered, run

GERMAN, DOUBTFUL = 'sku,price\nA,1.200\nB,"2,5"\n', "sku,price\nA,1.300\n"


@pytest.fixture
def dataset(sqlite):
    return make_dataset(sku="text", price="decimal", weight="decimal", since="date")


def loader(key="feed"):
    return make_process("load-dataset", key, options={"dataset": "products"})


def test_a_process_reads_a_doubtful_number_as_its_earlier_file_showed(database):
    dataset = make_dataset(sku="text", price="decimal")
    run(dataset, GERMAN)
    assert column(dataset)["A"] == 1200
    run(dataset, DOUBTFUL.replace("price", "PRICE"))
    assert column(dataset)["A"] == 1300


def test_the_command_remembers_between_its_runs(installation, tmp_path):
    for text in (GERMAN, DOUBTFUL):
        (tmp_path / "feed.csv").write_text(text)
        installation.run(
            "load", "feed.csv", "--into", "p", "--key", "sku", "--type", "price=decimal", check=True
        )
    assert "A,1300" in installation.run("export", "p", "--format", "csv").stdout


def test_a_date_order_is_remembered(dataset):
    run(dataset, "sku,since\nA,04/13/2026\n")
    run(dataset, "sku,since\nA,03/04/2026\n")
    assert column(dataset, "since")["A"] == date(2026, 3, 4)


def test_suppliers_and_organizations_do_not_learn_from_each_other(dataset):
    run(loader("german"), GERMAN)
    run(loader("other"), DOUBTFUL)
    assert column(dataset)["A"] == Decimal("1.300")
    seen = []

    class Noting(edl.Processor):
        fields = {"price": "decimal"}

        def process_item(self, item):
            seen.append(item["price"])

    main = Organization.objects.named()
    branch = Organization.objects.create(client=main.client, key="branch")
    with registered("noting", Noting):
        process = make_process("noting")
        for text, organization in ((GERMAN, main), (DOUBTFUL, branch), (DOUBTFUL, main)):
            run(process, text, organization=organization)
    assert seen[2:] == [Decimal("1.300"), 1300]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (GERMAN, [{"sku": "A", "price": "1.300"}]),
        (GERMAN, "sku\tprice\nA\t1.300\n"),
        ("sku,price\nA,2.5\n", "sku;price\nA;1.300\n"),
        (GERMAN, "sku,weight\nA,1.300\n"),
    ],
)
def test_what_another_dialect_or_column_showed_leaves_a_doubt_that_is_named(dataset, first, later):
    run(dataset, first)
    assert "Set decimal_mark" in errors(run(dataset, later))[0]


def test_a_dry_run_reads_as_the_load_will_and_teaches_nothing(dataset):
    run(dataset, GERMAN, dry_run=True)
    assert not Supplier.objects.exists()
    run(dataset, GERMAN)
    tried = run(dataset, DOUBTFUL, dry_run=True)
    assert tried.report["changes"][0]["fields"]["price"]["after"] == "1300"
    finish(apply_dry_run(tried))
    assert column(dataset)["A"] == 1300


def test_a_request_that_was_read_while_it_waited_learns_from_the_one_ahead(dataset):
    process, polish = loader(), {"charset": "windows-1250"}
    first = submit(process, 'sku,price\nŁódź,"2,5"\n'.encode("cp1250"), name="a.csv", format_options=polish)
    second = submit(process, "sku,price\nGdańsk,1.300\n".encode("cp1250"), name="b.csv")
    perform("request", second.pk)
    second.refresh_from_db()
    assert second.reading["used"]["charset"] == "windows-1252"
    finish(first)
    assert (finish(second).read, column(dataset)) == (1, {"Łódź": Decimal("2.5"), "Gdańsk": 1300})


def test_an_old_request_is_read_again_as_it_was_and_overrules_no_newer_one(dataset):
    run(dataset, GERMAN)
    old = run(dataset, "sku,price\nC,1.300\n")
    run(dataset, "sku,price\nD,2.5\n")
    finish(edl.reprocess_request(old, only_errors=False))
    run(dataset, "sku,price\nE,1.300\n")
    assert (column(dataset)["C"], column(dataset)["E"]) == (1300, Decimal("1.300"))


def test_an_undo_takes_back_what_the_suppliers_latest_requests_taught(dataset):
    run(dataset, "sku,price\nA,2.5\n")
    wrong = [run(dataset, GERMAN), run(dataset, 'sku,price\nC,"3,5"\n')]
    for request in reversed(wrong):
        finish(*undo(request))
    run(dataset, DOUBTFUL)
    assert column(dataset) == {"A": Decimal("1.300")}


def test_an_undo_of_an_earlier_request_leaves_what_a_later_one_confirmed(dataset):
    first = run(dataset, GERMAN)
    run(dataset, 'sku,price\nC,"3,5"\n')
    finish(*undo(first))
    run(dataset, DOUBTFUL)
    assert column(dataset)["A"] == 1300


def test_a_file_cut_inside_its_last_cell_is_held_if_the_suppliers_files_end_in_a_line_break(dataset):
    run(dataset, "sku,price\nA,1299.00\n")
    cut = run(dataset, "sku,price\nA,12")
    assert cut.held and column(dataset) == {"A": 1299}
    assert cut.report["holds"][0]["evidence"] == ['Its last cell is "12".']
    assert "cut off" in run(dataset, "sku,price\nA,12", dry_run=True).response
    finish(release_request(cut, "admin"))
    run(dataset, "sku,price\nA,13\n")
    assert run(dataset, "sku,price\nA,14").status == "SUCCESS" and column(dataset) == {"A": 14}


def test_a_supplier_that_never_ended_its_files_with_a_line_break_is_not_held(dataset):
    assert [run(dataset, f"sku,price\nA,{price}").status for price in (1, 2)] == ["SUCCESS"] * 2


def test_a_header_that_was_once_set_by_hand_is_found_by_its_names_wherever_it_stands(sqlite):
    seen = []

    class Noting(edl.Processor):
        def process_item(self, item):
            seen.append(dict(item))

    with registered("noting", Noting):
        process = make_process("noting")
        run(process, "Acme,Prices\nitem,cost\nA,1\n", format_options={"header_row": 2})
        run(process, "Acme,Prices\nWeek,Two\nitem,cost\nB,2\n")
    assert seen == [{"item": "A", "cost": "1"}, {"item": "B", "cost": "2"}]


def test_many_kinds_of_small_update_do_not_push_out_the_suppliers_usual_columns(sqlite):
    dataset, names = make_dataset(sku="text"), [f"f{number}" for number in range(12)]
    run(dataset, [dict.fromkeys(["sku", *names], "x")])
    for name in names:
        run(dataset, [{"sku": "x", name: "y"}])
    kept = Supplier.objects.get().remembered[""]["columns"]
    assert len(kept) == 8 and ["sku", *names] in kept and len(records(dataset)) == 1
