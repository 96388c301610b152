from connectors.models import StreamState
from edl.monitoring import Scope
from edl.monitoring.maps import map_of
from tests.api import Api
from tests.connecting import make_connector, pipe
from tests.loading import make_dataset, priced, run
from tests.monitoring import titles
from tests.streams import make_stream, sync


def test_a_stream_is_stalled_while_what_is_due_does_not_go_out(database, receiver, monkeypatch):
    dataset = make_dataset(sku="text", price="decimal")
    stream = make_stream(receiver, dataset=dataset, grouping_timeout_ms=0, batch_release_timeout_ms=0)
    run(dataset, priced(a=1, b=2))
    assert titles("stalled") == []
    monkeypatch.setattr("connectors.monitors.STALLED_AFTER_MS", -1000)
    assert titles("stalled") == ["to-shop: the stream has stalled"]
    assert 'stream="to-shop"} 2.0' in Api().get("/metrics").text
    StreamState.objects.update(paused=True)
    assert (titles("stalled"), len(titles("paused"))) == ([], 1)
    StreamState.objects.update(paused=False)
    sync(stream)
    assert titles("stalled") == titles("unchecked") == []


def test_the_map_leads_through_a_connector_and_its_dataset_to_a_stream(db, receiver):
    make_stream(receiver, dataset=make_dataset(sku="text"))
    make_connector(pipe("LoadDataset", dataset="products"))
    nodes, edges = map_of(Scope())
    named = {node.id: node.title for node in nodes}
    assert {(named[edge.start], named[edge.end]) for edge in edges} >= {
        ("feed", "products"),
        ("products", "to-shop"),
    }
