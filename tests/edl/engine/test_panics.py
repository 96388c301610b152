import pytest
from polars.exceptions import PanicException

from tests.loading import counts, errors, run

ITEMS = [{"n": 1}, {"n": 2}, {"n": 3}]


def panic_at_two(self, item):
    if item["n"] == 2:
        raise PanicException("index out of bounds")


def batch_panics_at_two(self, batch):
    for item in batch.items():
        panic_at_two(self, item)


@pytest.mark.parametrize("members", [{"process_item": panic_at_two}, {"process_batch": batch_panics_at_two}])
def test_a_panic_in_a_library_rejects_only_its_item(process_with, members):
    assert not issubclass(PanicException, Exception)
    request = run(process_with(members), ITEMS)
    assert counts(request) == {"read": 3, "processed": 2, "rejected": 1}
    assert errors(request) == ["Item 2: PanicException: index out of bounds"]


def test_a_panic_while_reading_fails_the_request_and_spares_the_worker(process_with):
    def unwrap(self, source):
        raise PanicException("index out of bounds")

    request = run(process_with({"process_item": panic_at_two, "unwrap": unwrap}), ITEMS)
    assert request.status == "ERROR"
    assert "index out of bounds" in request.response
