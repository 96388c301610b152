from edl.models import Request
from tests.api import Api, make_organization
from tests.loading import finish
from tests.sources import folder_source, loads, make_source, products, put

CALL = {"executionId": "run-1", "operation": "READY_TO_PROCESS", "data": [{"sku": "A"}, {"sku": 1}]}


def test_a_push_answers_with_the_refused_items(db):
    shop = make_source("push", "shop")
    api = Api(sources=["shop"])
    for address in ("sources/shop/push", "sources/shop/push/"):
        reply = api.post(address, CALL, headers={"Idempotency-Key": "k"})
        assert reply.status_code == 200
        assert [(entry["index"], entry["field"]) for entry in reply.json()] == [(1, "sku")]
    (request,) = loads(shop)
    assert api.get(f"requests/{request.pk}").json()["context"]["executionId"] == "run-1"
    large = {"operation": "APPEND", "data": [{"sku": "x" * 1000}] * 6000}
    assert api.post("sources/shop/push", large).json() == []
    assert api.post("sources/shop/push", large, headers={"Idempotency-Key": "k"}).status_code == 409


def test_a_push_that_may_not_be_made_stores_nothing(db, settings):
    make_source("push", "shop"), make_source("upload", "files")
    settings.LOADBAY_MAX_ITEM_MB = 1
    replies = {
        401: Api(token="").post("sources/shop/push", CALL),
        403: Api(sources=["other"]).post("sources/shop/push", CALL),
        404: Api(make_organization("north")).post("sources/shop/push", CALL),
        405: Api().get("sources/shop/push"),
        413: Api().post("sources/shop/push", CALL | {"data": [{"sku": "x" * 2**20}]}),
        400: Api().post("sources/files/push", CALL),
    }
    assert [reply.status_code for reply in replies.values()] == list(replies)
    assert Api(scopes=["read"]).post("sources/shop/push", CALL).status_code == 403
    malformed = Api().post("sources/shop/push", {"operation": "ADD"})
    assert malformed.status_code == 400 and "operation" in malformed.json()["detail"]
    assert not Request.objects.exists()


def test_an_import_is_started_and_followed(db, tmp_path):
    put(tmp_path, "a.csv", "sku,price\nA,1\n")
    source, api = folder_source(tmp_path), Api()
    started = api.post("sources/acme/imports", {"context": {"shop": "berlin"}})
    assert started.status_code == 202 and started.json()["status"] == "PROCESSING"
    finish(started.json()["requests"][0]["id"])
    assert api.get(started["Location"]).json()["status"] == "PROCESSING"
    finish(loads(source)[0])
    ended = api.get(started["Location"]).json()
    assert ended["status"] == "SUCCESS" and ended["requests"][1]["context"]["shop"] == "berlin"
    assert products() == {"A": "1"}
    assert api.post("sources/acme/imports", {"since": "2026-02-01", "until": "2026-01-01"}).status_code == 400
