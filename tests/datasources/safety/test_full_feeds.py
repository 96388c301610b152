import edl
from edl.engine.steering import release_request
from edl.engine.worker import perform
from tests.loading import column, counts, finish, make_dataset, make_process, priced, run

FREELY = {"full_feed": True, "max_removed_percent": 100}


def test_a_full_feed_removes_what_it_lacks_but_not_a_rejected_row(dataset, feed):
    process = feed(**FREELY, size=1)
    run(process, priced(a=1, b=2, c=3))
    request = run(process, priced(a=1, b="bad"))
    assert (column(dataset), request.removed) == ({"a": 1, "b": 2}, 1)
    assert counts(request) == {"read": 2, "unchanged": 1, "rejected": 1}


def test_a_record_goes_only_when_its_last_supplier_drops_it(dataset, feed):
    north, south, stock = feed("north", **FREELY), feed("south", **FREELY), feed("stock", mode="update-only")
    run(north, priced(a=1, both=1))
    run(south, priced(b=1, both=1))
    run(stock, priced(both=2))
    assert run(north, priced(a=1)).removed == 0
    assert run(south, priced(b=1)).removed == 1
    assert list(column(dataset)) == ["a", "b"]


def test_a_scope_field_bounds_the_removal(dataset, feed):
    run(dataset, "sku,brand\na,Acme\nb,Acme\nc,Other\n")
    run(feed(**FREELY, scope_field="Brand", scope_value="Acme"), "sku,brand\na,Acme\n")
    assert list(column(dataset)) == ["a", "c"]


def test_a_marked_record_stays_and_is_unmarked_when_it_returns(dataset, feed):
    process = feed(**FREELY, mark_field="active", mark_value="false")
    run(process, priced(a=1, b=2))
    assert [run(process, priced(a=1)).removed for _ in range(2)] == [1, 0]
    assert column(dataset, "active") == {"a": None, "b": False}
    run(process, priced(a=1, b=2))
    assert column(dataset, "active") == {"a": None, "b": True}


def test_a_partial_input_and_a_retry_remove_nothing(dataset, feed):
    process = feed(**FREELY)
    failed = run(process, priced(a=1, b="bad"))
    run(process, priced(c=1), pinned={"partial": True})
    finish(edl.reprocess_request(failed))
    finish(edl.reprocess_request(failed, only_errors=False))
    assert list(column(dataset)) == ["a", "c"]


def test_a_late_release_neither_removes_nor_revives_against_newer_feeds(dataset, feed):
    process = feed(full_feed=True)
    run(process, priced(a=1, b=1, c=1))
    held = run(process, priced(a=2, old=2))
    assert held.held
    run(process, priced(a=3, b=3, c=3, new=3))
    assert finish(release_request(held, "admin")).status == "SUCCESS"
    assert column(dataset) == {"a": 3, "b": 3, "c": 3, "new": 3}


def test_a_row_whose_key_was_shifted_by_a_surplus_cell_is_not_missing(dataset, feed):
    process = feed(**FREELY)
    run(process, "brand,sku\nAcme,a\nBolt,b\n")
    request = run(process, "brand,sku\nAcme,a\nBolt, Inc,b\n")
    assert list(column(dataset)) == ["a", "b"]
    assert "Nothing was removed" in request.response
    assert run(process, "sku,brand\nb,Bolt, Inc\n").removed == 1


def test_a_row_that_has_lost_its_key_may_be_any_record_so_nothing_is_removed(dataset, feed):
    process = feed(**FREELY)
    run(process, "sku,brand\na,Acme\nb,Bolt\n")
    request = run(process, "sku,brand\na,Acme\n,Bolt\n")
    assert (list(column(dataset)), request.rejected) == (["a", "b"], 1)
    assert "Nothing was removed" in request.response
    assert run(process, [{"sku": "a"}, {"sku": " "}, {}]).removed == 1


def test_a_row_whose_key_cannot_be_read_is_not_missing(database):
    dataset = make_dataset("numbered", sku="integer")
    process = make_process("load-dataset", options={"dataset": "numbered", **FREELY})
    run(process, "sku,price\n1,1\n2,2\n")
    run(process, "sku,price\n1,1\n2x,2\n")
    assert list(column(dataset)) == [1, 2]


def test_a_cancelled_full_feed_removes_nothing(dataset, feed):
    run(process := feed(**FREELY), priced(a=1, b=1))
    request = edl.add_request(process, [{"sku": "a", "price": 2}])
    perform("request", request.pk)
    perform("line", request.lines.get().pk)
    finish(edl.cancel_request(request))
    assert column(dataset) == {"a": 2, "b": 1}
