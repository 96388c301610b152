import pytest

from tests.loading import make_dataset, make_process


@pytest.fixture
def dataset(database):
    return make_dataset(sku="text", price="decimal", brand="text", active="boolean")


@pytest.fixture
def feed(dataset):
    def make(key="feed", size=10_000, **options):
        options = {"dataset": dataset.key, **options}
        return make_process("load-dataset", key, options=options, record_size=size, commit_items=size)

    return make
