import pytest

from tests.connecting import make_connector, pipe
from tests.loading import make_process


@pytest.fixture(params=["process", "connector"])
def way_in(request):
    """Makes a Process that loads a dataset: plainly, and through a connector."""

    def make(dataset, size=1000, **options):
        options["dataset"] = dataset.key
        if request.param == "connector":
            return make_connector(pipe("LoadDataset", **options), sizes=(size, size)).process
        return make_process("load-dataset", options=options, record_size=size, commit_items=size)

    return make
