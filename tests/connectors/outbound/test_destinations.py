import base64
import hmac
import json
import time

import pytest

from connectors.lifecycle import delete_connector
from connectors.outbound.destinations.types import Call, destination_of
from connectors.outbound.destinations.webhook import signature
from connectors.outbound.history import deliveries_of
from connectors.outbound.status import error_lines, standing_of
from connectors.outbound.steering import drain
from datasources.models import Storage
from edl.errors import Refused
from edl.models import Organization
from tests.connecting import make_connector, pipe
from tests.loading import make_dataset, run
from tests.servers.receiver import Answer
from tests.streams import change, delete, make_stream, send_next, sent, sync
from tests.waiting import until

KEYS = [b"k" * 32, b"o" * 24]
SECRETS = [f"whsec_{base64.b64encode(key).decode()}" for key in KEYS]


@pytest.fixture
def products(db):
    return make_dataset(sku="text", price="decimal")


def test_a_connector_shapes_filters_and_rejects(products, receiver):
    connector = make_connector(pipe("Filter", condition="10 / price > 1"), pipe("Map", rename={"sku": "key"}))
    stream = make_stream(receiver, dataset=products, connector=connector, info_expression="sku AS key")
    run(products, "sku,price\nA,1.50\nB,20\nC,0\n")
    sync(stream)
    assert [call.body for call in receiver.calls] == [b'{"price":1.50,"key":"A"}']
    assert [(line.key, 'Record "C"' in line.error) for line in error_lines(stream)] == [("C", True)]
    run(products, "sku,price\nA,30\nC,30\n")
    sync(stream)
    assert sent(receiver)[1:] == [{"key": "A", "_delete": True}]
    assert not error_lines(stream).exists()
    with pytest.raises(Refused, match='The stream "to-shop" shapes'):
        delete_connector(connector)


def test_a_webhook_is_signed_with_both_secrets_and_keeps_its_id_for_a_retry(products, receiver):
    receiver.script(400)
    stream = make_stream(
        {"url": receiver.url, "secret": SECRETS[0], "previous_secret": SECRETS[1]},
        "webhook",
        dataset=products,
    )
    run(products, "sku,price\nÄ,1\n")
    sync(stream)
    delete(products, "Ä")
    sync(stream)
    for call in receiver.calls:
        signed = f"{call.headers['webhook-id']}.{call.headers['webhook-timestamp']}.".encode() + call.body
        expected = [f"v1,{base64.b64encode(hmac.digest(key, signed, 'sha256')).decode()}" for key in KEYS]
        assert call.headers["webhook-signature"].split(" ") == expected
        assert abs(int(call.headers["webhook-timestamp"]) - time.time()) < 60
    refused, retried, deletion = receiver.calls
    assert refused.body == retried.body
    assert refused.headers["webhook-id"] == retried.headers["webhook-id"] != deletion.headers["webhook-id"]
    assert [(call.json()["type"], call.json()["data"]) for call in (retried, deletion)] == [
        ("products.updated", {"sku": "Ä", "price": "1"}),
        ("products.deleted", {"sku": "Ä"}),
    ]


def test_a_signature_matches_the_reference_libraries_and_a_weak_secret_is_refused(products):
    made = signature(
        "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
        "msg_p5jXN8AQM9LWM0D4loKWxJek",
        1614265330,
        '{"test": 2432232314}',
    )
    assert made == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
    with pytest.raises(Refused, match="secret: A signing secret is"):
        make_stream({"url": "https://shop.example", "secret": "hunter2"}, "webhook", dataset=products)


class ImportApi:
    """Stands in for commercetools. An operation is `processing` until the test says otherwise."""

    def __init__(self):
        self.containers, self.operations, self.sizes = set(), [], []

    def __call__(self, call):
        if call.path == "/oauth/token":
            return Answer(body={"access_token": "a-token", "expires_in": 3600})
        if call.headers["Authorization"] != "Bearer a-token":
            return 401
        match call.path.split("/")[2:]:
            case ["import-containers"]:
                self.containers.add(call.json()["key"])
                return 201
            case ["product-drafts", "import-containers", container] if container in self.containers:
                assert call.json()["type"] == "product-draft"
                self.sizes.append(len(call.json()["resources"]))
                return Answer(201, {"operationStatus": list(map(self.accept, call.json()["resources"]))})
            case ["import-operations", number]:
                return Answer(body=self.operations[int(number)])
        return 404

    def accept(self, resource):
        if resource["sku"] == "P00":
            return {"state": "validationFailed", "errors": [{"message": "name is required"}]}
        self.operations.append({"state": "processing", "resource": resource})
        return {"state": "processing", "operationId": str(len(self.operations) - 1)}


