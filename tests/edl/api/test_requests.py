import gzip
import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import MULTIPART_CONTENT

import edl
from datasources.datasets.loading import process_of
from edl.engine.inline import work_on
from edl.models import ConfigurationOutput, OutputContent, Request
from tests.api import Api
from tests.loading import make_dataset, make_process, records, registered

SUBMIT = "processes/load-products/requests"
CSV = b"sku,price\nA,1.50\nB,cheap\n"


class Doubling(edl.Processor):
    fields = {"n": "integer"}

    def process_item(self, item):
        return {"twice": item["n"] * 2, **self.context}


@pytest.fixture
def products(db):
    dataset = make_dataset(sku="text", price="decimal")
    process_of(dataset)
    return dataset


@pytest.fixture
def api(products):
    return Api()


@pytest.fixture
def doubling(db):
    with registered("double", Doubling):
        yield make_process("double", synchronous=True)


def ended(response):
    assert response.status_code == 202, response.json()
    return work_on(response.json()["id"], timeout=30)


def test_a_request_is_submitted_followed_and_steered(database, api):
    response = api.post(SUBMIT, CSV, "text/csv")
    assert response.json()["status"] == "INITIAL"
    ended(response)
    address = response["Location"]
    assert api.get(address).json()["counts"]["rejected"] == 1
    (line,) = api.get(f"{address}/lines?status=ERROR").json()["results"]
    assert (line["position"], line["field"], line["value"]) == (3, "price", "cheap")

    assert ended(api.post(f"{address}/lines/{line['id']}/process")).counts["created"] == 1
    assert ended(api.post(f"{address}/reprocess")).counts["created"] == 1
    assert ended(api.post(f"{address}/reprocess", {"only_errors": False})).counts["unchanged"] == 1
    assert api.post(f"{address}/discard").json()["status"] == "VOIDED"
    again = api.post(f"{address}/discard")
    assert (again.status_code, again.json()["code"]) == (409, "conflict")


def test_a_queued_request_is_cancelled(api):
    address = api.post(SUBMIT, CSV, "text/csv")["Location"]
    assert api.post(f"{address}/cancel/").json()["status"] == "VOIDED"


def form(content=CSV, **fields):
    return {
        "data": {"file": SimpleUploadedFile("feed.csv", content), **fields},
        "content_type": MULTIPART_CONTENT,
    }


def chunked(body):
    environ = {"wsgi.input": io.BytesIO(body), "wsgi.input_terminated": True, "CONTENT_LENGTH": ""}
    return {"data": "x", "headers": {"Transfer-Encoding": "chunked"}, **environ}


@pytest.mark.parametrize(
    "call",
    [
        {"data": [{"sku": "Ä", "price": 1.5}]},
        {"data": {"sku": "Ä", "price": 1.5}},
        {"data": "sku,price\nÄ,1.5", "content_type": "application/x-www-form-urlencoded"},
        {"data": "sku,price\nÄ,1.5", "content_type": "text/csv; charset=cp850"},
        {
            "data": gzip.compress('{"sku": "Ä", "price": 1.5}'.encode()),
            "headers": {"Content-Encoding": "gzip"},
        },
        form("sku;price\nÄ;1,5".encode()),
        chunked('{"sku": "Ä", "price": 1.5}'.encode()),
    ],
    ids=["array", "object", "curl's default type", "charset", "gzip", "form", "chunked"],
)
def test_every_kind_of_body_gives_the_same_record(api, products, call):
    ended(api.post(SUBMIT, **call))
    assert [(record["sku"], str(record["price"])) for record in records(products)] == [("Ä", "1.5")]


@pytest.mark.parametrize(
    "call",
    [
        {"data": 'sku,price\nA,"1,234"', "content_type": "text/csv", "query_params": {"decimal_mark": ","}},
        {
            "data": 'sku,price\nA,"1,234"',
            "content_type": "text/csv",
            "headers": {"Loadbay-Decimal-Mark": ","},
        },
        form(b'sku,price\nA,"1,234"', decimal_mark=","),
    ],
)
def test_reading_options_come_by_query_header_or_form(api, products, call):
    ended(api.post(SUBMIT, **call))
    assert str(records(products)[0]["price"]) == "1.234"


