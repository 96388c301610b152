"""A row that is rejected again closes its older error."""

from datetime import timedelta

import pytest
from django.utils import timezone

from edl.engine.steering import release_request
from edl.inbox.closing import close_superseded
from edl.inbox.remedies import retry_line
from edl.models import Request
from edl.retention import purge
from tests.connecting import make_connector, pipe
from tests.loading import column, counts, finish, make_dataset, make_process, priced, run


@pytest.fixture
def products(db):
    return make_dataset(sku="text", price="decimal", stock="integer")


def still_open(process, *inputs):
    """How many errors each of these inputs has once all are loaded."""
    requests = [run(process, data) for data in inputs]
    assert all(request.rejected for request in requests)
    close_superseded()
    return [finish(request).rejected for request in requests]


def test_a_row_that_is_bad_every_day_keeps_only_the_last_request(database, products, settings):
    requests = [run(products, f"sku,price,stock\na,1,1\nb,ask,{day}\n") for day in range(3)]
    close_superseded()
    assert [finish(request).status for request in requests] == ["SUCCESS", "SUCCESS", "ERROR"]
    assert counts(requests[0]) == {"read": 2, "created": 1, "skipped": 1}
    assert "A newer Request has the same error" in requests[0].lines.get(single=True).error
    settings.LOADBAY_KEEP_REQUEST_DAYS = 1
    Request.objects.update(executed_at=timezone.now() - timedelta(days=2))
    purge()
    assert list(Request.objects.all()) == requests[2:]
    finish(retry_line(requests[2].lines.get(single=True), "ann", {"price": "5"}))
    assert column(products, "stock") == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("older", "newer", "left"),
    [
        ("sku,price\na,ask\n", "sku,price\na,call\n", 0),
        ("sku,price\na,ask\n", "sku,price\nb,ask\n", 1),
        ("sku,price,stock\na,ask,1\n", "sku,price,stock\na,1,many\n", 1),
        ("sku,price,stock\na,ask,1\n", "sku,price\na,ask\n", 1),
        ("sku,price\na,1,surplus\n", "sku,price\na,2,surplus\n", 0),
        ("sku,price\n,1\n", "sku,price\na,1\n,1\n", 0),
        ("sku,price\n,1\n", "sku,price\n,2\n", 1),
    ],
    ids=[
        "value",
        "other key",
        "other field",
        "fewer fields",
        "no field",
        "no key",
        "another row without key",
    ],
)
@pytest.mark.parametrize("through", ["load", "connector", "constant in the key"])
def test_only_the_same_error_of_the_same_row_is_closed(products, through, older, newer, left):
    process = products
    if through == "connector":
        process = make_connector(pipe("LoadDataset", dataset="products")).process
    elif through != "load":
        make_dataset("offers", ("sku", "shop"), sku="text", shop="text", price="decimal", stock="integer")
        constant = pipe("Map", constants={"shop": "north"})
        process = make_connector(constant, pipe("LoadDataset", dataset="offers")).process
    assert still_open(process, older, newer) == [left, 1]


def test_a_field_that_the_newer_reject_lacks_does_not_count_once_it_is_superseded(products):
    older = run(products, "sku,price,stock\na,ask,1\n")
    run(products, priced(a="ask"))
    close_superseded()
    run(products, "sku,stock\na,2\n")
    close_superseded()
    assert finish(older).status == "SUCCESS"


def test_a_row_for_another_record_of_a_second_dataset_stays_open(products):
    make_dataset("daily", ("sku", "day"), sku="text", day="text", price="decimal")
    loads = pipe("LoadDataset", dataset="products"), pipe("LoadDataset", dataset="daily")
    days = (f"sku,day,price\na,{day},ask\n" for day in ("Monday", "Tuesday", "Tuesday"))
    assert still_open(make_connector(*loads).process, *days) == [1, 0, 1]


def test_a_parent_whose_children_are_replaced_is_the_same_row(db):
    make_dataset("tiers", ("sku", "tier"), sku="text", tier="integer", price="decimal")
    load = pipe("LoadDataset", dataset="tiers", replace_children_of=["sku"])
    process = make_connector(pipe("Explode", field="tiers"), load).process
    inputs = ([{"sku": "a", "tiers": [{"tier": tier, "price": "ask"}]}] for tier in (1, 2))
    assert still_open(process, *inputs) == [0, 1]


def test_a_full_feed_replaces_the_older_rows_that_have_no_key(products):
    process = make_process("load-dataset", options={"dataset": "products", "full_feed": True})
    assert still_open(process, "sku,price\n,1\n", "sku,price\n,2\n") == [0, 1]


def test_a_feed_that_is_released_late_yields_to_the_newer_error(products):
    process = make_process("load-dataset", options={"dataset": "products", "needs_approval": True})
    older, newer = run(process, priced(a="ask")), run(process, priced(a="ask"))
    for request in (newer, older):
        finish(release_request(request, "ann"))
    close_superseded()
    assert (finish(older).rejected, finish(newer).rejected) == (0, 1)


def test_equal_items_without_any_key_are_separate_events(db):
    process = make_connector(
        pipe("Map", expressions={"gross": "price * 2"}), pipe("Keep", name="all")
    ).process
    assert still_open(process, priced(a="ask"), priced(a="ask")) == [1, 1]