def test_commercetools_gets_twenty_at_a_time_and_accepted_is_not_imported(products, receiver):
    receiver.default = api = ImportApi()
    options = {
        "import_url": receiver.url,
        "token_url": f"{receiver.url}/oauth/token",
        "project": "shop",
        "client_id": "id",
        "client_secret": "the-secret",
    }
    stream = make_stream(options, "commercetools", dataset=products, batch=True, max_retries=0)
    run(products, [{"sku": f"P{number:02}", "price": 1} for number in range(23)])
    sync(stream)
    assert (api.sizes, standing_of(stream).backlog) == ([20, 3], 22)

    run(products, "sku,price\nP01,2\n")
    assert not drain(stream, 0.3).done
    assert len(api.operations) == 22, "A newer state must wait for the older operation."

    for operation in api.operations:
        operation["state"] = "imported"
    api.operations[1] |= {"state": "rejected", "errors": [{"message": "duplicate slug"}]}
    until(lambda: send_next(stream) and len(api.operations) == 23)
    api.operations[22]["state"] = "imported"
    until(lambda: send_next(stream) and not standing_of(stream).backlog)
    assert api.operations[22]["resource"] == {"sku": "P01", "price": "2"}
    assert [found.answer for found in deliveries_of(stream, "P01")] == ["delivered", "accepted"] * 2
    causes = dict(error_lines(stream).values_list("key", "cause"))
    assert len(causes) == 2 and "name is required" in causes["P00"] and "duplicate slug" in causes["P02"]

    delete(products, "P03")
    sync(stream)
    assert "cannot delete it" in error_lines(stream).get(key="P03").error
    change(stream, send_deletions=False)
    until(lambda: send_next(stream) and not error_lines(stream).filter(key="P03").exists())


def test_a_search_index_gets_bulk_actions_that_fail_alone(products, receiver):
    failed = {"index": {"status": 400, "error": {"reason": "bad mapping"}}}
    receiver.script(
        Answer(body={"items": [{"index": {"status": 201}}, failed]}),
        Answer(body={"items": [{"delete": {"status": 404}}]}),
    )
    stream = make_stream(
        {"url": receiver.url, "index": "shop"}, "index", dataset=products, batch=True, max_retries=0
    )
    run(products, "sku,price\nA,1\nB,2\n")
    sync(stream)
    delete(products, "A")
    sync(stream)
    first, second = (
        [json.loads(line) for line in call.body.splitlines()] for call in receiver.calls_to("/_bulk")
    )
    assert first[:2] == [{"index": {"_index": "shop", "_id": "A"}}, {"sku": "A", "price": "1"}]
    assert second == [{"delete": {"_index": "shop", "_id": "A"}}]
    assert "bad mapping" in error_lines(stream).get(key="B").cause


@pytest.mark.parametrize("on_storage", [True, False])
def test_files_in_the_order_of_their_names_end_with_the_newest_state(
    products, new_remote, settings, tmp_path, on_storage
):
    options, root = {"path": "/out"}, tmp_path / "outputs"
    settings.LOADBAY_OUTPUT_ROOT = root
    if on_storage:
        remote = new_remote("folder")
        Storage.objects.create(
            organization=Organization.objects.named(), key="drop", type="folder", options=remote.options
        )
        options["storage"] = "drop"
    stream = make_stream(options, "file", dataset=products, batch=True)
    run(products, "sku,price\nA,1\nB,2\n")
    sync(stream)
    delete(products, "A")
    sync(stream)
    files = remote.files() if on_storage else {path: path.read_bytes() for path in root.glob("default/out/*")}
    assert [content for _, content in sorted(files.items())] == [
        b'{"sku":"A","price":"1"}\n{"sku":"B","price":"2"}\n',
        b'{"sku":"A","_delete":true}\n',
    ]


def test_any_output_type_is_a_destination(products, receiver):
    stream = make_stream(
        {"path": receiver.url, "method": "PUT", "rate_limit": 50}, "wsrest", dataset=products
    )
    run(products, "sku,price\nA,1\n")
    sync(stream)
    assert [(call.method, call.json()) for call in receiver.calls] == [("PUT", {"sku": "A", "price": "1"})]


def test_commercetools_goes_on_when_another_call_has_just_made_the_container(products, receiver):
    receiver.routes["/oauth/token"] = lambda call: Answer(body={"access_token": "a-token"})
    receiver.routes["/shop/import-containers"] = lambda call: Answer(400, {"message": "Duplicate key."})
    receiver.routes["/shop/import-containers/loadbay"] = lambda call: Answer(body={"key": "loadbay"})
    answers = [Answer(body={"operationStatus": [{"state": "processing", "operationId": "1"}]}), Answer(404)]
    receiver.routes["/shop/product-drafts/import-containers/loadbay"] = lambda call: answers.pop()
    options = {"import_url": receiver.url, "token_url": f"{receiver.url}/oauth/token", "project": "shop"}
    stream = make_stream(
        options | {"client_id": "id", "client_secret": "s3"}, "commercetools", dataset=products
    )
    receipt = destination_of(stream).send(Call([None], "{}", "key", None, 1))
    assert receipt.tickets == {0: "1"}
