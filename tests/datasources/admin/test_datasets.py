import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from datasources.datasets import searching
from datasources.models import Dataset
from edl.engine.inline import work_on
from edl.models import Organization, Request
from edl.roles import OPERATOR
from tests.admin_walk import body_of
from tests.loading import make_dataset, make_process, records, run
from tests.members import make_member, make_organization, signed_in


@pytest.fixture
def administrator(db):
    return signed_in(make_member())


def address(dataset, page):
    return f"/admin/datasources/dataset/{dataset.pk}/{page}/"


def types(dataset):
    return dict(dataset.fields.values_list("name", "type"))


def create(browser, key_fields, **fields):
    given = {"organization": Organization.objects.named().pk, "key": "parts", "key_fields": key_fields}
    given |= {"fields-TOTAL_FORMS": len(fields) + 1, "fields-INITIAL_FORMS": 0}
    for number, (name, type) in enumerate([*fields.items(), ("", "text")]):
        given |= {f"fields-{number}-name": name, f"fields-{number}-type": type}
    return browser.post("/admin/datasources/dataset/add/", given)


def upload(browser, content=b"sku|price\na|1,5\n", **given):
    return browser.post("/admin/submit/", {"file": SimpleUploadedFile("feed.csv", content), **given})


def walk(browser, dataset, query, onward):
    """The keys on each page, following the link with this text."""
    while query is not None:
        page = browser.get(address(dataset, "records") + query).text
        yield re.findall(r"<td><a [^>]*record/\?key=[^>]*>([^<]*)", page)
        found = re.search(rf'href="([^"]*)">(?:{onward})', page)
        query = found and html.unescape(found[1])


def test_a_dataset_is_made_with_its_table_or_not_at_all(administrator):
    assert "cannot be a key field" in create(administrator, "weight", weight="float").text
    assert not Dataset.objects.exists()
    assert create(administrator, "sku, size", sku="text", size="integer").status_code == 302
    dataset = Dataset.objects.get()
    assert (dataset.key_fields, types(dataset)) == (["sku", "size"], {"sku": "text", "size": "integer"})
    assert dataset.table


def test_a_type_changes_only_if_no_value_is_lost(administrator):
    dataset = make_dataset()
    run(dataset, "sku,price\na,1.50\n")
    price = f"{address(dataset, 'field')}?id={dataset.fields.get(name='price').pk}"
    assert "1.50" in administrator.post(price, {"name": "price", "type": "integer"}).text
    administrator.post(price, {"name": "price", "type": "decimal"})
    administrator.post(address(dataset, "field"), {"name": "stock", "type": "integer"})
    assert "already" in administrator.post(address(dataset, "field"), {"name": "Stock", "type": "text"}).text
    assert types(dataset) == {"sku": "text", "price": "decimal", "stock": "integer"}


def test_a_field_is_renamed_and_dropped_only_with_its_name_typed(administrator):
    dataset = make_dataset()
    run(dataset, "sku,cost\na,1\n")
    chosen = f"?id={dataset.fields.get(name='cost').pk}"
    administrator.post(address(dataset, "field") + chosen, {"name": "price", "type": "text", "indexed": "on"})
    administrator.post(address(dataset, "drop") + chosen, {"name": "cost"})
    assert records(dataset) == [{"sku": "a", "price": "1"}]
    administrator.post(address(dataset, "drop") + chosen, {"name": "price"})
    assert records(dataset) == [{"sku": "a"}]


def test_deleting_needs_the_key_typed(administrator):
    dataset = make_dataset()
    run(dataset, "sku\na\n")
    administrator.post(address(dataset, "delete"), {"post": "yes", "key": "product"})
    assert len(records(dataset)) == 1
    administrator.post(address(dataset, "delete"), {"key": "products"})
    assert not Dataset.objects.exists()
    assert administrator.get(f"/admin/edl/request/{Request.objects.get().pk}/change/").status_code == 200


def test_browsing_and_searching_reach_every_record_once(database, administrator, monkeypatch):
    monkeypatch.setattr(searching, "CELLS_IN_A_STRETCH", 8 * 40)
    dataset = make_dataset(key_fields=("n", "sku"), n="integer", sku="text")
    run(dataset, "n,sku,name\n" + "".join(f"{n},a&b,{'Öl' if n % 2 else 'Tee'}\n" for n in range(120)))
    keys = list(map(str, range(120)))
    assert list(walk(administrator, dataset, "", "Next")) == [keys[:50], keys[50:100], keys[100:]]
    back = walk(administrator, dataset, '?before=["100","a%26b"]', "Previous")
    assert list(back) == [keys[50:100], keys[:50]]
    found = walk(administrator, dataset, "?q=Öl", "Next|Searching further")
    assert [key for page in found for key in page] == keys[1::2]
    assert "not a key" in administrator.get(address(dataset, "records"), {"after": "?"}, follow=True).text


def test_a_record_shows_its_earlier_values_and_downloads(administrator):
    dataset = make_dataset()
    first, second = run(dataset, "sku,name\na/1,Oak\n"), run(dataset, "sku,name\na/1,Ash\n")
    page = administrator.get(address(dataset, "record"), {"key": "a/1"}).text
    assert re.search(f"Ash.*History.*{second}.*Oak.*Ash.*Created.*{first}.*Oak", page, re.DOTALL)
    assert body_of(administrator.get(address(dataset, "download"))) == "sku,name\na/1,Ash\n"


def test_a_file_makes_a_new_dataset_with_types_and_reading_options(administrator):
    given = {"into": "new", "key": "parts", "key_fields": "sku", "types": "price: decimal"}
    response = upload(administrator, **given, **{"format_options--separator": "|"})
    request = work_on(Request.objects.get())
    assert response.url == f"/admin/edl/request/{request.pk}/change/"
    assert request.format_options["separator"] == "|"
    assert [str(record["price"]) for record in records(Dataset.objects.get())] == ["1.5"]
    assert "already" in upload(administrator, **given).text
    assert "no type" in upload(administrator, **given | {"key": "other", "types": "price: money"}).text


def test_an_operator_submits_only_to_what_their_organization_has(db):
    browser, own = signed_in(make_member(role=OPERATOR)), make_dataset()
    process = make_process("load-dataset", options={"dataset": "products"})
    stranger = signed_in(make_member(make_organization("rival"), OPERATOR))
    for given in ({"into": "dataset", "dataset": own.pk}, {"into": "process", "process": process.pk}):
        assert upload(stranger, **given).status_code == 200
        assert upload(browser, **given).status_code == 302
    assert upload(browser, into="new", key="x", key_fields="sku").status_code == 200
    assert (Request.objects.count(), Dataset.objects.count()) == (2, 1)
