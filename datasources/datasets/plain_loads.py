"""Loading a file into a dataset that is named by its key, and made if it is new. A dry run makes none."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from django.db import transaction

from datasources.datasets.first_loads import FIRST_LOAD, dataset_to_load
from datasources.datasets.loading import DECLARES, SIZES, LoadDataset, process_of
from datasources.datasets.records import has_records
from datasources.datasets.schema import undeclared
from datasources.datasets.table import DatasetTable
from datasources.models import Dataset, Field
from edl.errors import Refused
from edl.models import Client, Organization, Process
from edl.registry import register
from edl.values import FieldType

#: In `Request.pinned`: the `key`, `key_fields` and `types` of the dataset that a dry run imagines.
_DEFINITION = "new_dataset"


def plain_load(
    organization: Organization,
    key: str,
    key_fields: Sequence[str],
    types: Mapping[str, str],
    dry_run: bool,
    force: bool = False,
) -> dict[str, Any]:
    """The `process`, `origin` and `pinned` to submit the file with."""
    with transaction.atomic():
        dataset, origin = dataset_to_load(organization, key, key_fields, types, as_is=dry_run)
        if not (dry_run and origin == FIRST_LOAD):
            later = {} if dry_run else undeclared(dataset, types)
            pinned = {DECLARES: {"types": list(later.items()), "force": force}} if later else {}
            return {"process": process_of(dataset), "origin": origin, "pinned": pinned}
        # It was defined only to have the definition checked.
        declared = dict(dataset.fields.filter(typed=Field.Typed.DECLARED).values_list("name", "type"))
        transaction.set_rollback(True)
    process = Process.objects.generate(
        f"new-dataset.{organization.key}"[:120],
        organization,
        ImaginedLoad.search_key,
        name="Try a new dataset",
        options={"dataset": "new"},
        **SIZES,
    )
    definition = {"key": key, "key_fields": dataset.key_fields, "types": list(declared.items())}
    return {"process": process, "origin": origin, "pinned": {_DEFINITION: definition}}


@register("try-new-dataset")
class ImaginedLoad(LoadDataset):
    """The dry run of a first load. Its dataset stands only in the Request, until that is applied."""

    label = "Try a new dataset"
    selectable = False

    @classmethod
    def check_configuration(cls, options: Mapping[str, Any], client: Client) -> None:
        """Each Request names its own dataset."""

    def accept(self, data: Any) -> Any:
        self.require_pinned(_DEFINITION)
        return data

    @cached_property
    def dataset(self) -> Dataset:
        given = self.request.pinned[_DEFINITION]
        # No row has this id, so it has no fields, history or streams.
        return Dataset(
            pk=0, organization=self.request.organization, key=given["key"], key_fields=given["key_fields"]
        )

    def open_table(self) -> DatasetTable:
        table = super().open_table()
        table.imagine({name: FieldType(type) for name, type in self.request.pinned[_DEFINITION]["types"]})
        return table

    def prepare(self) -> None:
        """There is nothing to make room in."""

    def remark(self, results: Iterator[Any]) -> str:
        return f'Applying it makes the dataset "{self.dataset.key}".'

    def in_earnest(self) -> Process:
        dataset, types = self.dataset, dict(self.request.pinned[_DEFINITION]["types"])
        known = Dataset.objects.filter(organization=dataset.organization, key=dataset.key).first()
        if known and has_records(known):
            raise Refused(
                f'The dataset "{known.key}" has got records since this dry run. Try the file again.'
            )
        made, _ = dataset_to_load(dataset.organization, dataset.key, dataset.key_fields, types, as_is=True)
        return process_of(made)