@pytest.mark.parametrize(
    ("call", "status", "said"),
    [
        ({"data": ""}, 400, "needs input"),
        ({"query_params": {"seperator": ";"}}, 400, 'no option "seperator"'),
        ({"query_params": {"format": "dbf"}}, 400, 'no type of data "dbf"'),
        ({"query_params": {"decimal_mark": "x"}}, 400, "decimal_mark"),
        ({"query_params": {"format": "csv"}, "headers": {"Loadbay-Format": "json"}}, 400, "twice"),
        ({"query_params": {"context": "[1]"}}, 400, "JSON object"),
        ({"query_params": {"context": '{"a": NaN}'}}, 400, "NaN"),
        ({"query_params": {"context": '{"a": 0.12345678901234567891}'}}, 400, "as a string"),
        ({"query_params": {"context": '{"a": "\\u0000"}'}}, 400, "NUL"),
        ({"query_params": {"context": '{"a":' * 5000}}, 400, "nested more than 100"),
        ({"headers": {"Content-Encoding": "br"}}, 415, "Use gzip"),
        ({"headers": {"Content-Encoding": "gzip"}}, 400, "said to be gzip"),
        ({"data": gzip.compress(CSV)[:-9], "headers": {"Content-Encoding": "gzip"}}, 400, "cut off"),
        ({"data": gzip.compress(b"a" * (2 << 20)), "headers": {"Content-Encoding": "gzip"}}, 413, "1 MB"),
        ({"CONTENT_LENGTH": "999", "wsgi.input": io.BytesIO(CSV)}, 400, "cut off"),
        ({"CONTENT_LENGTH": str(1 << 40)}, 413, "1 MB"),
        (chunked(b"a" * (2 << 20)), 413, "1 MB"),
        (chunked(CSV) | {"wsgi.input_terminated": False}, 411, "Content-Length"),
        ({"data": {"format": "csv"}, "content_type": MULTIPART_CONTENT}, 400, "0 files"),
        (form(other=SimpleUploadedFile("b.csv", CSV)), 400, "2 files"),
        ({"data": b"--b\r\n\r\nsku", "content_type": "multipart/form-data; boundary=b"}, 400, "closing"),
    ],
)
def test_a_bad_call_stores_nothing(api, settings, call, status, said):
    settings.LOADBAY_MAX_BODY_MB = 1
    response = api.post(SUBMIT, **{"data": CSV, "content_type": "text/csv"} | call)
    assert response.status_code == status
    assert response.json().keys() == {"code", "detail"}
    assert said in response.json()["detail"]
    assert not Request.objects.exists()


def test_an_idempotency_key_gives_the_first_request_again_and_refuses_another_body(api):
    once = {"headers": {"Idempotency-Key": "order-1"}}
    first = api.post(SUBMIT, CSV, "text/csv", **once)
    assert api.post(SUBMIT, **form(), **once).json()["id"] == first.json()["id"]
    assert api.post(SUBMIT, CSV + b"C,1\n", "text/csv", **once).status_code == 409
    assert Request.objects.count() == 1


def test_a_synchronous_process_answers_with_its_response(doubling):
    response = Api().post(
        "processes/double/requests", {"n": 4}, headers={"Loadbay-Context": '{"shop": "Köln"}'}
    )
    assert response.status_code == 200
    assert json.loads(response.json()["response"]) == [{"twice": 8, "shop": "Köln"}]


def test_a_synchronous_failure_carries_its_request(doubling):
    response = Api().post("processes/double/requests", {"n": "four"})
    body = response.json()
    assert (response.status_code, body["code"], body["status"]) == (422, "request_failed", "ERROR")
    assert '"four"' in body["detail"]
    assert body["id"] == Request.objects.get().pk


def test_outputs_are_listed_and_read(doubling):
    doubling.has_output = True
    doubling.save()
    ConfigurationOutput.objects.create(configuration=doubling.configurations.get(), type="debug")
    api = Api()
    address = api.post("processes/double/requests", {"n": 4})["Location"]
    (output,) = api.get(f"{address}/outputs").json()["results"]
    assert (output["type"], output["status"]) == ("debug", "SUCCESS")
    OutputContent.objects.update(content="sent")
    assert api.get(f"{address}/outputs/{output['id']}").json() == output | {"content": "sent", "reply": ""}


def test_lists_are_filtered_and_paged_without_a_shift_when_rows_arrive(api):
    ids = [api.post(SUBMIT, CSV, "text/csv").json()["id"] for _ in range(4)]
    api.post(f"requests/{ids[1]}/cancel")
    first = api.get("requests?limit=2&status=INITIAL&process=load-products&since=2020-01-01").json()
    api.post(SUBMIT, CSV, "text/csv")
    second = api.get(first["next"]).json()
    assert [request["id"] for request in first["results"] + second["results"]] == [ids[3], ids[2], ids[0]]
    assert second["next"] is None
    assert api.get("requests?before=2020-01-01").json()["results"] == []


@pytest.mark.parametrize(
    "query",
    [
        "limit=0",
        "limit=1001",
        "cursor=!",
        "cursor=YWJj",
        "status=x",
        "stauts=ERROR",
        "process=%00",
        "limit=1&limit=2",
    ],
)
def test_a_bad_parameter_is_refused(api, query):
    assert api.get(f"requests?{query}").status_code == 400
