import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Raw

from datasources.models import PushBuffer, PushChunk
from datasources.push.calls import push
from datasources.push.envelopes import read_envelope
from datasources.push.shapes import admit, outline
from datasources.sources.previews import preview_source
from edl.engine.steering import reprocess_request
from edl.engine.submission import IdempotencyConflict
from edl.errors import BadInput, Refused
from edl.models import Configuration, Process
from tests.loading import finish
from tests.sources import import_source, loads, make_source, products, ready_signals, send

READY = "READY_TO_PROCESS"


@pytest.fixture
def shop(db):
    return make_source("push", "shop")


def skus(*names):
    return [{"sku": name} for name in names]


def test_items_wait_for_ready_and_then_form_one_request(database, shop):
    with ready_signals() as heard:
        assert send(shop, "CLEAR", skus("A"), "run-1") == send(shop, "APPEND", skus("B"), "run-1") == []
        assert import_source(shop) == loads(shop) == heard == []
        assert preview_source(shop).dicts() == skus("A", "B")
        send(shop, READY, skus("C"), "run-1")
    (request,) = loads(shop)
    assert heard == [("shop", request.pk)] and request.context["executionId"] == "run-1"
    assert finish(request).created == 3
    send(shop, READY, skus("D"))
    assert finish(loads(shop)[1]).read == 1 and "executionId" not in loads(shop)[1].context
    assert finish(reprocess_request(request, only_errors=False)).unchanged == 3


def test_numbers_stay_exact_whatever_the_process_expects_of_files(shop):
    Process.objects.update(format="csv", format_options={"charset": "latin-1", "decimal_mark": ","})
    shop.refresh_from_db()
    body = '{"operation":"READY_TO_PROCESS","data":[{"sku":"Ä",\n"price":12345678901234567890.10}]}'
    push(shop, body.encode())
    finish(loads(shop)[0])
    assert products() == {"Ä": "12345678901234567890.10"}


def test_clear_records_what_it_drops_and_leaves_the_dataset(shop):
    send(shop, READY, skus("A"))
    send(shop, "APPEND", skus("B", "C"), "first")
    send(shop, "CLEAR", None, "second")
    note = shop.imports.latest("pk").note
    assert note.startswith("2 items were dropped") and '"first"' in note and '"second"' in note
    send(shop, READY)
    (request,) = loads(shop)
    finish(request)
    assert list(products()) == ["A"] and PushChunk.objects.count() == 1


@pytest.mark.parametrize(
    ("calls", "partial"),
    [
        ([("CLEAR", "a"), ("APPEND", "a"), (READY, "a")], False),
        ([("CLEAR", None), (READY, None)], False),
        ([("CLEAR", "a"), ("APPEND", None), (READY, "a")], False),
        ([("APPEND", "a"), (READY, "a")], True),
        ([("CLEAR", "a"), ("APPEND", "b"), (READY, "a")], True),
        ([("CLEAR", "a"), ("CLEAR", None), (READY, "a")], True),
        ([("CLEAR", "a"), ("button", None)], True),
        ([("CLEAR", "a"), ("button", None), (READY, "a")], True),
        ([("CLEAR", "a"), (READY, "a"), (READY, "a")], True),
    ],
)
def test_only_one_execution_from_clear_to_ready_is_a_whole_feed(shop, calls, partial):
    for operation, execution in calls:
        if operation == "button":
            import_source(shop, force=True)
        else:
            send(shop, operation, skus("A"), execution)
    assert loads(shop)[-1].pinned.get("partial", False) is partial


def test_a_field_keeps_its_first_shape_until_clear(shop):
    send(shop, "CLEAR", [{"sku": "A", "colour": None}, {"sku": "B", "colour": "red"}])
    refused = send(shop, READY, [{"sku": "C", "size": 1, "colour": {"hue": 1}}, 7, {"sku": "D", "size": "L"}])
    assert [(entry["index"], entry["field"]) for entry in refused] == [(0, "colour"), (1, None)]
    assert "an object here, but it first came as text" in refused[0]["message"]
    assert finish(loads(shop)[0]).created == 3 and loads(shop)[0].pinned["partial"]
    assert len(send(shop, "APPEND", [{"colour": 5}])) == 1
    assert send(shop, "CLEAR", [{"colour": 5}, {"colour": 5.5}]) == []


