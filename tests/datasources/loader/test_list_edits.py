import random

from tests.loading import column, counts, errors, make_dataset, make_process, run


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
    request = run(dataset, [{"sku": str(n), "tags": value} for n, value in enumerate([[1], *bad])])
    assert ["is no edit of a list" in error for error in errors(request)] == [True] * len(bad)
    assert column(dataset, "tags") == {"0": [1]}
