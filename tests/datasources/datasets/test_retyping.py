from decimal import Decimal

import pytest
from django.core.management import CommandError
from django.urls import reverse

import edl
from datasources.datasets import ddl
from datasources.datasets.fields import change_field
from datasources.datasets.retyping import Irreversible
from datasources.models import Change
from datasources.safety.undoing import undo
from edl.errors import Refused
from edl.inbox.mending import set_values
from edl.models import Request
from edl.outputs.types import output_types
from tests.api import Api
from tests.commands import command
from tests.connecting import settle
from tests.loading import column, errors, finish, make_dataset, make_process, records, run
from tests.streams import sent


@pytest.fixture
def load(db, tmp_path):
    def run(text, *args):
        (tmp_path / "feed.csv").write_text(text)
        return command("load", tmp_path / "feed.csv", "--into", "products", *args)

    return run


def types(dataset):
    return dict(dataset.fields.values_list("name", "type"))


def holding(value, type="text"):
    run(dataset := make_dataset(sku="text", value=type), [{"sku": "A", "value": value}])
    return dataset, dataset.fields.get(name="value")


@pytest.mark.parametrize(
    ("value", "was", "type", "becomes"),
    [
        ("0012345", "text", "integer", "12345"),
        ("15 EUR", "text", "decimal", "15"),
        ("1,50", "text", "decimal", "1.50"),
        ("0.12345678901234567890123", "decimal", "float", "0.12345678901234568"),
        (2**53 + 1, "integer", "float", "9007199254740992.0"),
        ("ja", "text", "boolean", "true"),
        ("13/04/2026", "text", "date", "2026-04-13"),
    ],
)
def test_a_retype_that_cannot_be_reversed_is_refused(sqlite, value, was, type, becomes):
    dataset, field = holding(value, was)
    before = records(dataset)
    with pytest.raises(Irreversible, match=f'A: "{value}" would become {becomes}.'):
        change_field(field, type=type)
    assert (records(dataset), types(dataset)["value"]) == (before, was)


@pytest.mark.parametrize(
    ("value", "was", "type"),
    [
        ("1.50", "text", "decimal"),
        ("1.50", "decimal", "float"),
        (7, "integer", "text"),
        ("12.0", "decimal", "integer"),
    ],
)
def test_one_that_can_needs_no_force_and_no_history(sqlite, value, was, type):
    dataset, field = holding(value, was)
    change_field(field, type=type)
    assert Decimal(str(column(dataset, "value")["A"])) == Decimal(value) and not Change.objects.exists()


@pytest.mark.parametrize("columns", [1, 320])
def test_a_forced_retype_stands_in_the_history_of_the_records_that_it_changed(
    database, load, monkeypatch, columns
):
    monkeypatch.setattr(ddl, "MAX_COLUMNS", columns)
    run(dataset := make_dataset(), "sku,name,ean\nA,Pen,0012345\nB,Cup,77\n")
    status, out, _ = load("sku,ean\nC,5\n", "--type", "EAN=integer")
    assert status == 1 and 'A: "0012345" would become 12345. Nothing was loaded. Add --force' in out
    assert column(dataset, "ean") == {"A": "0012345", "B": "77"}
    assert load("sku,ean\nC,5\n", "--type", "EAN=integer", "--force")[0] == 0
    assert (column(dataset, "ean"), column(dataset, "name")["A"]) == ({"A": 12345, "B": 77, "C": 5}, "Pen")
    author = Request.objects.get(pk=Change.objects.get().request_id)
    assert (author.status, author.updated, author.submitted_by) == ("SUCCESS", 1, "loadbay load")
    trail = command("trail", "products", "A")[1]
    assert '"0012345" -> "12345"' in trail and "The field was retyped, by loadbay load" in trail


