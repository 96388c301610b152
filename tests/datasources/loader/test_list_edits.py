import json
import random
from dataclasses import replace

import pytest
from django.db import connection

from datasources.datasets.loading import LoadDataset
from datasources.safety.undoing import undo
from tests.loading import column, counts, errors, finish, make_dataset, make_process, registered, run


class FirstDeletes(LoadDataset):
    def regroup(self, batches, size):
        for batch in batches:
            yield replace(batch, data=batch.data.with_columns(delete=batch.positions == 1))


def edit(*steps):
    return {"$edit": list(steps)}


def test_edits_give_the_result_of_applying_the_items_one_by_one(database):
    chance, expected = random.Random(1), {}
    dataset = make_dataset(name="text", tags="json")
    process = make_process("load-dataset", options={"dataset": "products"}, record_size=20, commit_items=7)
    for _ in range(3):
        items = []
        for _ in range(60):
            sku, id, kind = chance.choice("ABCDEF"), chance.choice("xyz"), chance.randrange(5)
            had = expected.get(sku) or []
            value, expected[sku] = [
                (None, None),
                ([{"id": id}], [{"id": id}]),
                (edit({"remove": id}), [each for each in had if each["id"] != id] or None),
                *[(edit({"put": {"id": id}}), had if {"id": id} in had else [*had, {"id": id}])] * 2,
            ][kind]
            items.append({"sku": sku, "name": "n", "tags": value})
        assert errors(run(process, items)) == []
        assert column(dataset, "tags") == expected


def test_an_edit_keeps_what_it_does_not_name_and_a_dry_run_changes_nothing(sqlite):
    dataset = make_dataset(tags="json")
    stored = [{"id": "x", "name": "X"}, 5, {"id": "y"}, {"id": "y", "n": 2}]
    run(dataset, [{"sku": "A", "tags": stored}])
    change = [{"sku": "A", "tags": edit({"put": {"id": "x", "order": 1}})}]
    assert counts(run(dataset, change, dry_run=True)) == {"read": 1, "updated": 1}
    assert column(dataset, "tags") == {"A": stored}
    run(dataset, change)
    assert column(dataset, "tags") == {"A": [{"id": "x", "name": "X", "order": 1}, *stored[1:]]}


def test_a_malformed_edit_is_rejected_alone(sqlite):
    dataset = make_dataset(tags="json")
    bad = [{"$edit": 1}, edit(1), edit({"put": {}}), edit({"drop": "x"}), edit() | {"more": 1}]
    bad += [edit({"set": [1]}), edit({"set": {}}, {"remove": "x"}), edit({"replace": 1}, {"replace": 2})]
    request = run(dataset, [{"sku": str(n), "tags": value} for n, value in enumerate([[1], *bad])])
    assert ["is no edit of a list" in error for error in errors(request)] == [True] * len(bad)
    assert column(dataset, "tags") == {"0": [1]}


@pytest.mark.parametrize("commit_items", [1, 100])
def test_an_edit_alone_is_rejected_just_where_its_record_is_missing_at_that_point(database, commit_items):
    dataset = make_dataset(name="text", tags="json", more="json")
    run(dataset, [{"sku": "stored"}])
    process = make_process("load-dataset", options={"dataset": "products"}, commit_items=commit_items)
    x, y = edit({"put": {"id": "x"}}), edit({"put": {"id": "y"}})
    items = [
        *({"sku": "twice", "tags": each} for each in (x, y)),
        *({"sku": "too early", "tags": x}, {"sku": "too early", "name": "n"}),
        {"sku": "two lists", "tags": x, "more": y},
        *({"sku": "in time"}, {"sku": "in time", "tags": x}),
        *({"sku": "stored", "tags": each} for each in (x, y)),
    ]
    request = run(process, items)
    assert sorted(request.lines.filter(single=True).values_list("position", flat=True)) == [1, 2, 3, 5]
    assert column(dataset, "tags") == {
        "too early": None,
        "in time": [{"id": "x"}],
        "stored": [{"id": "x"}, {"id": "y"}],
    }


def test_an_edit_alone_does_not_bring_back_a_record_that_its_window_deletes(sqlite):
    dataset = make_dataset(tags="json")
    run(dataset, [{"sku": "A"}])
    items = [{"sku": "A"}, {"sku": "A", "tags": edit({"put": {"id": "x"}})}]
    with registered("first-deletes", FirstDeletes):
        request = run(make_process("first-deletes", options={"dataset": "products"}), items)
    assert (counts(request), column(dataset, "tags")) == ({"read": 2, "deleted": 1, "rejected": 1}, {})


