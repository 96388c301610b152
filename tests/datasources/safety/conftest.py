import pytest

from tests.connecting import make_connector, pipe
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


@pytest.fixture(params=["process", "connector"])
def supplier(request, dataset, feed):
    """As `feed`, and once more through a connector."""

    def connector(key="feed", **options):
        return make_connector(pipe("LoadDataset", dataset=dataset.key, **options), key=key).process

    return feed if request.param == "process" else connector
