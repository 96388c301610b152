"""The `load-dataset` processor."""

import itertools
from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

from django import forms

from datasources.datasets.first_loads import FIRST_LOAD, order_fields
from datasources.datasets.schema import fit_dataset
from datasources.datasets.table import DatasetTable
from datasources.loader.loader import Staged
from datasources.loader.processor import LoadOptions, TableProcessor
from datasources.models import Dataset
from edl.data.batches import Batch
from edl.errors import NotFound
from edl.models import Client, Process
from edl.registry import register

#: For generated Processes. Each Line costs some milliseconds whatever its size, and more only costs memory.
SIZES = {"record_size": 25_000, "commit_items": 25_000}


class LoadDatasetOptions(LoadOptions):
    dataset = forms.CharField(help_text="The search key of the dataset to load into.")

    field_order = ["dataset"]


@register("load-dataset")
class LoadDataset(TableProcessor):
    label = "Load a dataset"
    confined = True
    Options = LoadDatasetOptions

    @classmethod
    def check_configuration(cls, options: Mapping[str, Any], client: Client) -> None:
        if not Dataset.objects.filter(client=client, key=options["dataset"]).exists():
            raise NotFound(
                f'The client "{client.key}" has no dataset "{options["dataset"]}". Define it first.'
            )

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset.objects.named(self.options["dataset"], self.request.organization)

    @property
    def target(self) -> str:
        return self.dataset.target

    def open_table(self) -> DatasetTable:
        return DatasetTable(self.dataset, self.request.pk)

    def stage(self, batch: Batch) -> Staged:
        cast(DatasetTable, self.table).scan_for(self.request, self.line)
        return super().stage(batch)

    def prepare(self) -> None:
        fit_dataset(self.dataset, self.shape)
        if self.request.origin == FIRST_LOAD:
            order_fields(self.dataset, self.shape.spellings)


def process_of(dataset: Dataset) -> Process:
    """The Process that plainly loads this dataset, made on first use. One with other rules is passed over."""
    options, stem = {"dataset": dataset.key}, f"load-{dataset.key}"[:115]
    plain = LoadDataset.Options.load(options)
    for key in itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2))):
        rivals = Process.objects.filter(key=key, client=dataset.client_id) | Process.objects.filter(
            key=key, client=None, configurations__client=dataset.client_id
        )
        if (process := rivals.first()) is None:
            return Process.objects.generate(
                key, dataset.organization, "load-dataset", options=options, **SIZES
            )
        if process.processor == "load-dataset" and LoadDataset.Options.load(process.options) == plain:
            return process
    raise AssertionError("unreachable")
