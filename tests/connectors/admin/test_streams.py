import pytest

from connectors.models import Stream
from connectors.outbound.status import standing_of
from edl.engine.steering import discard_request
from edl.models import Request
from edl.roles import OPERATOR, VIEWER
from tests.loading import make_dataset, run
from tests.members import make_member, make_organization, make_superuser, signed_in
from tests.servers.receiver import Answer
from tests.streams import make_stream, sent, sync

STREAMS = "/admin/connectors/stream/"


@pytest.fixture
def products(db):
    return make_dataset(sku="text")


def form(products, url, **more):
    return {
        "organization": products.organization_id,
        "key": "to-shop",
        "dataset": products.pk,
        "continuous": "on",
        "destination_type": "rest",
        "destination-rest-url": url,
        "batch": "unknown",
        "children-TOTAL_FORMS": 0,
        "children-INITIAL_FORMS": 0,
    } | more


def test_an_administrator_adds_a_stream_with_children_and_is_told_of_a_bad_filter(products, receiver):
    browser, prices = signed_in(make_member()), make_dataset("prices", ("product",), product="text")
    refused = browser.post(f"{STREAMS}add/", form(products, receiver.url, filter="colour = 'red'"))
    assert "which is no field" in refused.text and not Stream.objects.exists()
    child = {
        "children-TOTAL_FORMS": 1,
        "children-0-name": "prices",
        "children-0-dataset": prices.pk,
        "children-0-by": "product",
    }
    assert browser.post(f"{STREAMS}add/", form(products, receiver.url, **child)).status_code == 302
    run(products, "sku\nA\n")
    stream = Stream.objects.get()
    sync(stream)
    assert sent(receiver) == [{"sku": "A", "prices": []}]
    assert browser.get(f"{STREAMS}{stream.pk}/change/").status_code == 200
    assert browser.post(f"{STREAMS}{stream.pk}/delete/", {"post": "yes"}).status_code == 302
    assert not Stream.objects.exists()


def test_an_operator_sees_the_failures_and_steers_and_others_cannot(products, receiver):
    receiver.script(Answer(422, "<b>no</b>"))
    stream = make_stream(receiver, dataset=products, max_retries=0)
    run(products, "sku\nA\n")
    sync(stream)
    operator, own = signed_in(make_member(role=OPERATOR)), f"{STREAMS}{stream.pk}/"
    assert "Out of step" in operator.get(STREAMS).text
    assert "&lt;b&gt;no" in operator.get(f"{own}failures/").text
    assert signed_in(make_member(role=VIEWER)).post(f"{own}pause/").status_code == 403
    assert signed_in(make_member(make_organization("rival"))).get(f"{own}failures/").status_code == 404
    operator.post(f"{own}pause/")
    assert "Paused" in operator.get(f"{own}change/").text
    for action in ("resume", "retry"):
        operator.post(f"{own}{action}/")
    sync(stream)
    operator.post(f"{own}send-everything/")
    sync(stream)
    assert (standing_of(stream).failures, len(receiver.calls)) == (0, 3)


def test_a_discarded_record_stays_on_the_page_of_failures(products, receiver):
    receiver.script(422)
    stream = make_stream(receiver, dataset=products, max_retries=0)
    run(products, "sku\nGIVEN-UP\n")
    sync(stream)
    discard_request(Request.objects.get(origin=stream.origin))
    operator, own = signed_in(make_member(role=OPERATOR)), f"{STREAMS}{stream.pk}/"
    assert "Out of step" in operator.get(STREAMS).text and "GIVEN-UP" in operator.get(f"{own}failures/").text
    operator.post(f"{own}retry/")
    sync(stream)
    assert "In step" in operator.get(STREAMS).text


def test_only_a_superuser_says_where_a_models_rows_go(products, receiver, settings):
    settings.LOADBAY_STREAM_MODELS = ["shop.Order"]
    given, member = form(products, receiver.url, dataset="", model="shop.Order"), signed_in(make_member())
    assert "Give either a dataset or a model" in member.post(f"{STREAMS}add/", given).text
    assert signed_in(make_superuser()).post(f"{STREAMS}add/", given).status_code == 302
    assert member.post(f"{STREAMS}{Stream.objects.get().pk}/change/", given).status_code == 403
