import re
import uuid
from datetime import UTC, datetime

import pytest

from datasources.datasets.loading import process_of
from datasources.models import Dataset
from datasources.sources.previews import preview_source
from tests.loading import make_dataset, records
from tests.servers.receiver import Answer
from tests.sources import failures, loads, make_source, run_import


def product(day):
    price = {"value": {"centAmount": 1050, "currencyCode": "EUR"}}
    current = {"name": {"en": f"Day {day}"}, "masterVariant": {"id": 1, "sku": f"S{day}", "prices": [price]}}
    return {
        "id": f"id-{day}",
        "lastModifiedAt": f"2026-01-0{day}T00:00:00.000Z",
        "masterData": {"current": current},
    }


def page(call):
    if call.headers["Authorization"] != "Bearer granted":
        return 401
    found = [product(day) for day in range(1, 6)]
    for field, sign, value in re.findall(r'(\w+) (\S+) "([^"]*)"', call.query.get("where", "")):
        compare = {">": str.__gt__, ">=": str.__ge__, "<": str.__lt__}[sign]
        found = [entry for entry in found if compare(entry[field], value)]
    return Answer(body={"results": found[: int(call.query["limit"])]})


@pytest.fixture
def source(db, receiver):
    receiver.routes["/oauth/token"] = Answer(body={"access_token": "granted", "expires_in": 3600})
    receiver.routes["/shop/products"] = page
    credentials = {"client_id": uuid.uuid4().hex, "client_secret": "a-client-secret"}
    addresses = {"api_url": receiver.url, "token_url": f"{receiver.url}/oauth/token", "project": "shop"}
    source = make_source("commercetools", page_size=2, **credentials, **addresses)
    source.process = process_of(make_dataset("catalogue", ["id"]))
    source.save()
    return source


def loaded():
    return {record["id"]: str(record["price"]) for record in records(Dataset.objects.get(key="catalogue"))}


def test_all_products_are_paged_by_id_into_one_request(source, receiver):
    assert run_import(source).status == "SUCCESS"
    assert loaded() == {f"id-{day}": "10.50" for day in range(1, 6)}
    queries = [call.query for call in receiver.calls_to("/shop/products")]
    assert [query.get("where") for query in queries] == [None, 'id > "id-2"', 'id > "id-4"']
    assert {query["sort"] for query in queries} == {"id asc"} and len(receiver.calls_to("/oauth/token")) == 1
    assert [request.pinned.get("partial") for request in loads(source)] == [None]
    assert [item["sku"] for item in preview_source(source).dicts()] == ["S1", "S2"]


def test_a_date_range_gives_a_partial_feed(source):
    run_import(source, since=datetime(2026, 1, 2, tzinfo=UTC), until=datetime(2026, 1, 5, tzinfo=UTC))
    assert list(loaded()) == ["id-2", "id-3", "id-4"] and loads(source)[0].pinned["partial"]
    assert "no products that changed" in run_import(source, since=datetime(2027, 1, 1, tzinfo=UTC)).note


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(Answer(body="<html>"), "not a page of products"), (403, "403"), (None, "same page twice")],
)
def test_a_bad_later_page_applies_nothing(source, receiver, answer, cause):
    first = Answer(body={"results": [product(1), product(2)]})
    receiver.routes["/shop/products"] = lambda call: answer if answer and "where" in call.query else first
    assert cause in failures(run_import(source)) and loads(source) == []
