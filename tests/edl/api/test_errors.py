from http.client import HTTPConnection

import httpx
import pytest
from django.test import Client

from datasources.datasets.loading import process_of
from tests.api import Api, new_token
from tests.loading import make_dataset, records
from tests.waiting import until


def shape(response):
    assert response.json().keys() == {"code", "detail"}
    return response.status_code, response.json()["code"]


@pytest.mark.parametrize(
    "address", ["/api", "/api/", "/api/v2/requests", "/api/v1/requests/x", "/api/v1/requests//"]
)
def test_an_unknown_address_is_a_404_in_json(address):
    assert shape(Client(enforce_csrf_checks=True).post(address)) == (404, "not_found")


def test_odd_calls_get_the_same_shape(database):
    api = Api()
    refused = api.delete("requests", headers={"Accept": "text/html"})
    assert (*shape(refused), refused["Allow"]) == (405, "method_not_allowed", "GET, HEAD")
    for address in (f"requests/{10**30}", "datasets/a%00b/records", "requests?organization=%00"):
        assert shape(api.get(address)) == (404, "not_found")
    assert shape(api.get("requests?" + "a&" * 2000)) == (400, "invalid")


def test_a_fault_shows_no_traceback(sqlite, monkeypatch):
    monkeypatch.setattr("edl.api.requests.page_of_rows", lambda *_, **__: {}["hidden"])
    response = Api().get("requests")
    assert shape(response) == (500, "server_error")
    assert "hidden" not in response.text


def test_a_database_that_is_away_is_a_503_until_it_is_back(postgresql, postgres):
    api, name = Api(), postgresql.url.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    postgres.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")
    for _ in range(2):
        response = api.get("requests")
        assert (*shape(response), response["Retry-After"]) == (503, "unavailable", "5")
    postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert api.get("requests").status_code == 200


def test_the_real_server_takes_chunks_refuses_in_json_and_shows_the_docs_offline(installation, page):
    process_of(products := make_dataset())
    installation.env["LOADBAY_MAX_BODY_MB"] = "1"
    url, token = installation.serve(), new_token()
    address, headers = "/api/v1/processes/load-products/requests", {"Authorization": f"Token {token}"}
    assert (
        httpx.post(
            url + address, content=iter([b"sku\n", b"A\n"]), headers=headers, trust_env=False
        ).status_code
        == 202
    )
    until(lambda: records(products) == [{"sku": "A"}])

    too_large = HTTPConnection(url.removeprefix("http://"))
    too_large.request("POST", address, headers=headers | {"Content-Length": str(2 << 20)})
    answer = too_large.getresponse()
    assert (answer.status, answer.read()[:19]) == (413, b'{"code":"too_large"')

    page.goto(f"{url}/api/v1/docs")
    page.get_by_label("API key").fill(token)
    page.keyboard.press("Enter")
    page.locator("#operations-requests-requests_list .opblock-summary-control").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    page.locator(".live-responses-table").get_by_text("load-products").wait_for()
