"""An undo leaves alone what later Requests have supplied, and takes back its supplier's claims."""

from datetime import timedelta

import pytest
from django.utils import timezone

import edl
from datasources.safety.editing import edit_record
from datasources.safety.undoing import left_alone, undo
from edl.engine.steering import discard_request
from edl.models import KeptKeys, Line, Request
from edl.retention import purge
from tests.connecting import make_connector, pipe
from tests.loading import column, counts, finish, make_dataset, make_process, priced, records, run

FREELY = {"full_feed": True, "max_removed_percent": 100}


@pytest.fixture
def dataset(db):
    return make_dataset(sku="text", price="decimal", brand="text", active="boolean")


def undone(request, **options):
    (undoing,) = undo(request, **options)
    assert finish(undoing).status == "SUCCESS", finish(undoing).response
    return finish(undoing)


def left_by_undo(request, **options):
    return list(left_alone(undone(request, **options)))


def purge_after(days):
    Request.objects.update(executed_at=timezone.now() - timedelta(days=days))
    assert purge().failures == []


def test_a_feed_that_was_loaded_twice_stays_until_both_loads_are_undone(database, dataset, supplier):
    process = supplier()
    first, second = run(process, priced(a=1, b=2)), run(process, priced(a=1))
    assert left_by_undo(first, dry_run=True) == left_by_undo(first) == ["a"]
    assert column(dataset) == {"a": 1}
    undoing = undone(second)
    assert (column(dataset), counts(undoing)) == ({}, {"read": 1, "deleted": 1})
    undone(undoing)
    assert column(dataset) == {"a": 1}


@pytest.mark.parametrize("mode", ["upsert", "create-only"])
def test_the_later_load_can_be_undone_first(dataset, supplier, mode):
    process = supplier(mode=mode)
    first, second, third = (run(process, priced(a=1)) for _ in range(3))
    assert "now counts as undone" in undone(third).response
    assert (left_by_undo(first), column(dataset)) == (["a"], {"a": 1})
    undone(second)
    assert column(dataset) == {}


def test_a_record_that_others_deleted_and_made_again_goes_with_the_last_undo(dataset):
    first, deleting, again = (run(dataset, [{"sku": "a", "_delete": gone}]) for gone in (False, True, False))
    for request in (again, first, deleting):
        undone(request)
    assert column(dataset) == {}


def test_a_second_undo_of_the_same_request_changes_nothing(dataset):
    run(dataset, priced(a=1))
    undone(request := run(dataset, priced(a=2, b=2)))
    assert (counts(undone(request)), column(dataset)) == ({"read": 2, "unchanged": 2}, {"a": 1})


def test_only_the_fields_that_were_supplied_again_stay(dataset, supplier):
    run(dataset, "sku,price,brand\na,1,Old\n")
    bad = run(dataset, "sku,price,brand\na,100,New\n")
    brands = run(supplier(), "sku,brand\na,New\n")
    assert left_by_undo(bad) == ["a"]
    assert (column(dataset), column(dataset, "brand")) == ({"a": 1}, {"a": "New"})
    undone(brands)
    assert (column(dataset), column(dataset, "brand")) == ({"a": 1}, {"a": "Old"})


def test_a_rejected_row_and_a_locked_field_have_supplied_nothing(dataset):
    run(dataset, priced(a=1, b=1))
    bad, edit = run(dataset, priced(a=2)), edit_record(dataset, "b", {"price": 5}, lock=["price"])
    run(dataset, priced(a="bad", b=1))
    assert left_by_undo(bad) + left_by_undo(edit) == []
    assert column(dataset) == {"a": 1, "b": 1}


@pytest.mark.parametrize("scope", [{}, {"scope_field": "brand", "scope_value": "Acme"}])
@pytest.mark.parametrize("mark", [{}, {"mark_field": "active", "mark_value": "false"}])
def test_a_removal_stays_while_a_later_full_feed_lacks_the_record_too(dataset, supplier, scope, mark):
    process = supplier(**FREELY, **scope, **mark)
    run(process, "sku,brand\na,Acme\nb,Acme\n")
    first, second = (run(process, "sku,brand\na,Acme\n") for _ in range(2))
    removed = column(dataset, "active")
    assert (left_by_undo(first), column(dataset, "active")) == (["b"], removed)
    undone(second)
    assert column(dataset, "active") == {"a": None, "b": None}


