"""Full feeds that meet older items, and full feeds whose rejected rows are fixed later."""

import pytest

import edl
from datasources.safety.undoing import undo
from edl.engine.steering import release_request
from edl.inbox.remedies import discard_line, retry_line
from tests.connecting import make_connector, pipe
from tests.loading import column, finish, make_dataset, make_process, priced, records, run

FREELY = {"full_feed": True, "max_removed_percent": 100}
ACME = {"scope_field": "brand", "scope_value": "Acme"}


@pytest.fixture
def dataset(db):
    return make_dataset(sku="text", price="decimal", brand="text", active="boolean")


@pytest.fixture
def offers(database):
    return make_dataset("offers", ("ean", "supplier"), ean="text", supplier="text", price="decimal")


def acme(*more, **options):
    mapping = pipe("Map", constants={"supplier": "acme"}, expressions={"price": "net * 2"}, drop=["net"])
    return make_connector(*more, mapping, pipe("LoadDataset", dataset="offers", **FREELY | options)).process


def eans(dataset):
    return [record["ean"] for record in records(dataset)]


def fixed(request, **values):
    return finish(retry_line(request.lines.filter(status="ERROR").earliest("position"), "ann", values))


@pytest.mark.parametrize("old", ["sku,brand\nb,Acme\nc,Other\n", "sku,price\nb,1\nc,1\n"])
def test_reprocessing_does_not_bring_back_what_a_scoped_feed_removed(database, dataset, supplier, old):
    run(dataset, "sku,brand\nb,Acme\n")
    request = run(supplier("old"), old)
    run(supplier(**FREELY, **ACME), "sku,brand\na,Acme\n")
    finish(edl.reprocess_request(request, only_errors=False))
    assert list(column(dataset)) == ["a", "c"]


def test_a_fix_brings_only_the_records_outside_a_newer_feeds_scope(dataset, supplier):
    request = run(supplier("old"), "sku,brand,price\nb,Acme,bad\nc,Other,bad\n")
    run(supplier(**FREELY, **ACME), "sku,brand\na,Acme\n")
    fixed(fixed(request, price="1"), price="1")
    assert list(column(dataset)) == ["a", "c"]


def test_a_fix_adds_its_record_though_another_suppliers_full_feed_has_removed_it(dataset, supplier):
    run(other := supplier("other", **FREELY), priced(a=1, b=1))
    request = run(supplier(), priced(b="bad"))
    run(other, priced(a=1))
    fixed(request, price="2")
    assert column(dataset) == {"a": 1, "b": 2}


def test_a_released_feed_supplies_a_record_that_it_has_no_value_left_for(dataset, supplier):
    other, held = supplier("other", **FREELY), run(supplier(needs_approval=True), priced(b=1))
    run(other, priced(a=2, b=2))
    finish(release_request(held, "ann"))
    assert (run(other, priced(a=2)).removed, column(dataset)) == (0, {"a": 2, "b": 2})


def test_a_released_feed_does_not_unmark_what_a_newer_one_has_marked(dataset, supplier):
    process = supplier(full_feed=True, max_removed_percent=40, mark_field="active", mark_value="false")
    run(process, priced(a=1, b=1, c=1))
    held = run(process, priced(c=1))
    run(process, priced(a=1, b=1))
    finish(release_request(held, "ann"))
    assert column(dataset, "active") == {"a": None, "b": None, "c": False}


def test_a_record_that_came_back_in_a_rejected_row_is_marked_again_when_it_goes(dataset, supplier):
    process = supplier(**FREELY, mark_field="active", mark_value="false")
    for prices in ({"a": 1, "b": 1}, {"a": 1}, {"a": 1, "b": "bad"}, {"a": 1}):
        run(process, priced(**prices))
    assert column(dataset, "active") == {"a": None, "b": False}


@pytest.mark.parametrize("scope", [{}, {"scope_field": "supplier", "scope_value": "acme"}])
@pytest.mark.parametrize("row", ["2,bad", "2,1,surplus"])
def test_a_rejected_row_does_not_stop_the_removals_of_a_key_with_a_constant(offers, scope, row):
    run(process := acme(**scope), "ean,net\n1,1\n2,1\n3,1\n")
    request = run(process, f"ean,net\n1,1\n{row}\n")
    assert (request.rejected, request.removed, eans(offers)) == (1, 1, ["1", "2"])


def test_a_row_without_its_key_stops_them_unless_a_filter_drops_it(offers):
    process = acme(pipe("Filter", condition="net < 100"))
    run(process, "ean,net\n1,1\n2,1\n")
    assert run(process, "ean,net\n1,1\n,1\n").removed == 0
    assert run(process, "ean,net\n1,1\n,999\n").removed == 1


def test_the_removal_follows_the_last_fix_and_spares_what_came_since(database, dataset, supplier):
    run(process := supplier(**FREELY), priced(a=1, b=1, c=1, d=1, e=1))
    request = run(process, "sku,price\na,2\n,2\n,2\n")
    run(process, priced(e=3), pinned={"partial": True})
    assert "Nothing was removed" in fixed(request, sku="b").response
    request = fixed(request, sku="c")
    assert (request.status, request.removed) == ("SUCCESS", 1)
    assert column(dataset) == {"a": 2, "b": 2, "c": 2, "e": 3}


def test_that_removal_meets_the_guard_though_the_feed_has_been_released_before(dataset, feed):
    process = feed(full_feed=True, needs_approval=True)
    finish(release_request(run(process, priced(a=1, b=1, c=1)), "ann"))
    request = fixed(finish(release_request(run(process, "sku,price\n,2\n"), "ann")), sku="a")
    assert request.held
    assert "would remove 2 of its 3 records" in request.response
    assert finish(edl.reprocess_request(request)).held
    finish(release_request(request, "ann"))
    assert column(dataset) == {"a": 2}


def test_a_discarded_row_may_still_be_any_record_and_the_response_says_so(dataset, supplier):
    run(process := supplier(**FREELY), priced(a=1, b=1))
    request = run(process, "sku,price\na,1\n,1\n")
    assert "Nothing was removed" in discard_line(request.lines.get(single=True), "ann").response
    assert list(column(dataset)) == ["a", "b"]


def test_a_feed_that_was_undone_removes_nothing_when_its_row_is_fixed(dataset, supplier):
    run(process := supplier(**FREELY), priced(a=1, b=1, c=1))
    request = run(process, "sku,price\na,2\n,2\n")
    finish(undo(request)[0])
    assert (fixed(request, sku="b").removed, list(column(dataset))) == (0, ["a", "b", "c"])


def test_a_feed_whose_items_are_not_stored_removes_nothing_after_a_fix(dataset):
    options = {"dataset": dataset.key, **FREELY}
    run(
        process := make_process("load-dataset", options=options, storage_location="not-stored"),
        priced(a=1, b=1),
    )
    request = fixed(run(process, "sku,price\na,1\n,2\n"), sku="b")
    assert "Nothing was removed" in request.response
    assert column(dataset) == {"a": 1, "b": 2}
