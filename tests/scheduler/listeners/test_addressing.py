import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edl.errors import BadInput, Refused
from edl.models import Organization
from scheduler.listeners.addressing import Addresser
from scheduler.listeners.brokers.redis import _message
from scheduler.listeners.brokers.types import Message
from scheduler.models import Listener, Route
from tests.queues import envelope

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
sharing_the_fixture = settings(suppress_health_check=list(HealthCheck))


@pytest.fixture
def addresser(db):
    Route.objects.create(key="sale", handler="till")
    return Addresser(Listener(key="till", organization=Organization.objects.named()))


@sharing_the_fixture
@given(VALUES, st.sampled_from([None, 2]), st.booleans())
def test_a_payload_arrives_unchanged_on_one_line(addresser, payload, indent, escaped):
    body = json.dumps(envelope(payload), indent=indent, ensure_ascii=escaped).encode()
    item = addresser.address(Message("1", body)).item
    assert b"\n" not in item
    assert json.loads(item)["payload"] == [payload]


@sharing_the_fixture
@given(st.sampled_from(["name", "accountId", "retailerId"]), VALUES.filter(lambda v: v not in (None, "")))
def test_an_envelope_with_any_other_address_is_refused_in_words(addresser, field, value):
    with pytest.raises((BadInput, Refused)):
        addresser.address(Message("1", json.dumps(envelope({}, **{field: value})).encode()))


@pytest.mark.parametrize(
    ("fields", "body"),
    [
        ({b"data": b"{}", b"key": b"k"}, b"{}"),
        ({b"sku": b"a", b"data": b"b"}, b'{"sku":"a","data":"b"}'),
    ],
)
def test_a_stream_entry_has_its_body_in_one_field_or_is_its_fields(fields, body):
    assert _message("1-0", fields).body == body
