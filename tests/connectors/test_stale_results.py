import pytest

from edl.inbox.remedies import retry_line
from tests.connecting import make_connector, pipe
from tests.loading import errors, finish, make_dataset, records, run


@pytest.mark.parametrize("key", [{}, {"sku": "upper(sku)"}], ids=["given", "made"])
@pytest.mark.parametrize("quantity", [5, 10])
def test_a_retry_cannot_change_what_a_newer_result_was_computed_from(database, key, quantity):
    dataset = make_dataset(sku="text", price="decimal", q="integer", unit="decimal", stock="integer")
    mapping = pipe("Map", expressions={"unit": "price / q", **key})
    process = make_connector(mapping, pipe("LoadDataset", dataset="products")).process
    run(process, [{"sku": "A", "price": 50, "q": 10}])
    old = run(process, [{"sku": "A", "q": quantity, "stock": "many"}])
    run(process, [{"sku": "A", "price": 70}])
    retry_line(old.lines.get(status="ERROR"), "admin", {"stock": "3"})
    too_late = quantity != 10
    assert ['computed "unit"' in error for error in errors(finish(old))] == [True] * too_late
    assert records(dataset) == [
        {"sku": "A", "price": 70, "q": 10, "unit": 7, "stock": None if too_late else 3}
    ]
