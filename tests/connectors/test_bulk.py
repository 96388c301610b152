import pytest

from connectors.bulk import Action, BulkOptions, send_bulk
from edl.errors import Unavailable
from tests.servers.receiver import Answer


def answered(receiver, verb, status, type):
    receiver.script(
        Answer(body={"errors": True, "items": [{verb: {"status": status, "error": {"type": type}}}]})
    )
    options = BulkOptions.load({"url": receiver.url, "index": "shop"})
    return send_bulk(options, [Action("A", None if verb == "delete" else "{}")], "key")


@pytest.mark.parametrize(
    ("status", "type"),
    [
        (403, "cluster_block_exception"),
        (403, "security_exception"),
        (400, "index_closed_exception"),
        (404, "index_not_found_exception"),
        (409, "version_conflict_engine_exception"),
    ],
)
def test_a_fault_of_the_index_is_an_outage_and_rejects_no_document(receiver, status, type):
    with pytest.raises(Unavailable, match=type):
        answered(receiver, "index", status, type)


def test_a_deletion_from_an_index_that_is_not_there_is_done(receiver):
    assert answered(receiver, "delete", 404, "index_not_found_exception") == [None]
