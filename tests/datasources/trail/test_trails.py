import json

import pytest
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone

from datasources.safety.editing import edit_record
from datasources.trail.finding import find_key
from datasources.trail.trails import trail_of, whence
from edl.models import Line, Request
from edl.roles import OPERATOR, VIEWER
from tests.api import Api
from tests.commands import command
from tests.loading import column, make_dataset, make_process, priced, run
from tests.members import make_member, make_organization, signed_in


@pytest.fixture
def dataset(db):
    dataset = make_dataset(sku="text", price="decimal", data="json")
    run(dataset, priced(a=1))
    return dataset


def prices(dataset, key="a"):
    changes = trail_of(dataset, key)["changes"]
    return [(change["action"], *change["fields"].get("price", {}).values()) for change in changes]


def test_a_trail_follows_a_record_through_its_removal_and_return(database):
    dataset = make_dataset(sku="text", price="decimal")
    options = {"dataset": dataset.key, "full_feed": True, "max_removed_percent": 100}
    feed = make_process("load-dataset", options=options)
    for text in (priced(a=1), priced(a=2), priced(b=1)):
        run(feed, text)
    past = [("remove", "2", None), ("update", "1", "2"), ("create", None, "1")]
    assert (prices(dataset), trail_of(dataset, "a")["record"]) == (past, None)
    run(feed, priced(b=1, a=3), submitted_by="supplier")
    run(feed, priced(b=1, a="x"))
    trail = trail_of(dataset, "a")
    assert prices(dataset) == [("create", None, "3"), *past]
    assert whence(trail["changes"][0]) == "feed.csv, row 3, by supplier"
    assert [error["message"] for error in trail["errors"]] == ['Row 3, price: "x" is not a number.']


def test_a_trail_shows_who_locked_and_unlocked_a_field_and_when(database, dataset):
    run(dataset, priced(b=1))
    edit_record(dataset, "a", {"price": 2}, lock=["price"], unlock=["data"], by="buyer")
    edit_record(dataset, "a", {"price": 3}, lock=["price"])
    edit_record(dataset, "b", {}, lock=["data"])
    edit_record(dataset, "a", {}, unlock=["price"])
    run(dataset, priced(a=4))
    changes = trail_of(dataset, "a")["changes"]
    told = [" ".join([change["action"], *change["locks"]]) for change in changes]
    assert told == ["update", "unlock price", "update", "lock price", "update", "create"]
    assert whence(changes[3]) == "Edited by hand, by buyer"
    assert trail_of(dataset, "a", skip=2, limit=2)["changes"] == changes[2:4]


def test_a_trail_says_what_it_cannot_know(dataset):
    second = run(dataset, priced(a=2))
    connection.cursor().execute("UPDATE data_products SET price = '7'")
    run(dataset, priced(a=3))
    told = [(change["action"], change["certain"]) for change in trail_of(dataset, "a")["changes"]]
    assert told == [("update", True), ("outside", True), ("update", False), ("create", False)]
    dataset.changes.filter(request=second).delete()
    last = run(dataset, priced(a=4))
    dataset.changes.exclude(request=last).delete()
    Request.objects.exclude(pk=last.pk).update(history_purged_at=timezone.now())
    assert prices(dataset) == [("update", "3", "4"), ("earliest", None, "3")]


def test_a_key_is_found_in_each_dataset_and_only_by_its_owner(database):
    plain, sized = make_dataset(sku="integer"), make_dataset("sized", ["sku", "size"], n="integer")
    run(plain, "sku\n7\n")
    run(sized, "sku,size\n7,S\n7,M\n8,S\n")
    run(make_dataset("stock", n="integer"), "sku,n\n7,many\n")
    found = find_key([plain.organization_id], "7")
    assert [each["key"] for each in found["records"]] == ["7", '["7","M"]', '["7","S"]']
    assert len(found["errors"]) == 1
    assert not any(find_key([plain.organization_id], "nothing").values())
    assert not any(find_key([make_organization("other", "default").pk], "7").values())


def test_the_commands_edit_lock_trace_and_find(dataset):
    with pytest.raises(CommandError, match='price: "many" is not a number'):
        command("edit", "products", "a", "price=many", "--lock", "price")
    assert (trail_of(dataset, "a")["locked"], Line.objects.filter(status="ERROR").count()) == ([], 0)
    assert "Locked" not in command("trail", "products", "a")[1]
    assert command("edit", "products", "a", "price=1.234", 'data={"x":1}', "--lock", "price")[0] == 0
    run(dataset, priced(a=9))
    assert column(dataset, "data") == {"a": {"x": 1}}
    out = command("trail", "products", "a")[1]
    assert "Edited by hand, by loadbay edit" in out
    assert 'price "1" -> "1.234"' in out
    assert json.loads(command("trail", "products", "a", "--json")[1])["record"]["price"] == "1.234"
    assert command("find", "a")[1] == "Record in products: a\n"


def test_the_api_edits_and_pages_through_a_trail(dataset):
    api, address = Api(), "datasets/products/records?key=a"
    for edit, status in (({"values": {"price": "x"}}, 400), ({"values": {"sku": "b"}}, 400), ({}, 400)):
        assert api.patch(address, edit, "application/json").status_code == status
    assert api.patch(address, {"values": {"price": 2.5}, "lock": ["price"]}, "application/json").json()["id"]
    first = api.get("datasets/products/trail?key=a&limit=1").json()
    assert first["locked"] == first["changes"][0]["locks"] == ["price"]
    second = api.get(first["next"]).json()
    assert second["changes"][0]["fields"]["price"]["after"] == "2.5"
    assert [change["action"] for change in api.get(second["next"]).json()["changes"]] == ["create"]
    assert api.get("find?key=a").json()["records"][0]["dataset"] == "products"


def test_an_operator_edits_in_the_admin_and_a_viewer_cannot(dataset):
    field = dataset.fields.get(name="price")
    address = f"/admin/datasources/dataset/{dataset.pk}/edit-record/?key=a&field={field.pk}"
    assert signed_in(make_member(role=VIEWER)).post(address, {"value": "5"}).status_code == 403
    browser = signed_in(make_member(role=OPERATOR, name="operator"))
    assert "is not a number" in browser.post(address, {"value": "five"}).text
    page = browser.post(address, {"value": "5", "locked": "on"}, follow=True).text
    assert ("Locked" in page, "Edited by hand, by operator" in page) == (True, True)
    assert "record/?key=a" in browser.get("/admin/find/?q=a").text
