"""The `load-dataset` processor."""

import itertools
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from datasources.datasets.first_loads import FIRST_LOAD, order_fields
from datasources.datasets.locking import locked
from datasources.datasets.retyping import Irreversible
from datasources.datasets.schema import declare_types, fit_dataset, types_needed
from datasources.datasets.table import DatasetTable
from datasources.datasets.tags import supplier_of
from datasources.loader.loader import Staged
from datasources.loader.processor import TableProcessor
from datasources.models import Dataset
from datasources.safety.feeding import Feeding
from datasources.safety.feeds import Feed
from datasources.safety.options import FeedOptions
from datasources.safety.samples import rejects_everything
from edl.data.batches import Batch
from edl.data.targets import ExactKeys, Target
from edl.data.types import Input
from edl.errors import NotFound, Refused
from edl.models import Client, Process, Request
from edl.registry import register
from edl.states import Stage
from edl.values import FieldType

#: For generated Processes. Each Line costs some milliseconds whatever its size, and more only costs memory.
SIZES = {"record_size": 25_000, "commit_items": 25_000}
#: In `Request.pinned`, until they are declared: the `types` that a load gives fields, and whether by `force`.
DECLARES = "declares"
#: Also there: every item will be rejected, so the dataset's fields were left as they are.
_UNFITTED = "unfitted"


class DatasetProcessor(TableProcessor):
    confined = True
    Options = FeedOptions  # type: ignore[misc]
    table: DatasetTable

    @classmethod
    def check_configuration(cls, options: Mapping[str, Any], client: Client) -> None:
        if not Dataset.objects.filter(client=client, key=options["dataset"]).exists():
            raise NotFound(
                f'The client "{client.key}" has no dataset "{options["dataset"]}". Define it first.'
            )

    @cached_property
    def dataset(self) -> Dataset:
        known = self.request.found.get("dataset")
        if known is None or not known.table:
            known = self.request.found["dataset"] = self._find_dataset()
        return known

    def _find_dataset(self) -> Dataset:
        if (pk := self.request.pinned.get("dataset")) is None:
            return Dataset.objects.named(self.options["dataset"], self.request.organization)
        if dataset := Dataset.objects.filter(pk=pk, organization=self.request.organization_id).first():
            return dataset
        raise NotFound("The dataset that this Request was submitted for has been deleted.")

    def accept(self, data: Any) -> Any:
        # The Request takes its turns in this dataset's queue, whatever its Process names later.
        self.request.pinned["dataset"] = self.dataset.pk
        return data

    @property
    def target(self) -> str:
        return self.dataset.target

    def shape_target(self) -> Target:
        """An edit or an undo names stored records."""
        return ExactKeys()

    def stage(self, batch: Batch) -> Staged:
        self.table.scan_for(self.request, self.line)
        return super().stage(batch)

    def prepare(self) -> None:
        note_written(self.request, self.dataset)


@register("load-dataset")
class LoadDataset(Feeding, DatasetProcessor):
    label = "Load a dataset"

    def open_table(self) -> DatasetTable:
        # Only the Request whose turn it is changes the fields that it uses, so a look in the turn holds.
        request, supplier = self.request, supplier_for(self.request, self.options)
        known = request.found.get("fields") if request.stage == Stage.APPLY else None
        table = DatasetTable(self.dataset, request.pk, supplier=supplier, fields=known)
        table.guessed_numbers = set(table.guessed_numbers).difference(self._to_declare)
        return table

    def shape_target(self) -> Target:
        return self.table

    @cached_property
    def feeds(self) -> list[Feed]:
        return [Feed(self, self.table, self.options)]

    def edits_list(self, field: str) -> bool:
        return super().edits_list(field) or (self.table.is_untyped(field) and field not in self._to_declare)

    def load_context(self, source: Input) -> Mapping[str, Any]:
        self.table.expect(self.request)
        return {}

    @property
    def fields(self) -> Mapping[str, str]:  # type: ignore[override]
        return {**super().fields, **self._to_declare}

    @property
    def _to_declare(self) -> dict[str, FieldType]:
        types = self.request.pinned.get(DECLARES, {}).get("types", ())
        return {name: FieldType(type) for name, type in types}

    def look_ahead(self) -> None:
        super().look_ahead()
        self.table.imagine_text(self.shape)  # The guards look before the dataset has made room.

    def prepare(self) -> None:
        super().prepare()
        request = self.request
        first = request.origin == FIRST_LOAD
        changes = self._to_declare or types_needed(self.table.fields, self.shape)
        fits = self.dataset.table and not first and not changes
        request.found["fields"] = list(self.table.fields.values()) if fits else None
        request.pinned.pop(_UNFITTED, None)
        if fits or request.dry_run:
            return
        if self.dataset.table and not first and rejects_everything(self.feeds[0]):
            request.pinned[_UNFITTED] = True
            return
        self._declare()
        fit_dataset(self.dataset, self.shape)
        if first:
            order_fields(self.dataset, self.shape.spellings)

    def _declare(self) -> None:
        if types := self._to_declare:
            force, by = self.request.pinned[DECLARES]["force"], self.request.submitted_by
            try:
                declare_types(locked(self.dataset), types, force=force, by=by)
            except Irreversible as error:
                raise Refused(f"{error} Nothing was loaded. Add --force if that is meant.") from None
            del self.request.pinned[DECLARES]

    def stage(self, batch: Batch) -> Staged:
        if self.request.dry_run or _UNFITTED in self.request.pinned:
            self.table.imagine(needed := types_needed(self.table.fields, self.shape) | self._to_declare)
            self.shape.declared |= needed
        return super().stage(batch)


def supplier_for(request: Request, options: Mapping[str, Any]) -> str:
    """A load that only updates keeps no record alive, and so is not one of its suppliers."""
    return supplier_of(request) if options["mode"] != "update-only" or options["full_feed"] else ""


def note_written(request: Request, dataset: Dataset) -> None:
    """Called in `prepare`. An undo looks there for the datasets that a Request may have changed."""
    request.pinned = request.pinned | {"datasets": sorted({*request.pinned.get("datasets", ()), dataset.pk})}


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
