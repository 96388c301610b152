import json

from django.db import connection

from connectors.pipes.sending import Send
from edl.engine.inline import work_on
from edl.engine.steering import reprocess_request
from tests.connecting import make_connector, pipe
from tests.loading import counts, errors, make_dataset, records, run
from tests.servers.receiver import Answer


class Cluster:
    """Speaks the bulk protocol, and refuses a document whose `n` is "bad" while it is strict."""

    def __init__(self):
        self.documents, self.strict, self.busy = {}, True, 0

    def __call__(self, call):
        assert call.headers["Content-Type"] == "application/x-ndjson" and call.body.endswith(b"\n")
        lines, results = iter(map(json.loads, call.body.splitlines())), []
        for head in lines:
            [(verb, where)] = head.items()
            document, result = next(lines), {"status": 200}
            if self.busy:
                self.busy, result = self.busy - 1, {"status": 429, "error": {"type": "rejected_execution"}}
            elif self.strict and document.get("n") == "bad":
                result = {
                    "status": 400,
                    "error": {"type": "mapper_parsing_exception", "reason": "n is no number"},
                }
            else:
                self.documents[where["_id"]] = document
            results.append({verb: result})
        return Answer(body={"items": results})


def test_an_item_that_the_index_refuses_is_its_own_error_and_is_not_loaded(sqlite, receiver, settings):
    settings.LOADBAY_FIRST_PAUSE_SECONDS = 0.01
    products, receiver.routes["/_bulk"] = make_dataset(), (cluster := Cluster())
    cluster.busy = 1
    connector = make_connector(
        pipe("LoadDataset", dataset="products"), pipe("Index", url=receiver.url, index="shop", id_field="sku")
    )
    request = run(connector.process, "sku,n\na,1\nb,bad\n")
    assert counts(request) == {"read": 2, "created": 1, "rejected": 1}
    assert errors(request) == [
        'Row 3: The index refused it: mapper_parsing_exception: n is no number. (pipe "Index")'
    ]
    assert records(products) == list(cluster.documents.values()) == [{"sku": "a", "n": "1"}]
    first, second = (call.headers["Idempotency-Key"] for call in receiver.calls)
    assert first == second


def test_a_retry_does_not_replace_a_newer_document(sqlite, receiver):
    receiver.routes["/_bulk"] = cluster = Cluster()
    connector = make_connector(pipe("Index", url=receiver.url, index="shop", id_field="sku"))
    old = run(connector.process, "sku,n\na,bad\nb,bad\n")
    run(connector.process, "sku,n\na,2\n")
    cluster.strict = False
    assert counts(work_on(reprocess_request(old))) == {"read": 2, "processed": 1, "skipped": 1}
    assert {id: document["n"] for id, document in cluster.documents.items()} == {"a": "2", "b": "bad"}


def test_a_retry_with_a_made_id_is_refused_once_a_newer_run_has_indexed(sqlite, receiver):
    receiver.routes["/_bulk"] = cluster = Cluster()
    connector = make_connector(
        pipe("Map", expressions={"id": "upper(sku)"}),
        pipe("Index", url=receiver.url, index="shop", id_field="id"),
    )
    old = run(connector.process, "sku,n\na,bad\n")
    run(connector.process, "sku,n\na,2\n")
    cluster.strict = False
    assert "could overwrite" in work_on(reprocess_request(old)).response
    assert cluster.documents["A"]["n"] == "2"


def test_send_finds_the_item_that_the_receiver_refuses_outside_any_transaction(sqlite, receiver, monkeypatch):
    send, inside = Send.send, []
    monkeypatch.setattr(Send, "send", lambda *args: (inside.append(connection.in_atomic_block), send(*args)))
    receiver.default = lambda call: Answer(422, "no") if b"bad" in call.body else 200
    connector = make_connector(
        pipe("Send", type="wsrest", path=receiver.url, batch_size=2, token="s3cret"), fields={"n": "decimal"}
    )
    request = run(connector.process, "sku;n\na;1,50\nbad;2\nc;\n")
    assert counts(request) == {"read": 3, "processed": 2, "rejected": 1}
    assert errors(request)[0].endswith('answered 422: no (pipe "Send")')
    assert [call.body for call in receiver.calls if b"bad" not in call.body] == [
        b'[{"sku":"a","n":1.50}]',
        b'[{"sku":"c","n":null}]',
    ]
    assert receiver.calls[0].headers["Authorization"] == "Bearer s3cret"
    assert inside == [False]
