"""The scan of a table's digests, which only large Requests use, with several threads."""

import random
from dataclasses import replace

import pytest

from datasources.datasets import digests
from datasources.datasets.loading import LoadDataset
from tests.loading import column, make_dataset, make_process, registered, run


class Deleting(LoadDataset):
    def regroup(self, batches, size):
        for batch in batches:
            yield replace(batch, data=batch.data.with_columns(delete=batch.text("price") == "0"))


@pytest.mark.parametrize("commit_items", [2, 4])
def test_a_scan_gives_the_result_of_items_one_by_one(database, monkeypatch, commit_items):
    monkeypatch.setattr(digests, "_FEWEST_ITEMS", 1)
    chance, expected = random.Random(commit_items), {}
    dataset = make_dataset(sku="integer", price="integer")
    with registered("deleting", Deleting):
        options = {"dataset": dataset.key}
        process = make_process("deleting", options=options, record_size=4, commit_items=commit_items)
        for _ in range(5):
            rows = [(chance.randrange(10), chance.randrange(3)) for _ in range(12)]
            request = run(process, "sku,price\n" + "".join(f"{s},{p}\n" for s, p in rows), threads=2)
            expected = {sku: price for sku, price in (expected | dict(rows)).items() if price}
            assert (request.status, column(dataset)) == ("SUCCESS", expected)
