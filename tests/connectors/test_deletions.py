"""A deletion is one for every destination of a connector, and a receiver that misses one is named."""

import pytest

from edl.data.cells import from_json
from edl.states import Status
from tests.connecting import make_connector, pipe
from tests.loading import column, counts, errors, make_dataset, priced, records, run

LOAD = pipe("LoadDataset", dataset="products")
CHECKS = (pipe("Validate", required=["price"]), pipe("Filter", condition="price > 0"))


@pytest.fixture
def products(db):
    return make_dataset(price="decimal")


def test_the_results_mark_a_deletion(sqlite, products, receiver):
    process = make_connector(LOAD).process
    process.has_output = True
    process.save()
    process.configurations.get().outputs.create(type="wsrest", options={"path": receiver.url})
    run(process, priced(A=1))
    run(process, [{"sku": "A", "_delete": True}, {"sku": "B", "price": 2}])
    assert from_json(receiver.calls[-1].body) == [{"sku": "A", "_delete": True}, {"sku": "B", "price": 2}]


@pytest.mark.parametrize(
    "mapping",
    [pipe("Map", rename={"gone": "_delete"}), pipe("Map", expressions={"_delete": "gone = 'yes'"})],
)
def test_a_delete_field_that_a_map_makes_deletes(sqlite, products, mapping):
    process = make_connector(mapping, *CHECKS, LOAD).process
    run(process, "sku,price,gone\nA,1,no\nB,1,no\n")
    request = run(process, [{"sku": "A", "gone": "yes"}, {"sku": "B", "price": 2, "gone": "no"}])
    assert counts(request) == {"read": 2, "deleted": 1, "updated": 1}
    assert column(products) == {"B": 2}


def test_a_member_s_delete_field_deletes_that_member_alone(database, products):
    process = make_connector(pipe("Explode", field="variants"), *CHECKS, LOAD).process
    run(process, [{"variants": [{"sku": sku, "price": 1} for sku in "ABC"]}])
    request = run(
        process,
        [
            {"variants": [{"sku": "A", "_delete": True}, {"sku": "B", "price": 2}]},
            {"variants": [{"sku": "C", "price": 2, "_delete": "perhaps"}]},
        ],
    )
    assert column(products) == {"B": 2, "C": 1}
    assert errors(request)[0].startswith('Item 2, _delete: "perhaps"')


def test_a_member_s_delete_field_does_not_delete_the_group_that_it_joins(sqlite, products):
    regroup = (
        pipe("Explode", field="sizes"),
        pipe("Map", drop=["note"]),
        pipe("Group", by=["sku"], into="sizes"),
    )
    run(make_connector(*regroup, LOAD).process, [{"sku": "A", "sizes": [{"size": "S", "_delete": True}]}])
    assert column(products, "sizes") == {"A": [{"size": "S", "_delete": True}]}


def test_a_pipe_can_name_a_delete_field_that_an_earlier_one_makes(sqlite, products):
    pipes = pipe("Map", rename={"gone": "_delete"}), pipe("Filter", condition="not _delete or sku = 'A'")
    run(products, priced(A=1, B=1))
    run(make_connector(*pipes, LOAD).process, "sku,gone\nA,true\nB,true\n")
    assert list(column(products)) == ["B"]


def test_the_response_names_a_receiver_that_is_not_told_of_removals(sqlite, products, receiver):
    full_feed = pipe("LoadDataset", dataset="products", full_feed=True, max_removed_percent=100)
    process = make_connector(full_feed, pipe("Send", label="Shop", type="wsrest", path=receiver.url)).process
    assert "Shop" not in run(process, priced(A=1, B=1)).response
    request = run(process, priced(A=1))
    assert (request.status, len(records(products))) == (Status.SUCCESS, 1)
    assert 'The removals do not go through "Shop", so the receiver may still have' in request.response


@pytest.mark.parametrize("regroup", [[], [pipe("Group", by=["sku"], into="offers")]])
def test_a_deletion_without_the_list_passes_an_explode_if_it_has_the_key(sqlite, products, regroup):
    process = make_connector(pipe("Explode", field="offers"), *regroup, LOAD).process
    run(process, [{"sku": sku, "offers": [{"price": 1}]} for sku in "AB"])
    assert counts(run(process, [{"sku": "A", "_delete": True}])) == {"read": 1, "deleted": 1}
    assert list(column(products)) == ["B"]


def test_a_deletion_is_not_rejected_for_lacking_its_children_s_key(sqlite, products):
    make_dataset("offers", ["sku", "seller"])
    offers = pipe("Explode", field="offers"), pipe("LoadDataset", dataset="offers")
    process = make_connector(LOAD, *offers).process
    run(process, [{"sku": "A", "offers": [{"seller": "x"}]}])
    assert counts(run(process, [{"sku": "A", "_delete": True}])) == {"read": 1, "deleted": 1}