def test_a_removal_takes_every_member_with_the_id(sqlite):
    dataset = make_dataset(tags="json")
    run(dataset, [{"sku": "A", "tags": [{"id": "x"}, {"id": "y"}, {"id": "x", "n": 2}]}])
    run(dataset, [{"sku": "A", "tags": edit({"remove": "x"})}])
    assert column(dataset, "tags") == {"A": [{"id": "y"}]}


@pytest.mark.parametrize("stored", [edit({"remove": "x"}), {"$edit": True}])
def test_an_undo_restores_a_stored_value_that_looks_like_an_edit(sqlite, stored):
    dataset = make_dataset(tags="json")
    run(dataset, [{"sku": "A", "tags": [1]}])
    dataset.refresh_from_db()
    with connection.cursor() as cursor:
        cursor.execute(f'UPDATE "{dataset.table}" SET tags = %s', [json.dumps(stored)])
    changed = run(dataset, [{"sku": "A", "tags": [{"id": "y"}]}])
    assert column(dataset, "tags") == {"A": [{"id": "y"}]}
    finish(*undo(changed))
    assert column(dataset, "tags") == {"A": stored}


@pytest.mark.parametrize("stored", [{"colour": "red"}, [], "text", None])
def test_an_edit_with_no_steps_changes_nothing(database, stored):
    run(dataset := make_dataset(tags="json"), [{"sku": "A", "tags": stored}])
    assert counts(run(dataset, [{"sku": "A", "tags": edit()}])) == {"read": 1, "unchanged": 1}
    assert column(dataset, "tags") == {"A": stored}


def test_a_value_that_is_no_list_cannot_be_edited(database):
    run(dataset := make_dataset(tags="json"), [{"sku": sku, "tags": {"colour": "red"}} for sku in "AB"])
    put = edit({"put": {"id": "x"}})
    given = [("A", put), ("B", []), ("B", put), ("C", {"size": 1}), ("C", put)]
    assert errors(run(dataset, [{"sku": sku, "tags": tags} for sku, tags in given])) == [
        f"Item {number}, tags: The value to be edited is not a list. Send the whole value instead."
        for number in (1, 5)
    ]
    assert column(dataset, "tags") == {"A": {"colour": "red"}, "B": [{"id": "x"}], "C": {"size": 1}}


@pytest.mark.parametrize("commit_items", [1, 100])
def test_an_edit_sets_and_takes_out_the_keys_of_an_object(database, commit_items):
    dataset = make_dataset(tags="json")
    stored = {"A": {"a": 1, "b": 2, "z": None}, "B": None, "C": [1], "D": {"a": 1}}
    run(dataset, [{"sku": sku, "tags": tags} for sku, tags in stored.items()])
    process = make_process("load-dataset", options={"dataset": "products"}, commit_items=commit_items)
    given = [*((sku, {"a": None, "c": 3}) for sku in "ABC"), ("A", {"d": 4}), ("D", {"a": None})]
    assert errors(run(process, [{"sku": sku, "tags": edit({"set": keys})} for sku, keys in given])) == [
        "Item 3, tags: The value to be edited is not an object. Send the whole value instead."
    ]
    assert column(dataset, "tags") == {
        **{"A": {"b": 2, "z": None, "c": 3, "d": 4}},
        **{"B": {"c": 3}, "C": [1], "D": None},
    }


@pytest.mark.parametrize("commit_items", [1, 100])
def test_a_replacement_needs_its_record_whatever_else_the_item_has(database, commit_items):
    dataset = make_dataset(name="text", tags="json")
    run(dataset, [{"sku": sku, "tags": {"a": 1}} for sku in "AB"])
    process = make_process("load-dataset", options={"dataset": "products"}, commit_items=commit_items)
    as_list, put = edit({"replace": [{"id": "x"}]}), edit({"put": {"id": "y"}})
    given = [
        ("A", as_list),
        ("A", put),
        ("B", edit({"replace": None})),
        ("C", as_list),
        ("C", 1),
        ("D", as_list),
    ]
    request = run(process, [{"sku": sku, "name": "n", "tags": tags} for sku, tags in given])
    assert [error[:37] for error in errors(request)] == [
        f"Item {number}, tags: There is no such record" for number in (4, 6)
    ]
    assert column(dataset, "tags") == {"A": [{"id": "x"}, {"id": "y"}], "B": None, "C": 1}