@pytest.mark.parametrize("parent", [["sku"], ["sku", "shop"]])
def test_a_child_stays_removed_while_a_later_run_has_replaced_its_siblings_too(db, parent):
    tiers = make_dataset("tiers", ("sku", "shop", "tier"), sku="text", shop="integer", tier="integer")
    process = make_connector(pipe("LoadDataset", dataset="tiers", replace_children_of=parent)).process
    run(process, "sku,shop,tier\na,7,1\na,7,2\nb,7,1\nb,7,2\n")
    first, second = run(process, "sku,shop,tier\na,7,1\nb,7,1\n"), run(process, "sku,shop,tier\na,7,1\n")
    assert (left_by_undo(first), len(records(tiers))) == (['["a","7","2"]'], 3)
    undone(second)
    assert len(records(tiers)) == 4


@pytest.mark.parametrize("price", [1, 9])
@pytest.mark.parametrize("dropped_before_the_undo", [False, True])
def test_the_undone_supplier_no_longer_keeps_a_record(dataset, supplier, price, dropped_before_the_undo):
    real = supplier("real", **FREELY)
    run(real, priced(a=1, b=1))
    wrong = run(supplier("wrong"), priced(b=price))
    if dropped_before_the_undo:
        assert run(real, priced(a=1)).removed == 0
    undone(wrong)
    assert (run(real, priced(a=1)).removed, column(dataset)) == (1, {"a": 1})


def test_a_claim_goes_from_a_record_that_is_left_alone_and_an_earlier_claim_stays(dataset, supplier):
    real, other = supplier("real", **FREELY), supplier("other")
    run(other, priced(shared=1))
    wrong = run(other, priced(b=9, shared=9))
    run(real, priced(a=1, b=1, shared=1))
    assert left_by_undo(wrong) == ["b", "shared"]
    run(real, priced(a=1))
    assert list(column(dataset)) == ["a", "shared"]


def test_the_undo_of_a_full_feed_gives_back_the_claims_that_it_dropped(dataset, supplier):
    north, south = supplier("north", **FREELY), supplier("south", **FREELY)
    run(north, priced(a=1, both=1))
    run(south, priced(b=1, both=1))
    undone(run(north, priced(a=1)))
    assert run(south, priced(b=1)).removed == 0


def test_what_was_supplied_is_still_known_when_the_lines_have_been_purged(database, dataset, supplier):
    process = supplier(**FREELY)
    run(process, priced(a=1, b=1, gone=1))
    bad = run(process, priced(a=2, b=2))
    run(process, priced(a=2, b="bad"))
    discard_request(Request.objects.latest("pk"))
    purge_after(31)
    assert not Line.objects.exists()
    assert (left_by_undo(bad), column(dataset)) == (["a", "gone"], {"a": 2, "b": 1})


def test_it_is_known_for_a_process_that_stores_nothing(dataset):
    process = make_process("load-dataset", options={"dataset": dataset.key}, storage_location="not-stored")
    first, _ = run(process, priced(a=1, b=1)), run(process, priced(a=1))
    assert not Line.objects.exclude(data=None).exists()
    assert (left_by_undo(first), column(dataset)) == (["a"], {"a": 1})


def test_an_undo_fails_whole_where_it_is_no_longer_known(dataset):
    first, second = run(dataset, priced(a=1)), run(dataset, priced(a=1))
    purge_after(366)
    assert not KeptKeys.objects.exists()
    undoing = finish(undo(first)[0])
    assert (undoing.status, column(dataset)) == ("ERROR", {"a": 1})
    assert f"which records {second} has supplied" in undoing.response


def test_a_request_that_outlasts_a_newer_one_cannot_be_undone(dataset, settings):
    settings.LOADBAY_KEEP_REQUEST_DAYS = 1
    first, _ = run(dataset, priced(a=1, b="bad")), run(dataset, priced(a=1))
    purge_after(2)
    with pytest.raises(edl.Refused, match="purged"):
        undo(finish(first))
