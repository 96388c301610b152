"""A connector that loads several datasets takes its turn in each."""

import random
from collections import defaultdict

import pytest

from connectors.lifecycle import disable_connector, enable_connector, run_connector, upgrade_connector
from datasources.datasets.loading import process_of
from datasources.datasets.locking import require_idle
from edl.engine import readiness
from edl.engine.steering import park, reprocess_request, resume
from edl.engine.submission import submit
from edl.engine.summaries import waiting_for
from edl.engine.wakeups import Broker, wake_request
from edl.engine.worker import perform
from edl.errors import Refused
from edl.inputs.forgetting import forget_items
from edl.models import Request, Seat
from edl.states import IN_QUEUE
from tests.connecting import make_connector, pipe, settle
from tests.loading import column, finish, make_dataset, records, run

FIRST, SECOND = pipe("LoadDataset", dataset="first"), pipe("LoadDataset", dataset="second")
STRICT = pipe("Validate", maximum={"price": "5"})
CHOICES = [("price", (1, 9)), ("name", "xy")]


@pytest.fixture
def second(db):
    make_dataset("first", sku="text", price="integer")
    return make_dataset("second", sku="text", price="integer")


def item(price, sku="a", **more):
    return [{"sku": sku, "price": price, **more}]


def test_a_later_load_of_the_second_dataset_waits_and_is_woken(database, second, monkeypatch):
    both = run_connector(make_connector(FIRST, SECOND), item(1))
    direct = submit(process_of(second), item(2))
    perform("request", direct.pk)
    direct.refresh_from_db()
    assert f"Waiting for Request {both.pk}" in waiting_for(direct)
    assert list(readiness.ready_requests()) == [both]
    with pytest.raises(Refused, match=f"{both} is loading"):
        require_idle(second, IN_QUEUE[:1])
    finish(both)
    woken = []
    monkeypatch.setattr(Broker, "reachable", lambda: True)
    monkeypatch.setattr(Broker, "send", lambda task, kind, pk, queue: woken.append(pk))
    wake_request(both.pk)
    assert woken == [direct.pk]
    finish(direct)
    assert column(second) == {"a": 2}


def test_whoever_waits_for_the_last_request_works_through_every_queue_in_order(database, second):
    third = make_dataset("third", sku="text", price="integer")
    loads = {name: pipe("LoadDataset", dataset=name) for name in ("first", "second", "third")}
    routes = [("first", "second"), ("second", "first"), ("third", "second"), ("second",)]
    connectors = [make_connector(*map(loads.get, route), key="-".join(route)) for route in routes]
    chance, last = random.Random(3), {}
    for price in range(10):
        number = chance.randrange(len(routes))
        request = run_connector(connectors[number], item(price))
        last |= dict.fromkeys(routes[number], price)
    finish(request, threads=2)
    assert not Request.objects.filter(stage__in=IN_QUEUE).exists()
    assert (column(second), column(third)) == ({"a": last["second"]}, {"a": last["third"]})
    run_connector(connectors[0], item(0))
    assert Seat.objects.filter(target__name=second.target, turn__isnull=False).count() == 1


def test_a_connector_s_second_load_supersedes_a_direct_load_s_errors_and_batches(sqlite, second):
    rejected = run(second, item("many", name="old"))
    earlier = submit(process_of(second), [])
    parked = submit(process_of(second), item(1, "b", name="old"))
    perform("request", parked.pk)
    park(parked, "Held up.")
    finish(earlier)
    newer = run(make_connector(FIRST, SECOND).process, item(7) + item(7, "b"))
    assert not forget_items(newer)
    finish(reprocess_request(rejected))
    resume(parked)
    finish(parked)
    assert (column(second), column(second, "name")) == ({"a": 7, "b": 7}, {"a": "old", "b": "old"})


@pytest.mark.parametrize("earlier", [[FIRST, SECOND], [FIRST]], ids=["from the start", "since the upgrade"])
def test_a_retry_leaves_what_was_supplied_unchanged_to_the_second_dataset(database, second, earlier):
    run(second, item(0) + item(0, "b"))
    connector = make_connector(STRICT, *earlier)
    old = run(connector.process, item(9) + item(9, "b"))
    run(second, item(0))
    upgrade_connector(connector, {"pipes": [FIRST, SECOND]})
    finish(reprocess_request(old))
    assert column(second) == {"a": 0, "b": 9}


def test_a_full_feed_that_was_parked_spares_what_came_to_its_second_dataset_since(sqlite, second):
    full = pipe("LoadDataset", dataset="second", full_feed=True, max_removed_percent=100)
    connector = make_connector(FIRST, full)
    run(connector.process, "sku,price\na,1\nb,1\nc,1\n")
    run_connector(disable_connector(connector), "sku,price\na,2\n", name="feed.csv")
    run(second, item(1, "b"))
    enable_connector(connector)
    settle()
    assert column(second) == {"a": 2, "b": 1}


@pytest.mark.parametrize("seed", range(2))
def test_random_loads_runs_and_retries_end_as_if_applied_in_their_order(sqlite, second, seed):
    chance, expected, failed = random.Random(seed), defaultdict(dict), []
    made = pipe("Map", expressions={"sku": "lower(sku)"})
    connector = make_connector(STRICT, FIRST, made, SECOND, sizes=(2, 2))
    for _ in range(6):
        piped = chance.random() < 0.6
        items = [
            {"sku": chance.choice("abc")}
            | {
                field: chance.choice(values)
                for field, values in chance.sample(CHOICES, chance.choice((1, 2)))
            }
            for _ in range(3)
        ]
        request = run(connector.process if piped else second, items)
        failed += [request] * bool(request.rejected)
        for given in items:
            expected[given["sku"]] |= given
    upgrade_connector(connector, {"pipes": [FIRST, made, SECOND]})
    assert len(failed) > 1
    for request in chance.sample(failed, len(failed)):
        assert finish(reprocess_request(request)).status == "SUCCESS"
    assert [{k: v for k, v in record.items() if v is not None} for record in records(second)] == [
        expected[sku] for sku in sorted(expected)
    ]
