from django.db import connection
from django.test.utils import CaptureQueriesContext

from edl.engine.sweep import sweep
from edl.engine.wakeups import Broker
from tests.loading import make_process, run


def test_a_sweep_with_nothing_unfinished_looks_for_no_work(db, monkeypatch):
    run(make_process("receipts"), [{"number": 1}])
    monkeypatch.setattr(Broker, "in_this_process", True)
    with CaptureQueriesContext(connection) as queries:
        sweep()
    assert 0 < len(queries) <= 6
    assert not [query for query in queries if "lease_until" in query["sql"]]
