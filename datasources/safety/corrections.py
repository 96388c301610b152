"""What edits by hand and undos share: they are Requests in the dataset's queue, and no lock stops them."""

from collections.abc import Mapping
from typing import Any, ClassVar

import polars as pl

from datasources.datasets import tags
from datasources.datasets.loading import SIZES, DatasetProcessor
from datasources.datasets.records import bare_records
from datasources.datasets.table import DatasetTable
from datasources.models import Dataset
from edl.models import Process


class Correction(DatasetProcessor):
    selectable = False
    #: Starts the key of the generated Process, and names what `Request.pinned` must hold.
    verb: ClassVar[str]
    synchronous: ClassVar[bool] = False
    mode: ClassVar[str] = "upsert"
    has_input: ClassVar[bool] = True

    @classmethod
    def process_for(cls, dataset: Dataset) -> Process:
        return Process.objects.generate(
            f"{cls.verb}.{dataset.key}"[:120],
            dataset.organization,
            cls.search_key,
            name=f"{cls.label} {dataset}"[:200],
            options={"dataset": dataset.key, "mode": cls.mode},
            format_options={"decimal_mark": "."},
            storage_location="database",
            synchronous=cls.synchronous,
            has_input=cls.has_input,
            **SIZES,
        )

    @property
    def has_history(self) -> bool:
        return True

    def accept(self, data: Any) -> Any:
        self.require_pinned(self.verb)
        return super().accept(data)

    def open_table(self) -> DatasetTable:
        return DatasetTable(self.dataset, self.request.pk, heeds_locks=False)

    def change_tags(self, keys: pl.Series, changes: Mapping[str, Any]) -> None:
        """Pass each existing record's set of tags through the function that `changes` has for its key."""
        found, stored = self.table.fetch(records := bare_records(self.table, keys), [])
        records = records.take(found)
        pairs = zip(records.keys, stored.marks[tags.TAGS], strict=True)
        new = [tags.spelt(changes[key](set((old or "").split()))) for key, old in pairs]
        self.table.retag(records, stored, pl.Series(new, dtype=pl.String))