@pytest.mark.parametrize(
    "item",
    [
        b'{"sku": "\xff"}',
        b'{"sku": "B", "a\\u0000": 1}',
        b'{"sku": "B", "n": 1e99999999999999999999}',
        b'{"sku": "B", "n": [1e99999999999999999999]}',
        b'{"sku": "B", "n": ' + b"9" * 5000 + b"}",
        b'{"sku": "B", "n": ' + b"[" * 100 + b"]" * 100 + b"}",
        b'{"sku": "B", "n": ' + b"[" * 99 + b"]" * 99 + b"}",
        b'{"sku": "B", "sku": "C"}',
        b'{"sku": "B", "": 1, "SKU": 2}',
        b"{}",
        json.dumps({str(number): 1 for number in range(5001)}).encode(),
    ],
    ids=lambda item: ascii(item[:30]),
)
def test_an_odd_item_never_stops_the_others(shop, item):
    refused = push(shop, b'{"operation": "READY_TO_PROCESS", "data": [{"sku": "A"}, ' + item + b"]}")
    request = finish(loads(shop)[0])
    assert request.read + len(refused) == 2 and "A" in products(), request.response


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"operation": "APPEND", "data": [{}', "not valid JSON"),
        (b"[]", "must be a JSON object"),
        (b"{}", '"operation" must be one of'),
        (b'{"operation": ["APPEND"]}', '"operation" must be one of'),
        (b'{"operation": "APPEND", "data": {}}', "must be an array"),
        (b'{"operation": "APPEND", "Data": []}', 'no key "Data"'),
        (b'{"operation": "APPEND", "executionId": {}}', '"executionId" must be text'),
        (b'{"data": ' + b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_malformed_envelope_is_refused_with_its_cause(body, cause):
    with pytest.raises(BadInput, match=cause):
        read_envelope(body)


def test_a_repeated_call_adds_nothing_and_gets_the_same_reply(database, shop):
    replies = [send(shop, READY, [{"sku": "A"}, 1], idempotency_key="k") for _ in range(2)]
    assert replies[0] == replies[1] != [] and len(loads(shop)) == 1
    with pytest.raises(IdempotencyConflict):
        send(shop, READY, skus("B"), idempotency_key="k")


def test_a_hand_over_that_fails_changes_nothing(shop):
    send(shop, "APPEND", skus("A"))
    Configuration.objects.all().delete()
    with pytest.raises(Refused, match="not configured"):
        send(shop, READY, skus("B"))
    assert PushBuffer.objects.get().items == PushChunk.objects.count() == 1 and not shop.imports.exists()


def test_concurrent_pushes_and_hand_overs_lose_and_double_nothing(database, shop):
    def call(number):
        try:
            operation = READY if number % 9 == 8 else "APPEND"
            send(shop, operation, skus(f"{number}a", f"{number}b"), idempotency_key=str(number))
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, sorted([*range(30)] * 2)))
    import_source(shop, force=True)
    assert sum(finish(request).read for request in loads(shop)) == len(products()) == 60


def test_pushed_items_go_where_the_process_stores_nothing_and_with_their_source(shop):
    Process.objects.update(storage_location="not-stored")
    shop.refresh_from_db()
    send(shop, READY, skus("A"))
    send(shop, "APPEND", skus("B"))
    shop_requests = loads(shop)
    shop.delete()
    assert finish(shop_requests[0]).created == 1 and not PushChunk.objects.exists()


@given(st.lists(st.dictionaries(st.sampled_from("ab"), st.sampled_from([None, "x", 1, True, [], {}]))))
def test_accepted_items_agree_and_a_refused_one_leaves_no_trace(items):
    def refused(items):
        return {entry["index"] for entry in admit([outline(Raw(json.dumps(item))) for item in items], {})}

    out = refused(items)
    accepted = [item for index, item in enumerate(items) if index not in out]
    assert not refused(accepted) and 0 not in out
    for field in "ab":
        assert len({type(item.get(field)) for item in accepted} - {type(None)}) <= 1