def test_a_forced_retype_is_undone_once_the_field_has_its_type_again(database):
    dataset, field = holding("0012")
    change_field(field, type="integer", force=True)
    retyped = Request.objects.latest("pk")
    with pytest.raises(Refused, match="Make the field text again"):
        undo(retyped)
    change_field(field, type="text")
    assert (finish(*undo(retyped)).updated, column(dataset, "value")) == (1, {"A": "0012"})


def test_an_output_hears_of_a_forced_retype(sqlite, receiver):
    dataset = make_dataset(sku="text", ean="text")
    process = make_process("load-dataset", options={"dataset": "products"}, has_output=True)
    options = output_types["wsrest"].Options.check({"path": receiver.url})
    process.configurations.get().outputs.create(type="wsrest", options=options)
    run(process, "sku,ean\nA,0012\nB,7\n")
    receiver.calls.clear()
    change_field(dataset.fields.get(name="ean"), type="integer", force=True)
    settle()
    assert sent(receiver) == [{"sku": "A", "ean": 12}]


def test_the_api_the_admin_and_apply_ask_for_a_confirmation(sqlite, admin_client, tmp_path):
    run(dataset := make_dataset(), "sku,a,b,c\nA,01,02,03\n")
    a, b, _ = dataset.fields.exclude(name="sku")
    api, address = Api(), f"datasets/products/fields/{a.pk}"
    assert api.patch(address, {"type": "integer"}, "application/json").status_code == 409
    assert api.patch(f"{address}?force=true", {"type": "integer"}, "application/json").status_code == 200

    address, form = (
        f"{reverse('admin:datasources_dataset_field', args=[dataset.pk])}?id={b.pk}",
        {"name": "b", "type": "integer"},
    )
    assert "would become 2" in admin_client.post(address, form).text
    admin_client.post(address, form | {"retype_anyway": "on"})

    (file := tmp_path / "set-up.yaml").write_text(
        "datasets: [{key: products, key_fields: [sku], fields: {c: integer}}]"
    )
    with pytest.raises(CommandError, match="Use --force"):
        command("apply", file)
    command("apply", file, "--force")
    assert records(dataset) == [{"sku": "A", "a": 1, "b": 2, "c": 3}] and Change.objects.count() == 3
    retyped = Request.objects.latest("pk")
    assert admin_client.get(reverse("admin:edl_request_change", args=[retyped.pk])).status_code == 200


@pytest.mark.parametrize(
    "text",
    [
        "name,price,new\nPen,1,x\n",
        'sku,price,new\nA,"1,x\n',
        "sku,price,new\nA,dear,x\nB,cheap,y\n",
        "sku,price,new\n" + "".join(f"s{n},dear,x\n" for n in range(150)) + "A,1,x\n",
    ],
    ids=["no key", "malformed", "all rejected", "held"],
)
def test_a_load_that_fails_changes_no_field_and_no_type(load, text):
    run(dataset := make_dataset(), "sku,price\nA,1\n")
    assert load(text, "--type", "price=decimal", "--type", "other=date")[0] == 1
    assert (types(dataset), column(dataset)) == ({"sku": "text", "price": "text"}, {"A": "1"})


def test_its_fields_come_once_an_item_is_mended(load):
    run(dataset := make_dataset(), "sku,price\nA,1\n")
    load("sku,price,new\nA,dear,x\n", "--type", "price=decimal")
    request = finish(edl.reprocess_request(Request.objects.latest("pk")))
    assert errors(request) == ['Row 2, price: "dear" is not a number.'] and len(types(dataset)) == 2
    set_values(request, request.lines.get(status="ERROR"), {"price": "2.5"})
    finish(edl.reprocess_request(request))
    assert records(dataset) == [{"sku": "A", "price": Decimal("2.5"), "new": "x"}]


def test_a_synchronous_request_that_applies_nothing_adds_no_field(sqlite):
    dataset = make_dataset(sku="text", price="decimal")
    process = make_process("load-dataset", options={"dataset": "products"}, synchronous=True)
    assert run(process, "sku,price,new\nA,1,x\nB,dear,y\n").status == "ERROR"
    assert list(types(dataset)) == ["sku", "price"]
