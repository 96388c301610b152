"""`loadbay run stream`, and the same through the API."""

import pytest
from django.core.management import CommandError

from connectors.outbound import steering
from datasources.datasets.fields import add_field, drop_field
from tests.api import Api, make_organization
from tests.commands import command
from tests.connecting import make_connector, pipe
from tests.loading import make_dataset, run
from tests.streams import change, make_stream, send_next, sent


@pytest.fixture
def stream(db, receiver, shop):
    run(products := make_dataset(sku="text"), "sku\nA\n")
    return make_stream(receiver, dataset=products, continuous=False, max_retries=0)


def test_the_command_sends_what_is_due_and_with_all_everything(stream, receiver):
    assert (
        command("run", "stream", "to-shop")[1]
        == 'The stream "to-shop" has run. The destination is in step.\n'
    )
    command("run", "stream", "to-shop")
    assert sent(receiver) == [{"sku": "A"}]
    command("run", "stream", "to-shop", "--all")
    assert sent(receiver) == [{"sku": "A"}]


def test_the_command_fails_until_the_destination_has_every_record(stream, receiver, shop):
    def fails(words, *more):
        with pytest.raises(CommandError, match=words):
            command("run", "stream", *more or ["to-shop"])

    fails('There is no stream "other"', "other")
    steering.pause(stream)
    fails("is paused")
    steering.resume(stream)
    receiver.default = 503
    fails("not up to date yet.*503", "to-shop", "--timeout", "1")
    receiver.default = 422
    fails("could not be delivered: 1")
    receiver.default = shop
    command("run", "stream", "to-shop")
    assert list(shop.records) == ["A"]


def test_the_command_does_not_wait_for_a_field_that_the_connector_lacks(stream):
    stock = add_field(stream.dataset, "stock", "integer")
    change(stream, connector=make_connector(pipe("Filter", condition="stock > 0")))
    drop_field(stock)
    with pytest.raises(CommandError, match="stock") as failure:
        command("run", "stream", "to-shop", "--timeout", "3")
    assert "not up to date yet" not in str(failure.value)


def test_the_api_starts_a_run_and_tells_how_the_stream_stands(stream, receiver):
    api = Api()
    for address, body in (("runs", ""), ("runs", {"all": True}), ("runs?all=true", "")):
        started = api.post(f"streams/to-shop/{address}", body)
        assert (started.status_code, started.json()["state"]) == (202, "sending")
        send_next(stream)
        assert sent(receiver) == [{"sku": "A"}]
        assert api.get(started["Location"]).json()["state"] == "in_step"
    assert api.post("streams/to-shop/runs", {"everything": True}).status_code == 400
    assert Api(scopes=["read"]).post("streams/to-shop/runs").status_code == 403
    assert Api(make_organization("rival")).post("streams/to-shop/runs").status_code == 404
    steering.pause(stream)
    assert api.post("streams/to-shop/runs").status_code == 409
