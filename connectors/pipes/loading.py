"""The pipes that load tables. `connectors.running.loads` does their work, on the one table loader."""

from collections.abc import Mapping, Sequence
from typing import cast

from django.db import DatabaseError

from connectors.pipes.base import Need, Passing, Step, needs_of
from connectors.pipes.datasets import dataset_named
from datasources.datasets.table import DatasetTable
from datasources.loader.tables import Table
from datasources.safety.options import FeedOptions
from datasources.targets.load_table import LoadTable as TableLoad
from datasources.targets.load_table import LoadTableOptions
from edl.data.batches import Batch
from edl.data.columns import spelling
from edl.data.deletions import marked
from edl.engine.failures import explain
from edl.errors import Refused
from edl.expressions.evaluation import Evaluation
from edl.expressions.parsing import parse
from edl.expressions.trees import BOOLEAN, Node, fields_of
from edl.models import Organization, Request
from edl.options import NamesField
from edl.registry import register


class Loading(Passing):
    """A destination that is a table."""

    _table: Table | None = None

    def open_table(self, organization: Organization, request: Request | None) -> Table:
        raise NotImplementedError

    def table(self, organization: Organization) -> Table:
        """The table as it was when first asked for."""
        if self._table is None:
            self._table = self.open_table(organization, None)
        return self._table

    def target(self, organization: Organization) -> str:
        raise NotImplementedError

    def waits_for(self, organization: Organization) -> Sequence[str]:
        return [self.target(organization)]

    def reads(self, organization: Organization) -> Mapping[str, str]:
        table = self.table(organization)
        columns = {name: column.type for name, column in table.columns.items()}
        flags = {name: type for name, type in fields_of(self._delete_when).items() if type != "text"}
        former = {old: columns[name] for old, name in table.former_names.items() if name not in table.key}
        return dict.fromkeys(table.key, "text") | former | columns | flags

    @property
    def _delete_when(self) -> list[Node]:
        return [parse(text, BOOLEAN)] if (text := self.stored.get("delete_when")) else []

    def needs(self, organization: Organization) -> Sequence[Need]:
        return needs_of("delete_when", self._delete_when)

    def process_batch(self, batch: Batch, step: Step) -> Batch:
        for condition in self._delete_when:
            batch = marked(batch, Evaluation(batch, step, "delete_when").holds(condition))
        return batch


@register("LoadDataset")
class LoadDataset(Loading):
    label = "Load a dataset"

    class Options(FeedOptions):
        field_order = ["dataset", "mode", "replace_children_of"]

        replace_children_of = NamesField(
            required=False,
            help_text="The fields that name a record's parent. Of each parent that arrives, the records"
            " that do not arrive are removed.",
        )

    def check(self, organization: Organization) -> None:
        table = self.open_table(organization, None)
        for name in self.options["replace_children_of"]:
            field = spelling({*table.key, *table.columns}, name)
            if field is None or field in table.overflow:
                raise Refused(f'replace_children_of: The dataset has no column "{name}".')
        if self.options["replace_children_of"] and self.options["mode"] != "upsert":
            raise Refused("replace_children_of: Replacing needs the mode upsert.")

    def open_table(self, organization: Organization, request: Request | None) -> DatasetTable:
        return DatasetTable(
            dataset_named(self.options["dataset"], organization), request.pk if request else None
        )

    def target(self, organization: Organization) -> str:
        return cast(DatasetTable, self.table(organization)).dataset.target


@register("LoadTable")
class LoadTable(Loading):
    """It is written as another system is called: before the window's transaction, and perhaps again."""

    label = "Load a table in another database"
    Options = LoadTableOptions

    def processor(self, organization: Organization, request: Request | None) -> TableLoad:
        return TableLoad(request or Request(organization=organization), self.stored)

    def check(self, organization: Organization) -> None:
        try:
            self.open_table(organization, None)
        except (Refused, DatabaseError) as error:
            raise Refused(f"table: {explain(error)}") from None

    def open_table(self, organization: Organization, request: Request | None) -> Table:
        return self.processor(organization, request).table

    def target(self, organization: Organization) -> str:
        return self.processor(organization, None).target
