"""The `load-table` processor."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from django import forms
from django.db import DEFAULT_DB_ALIAS, connections, transaction

from datasources.targets.existing import ExistingTable
from datasources.targets.introspection import layout_of
from datasources.targets.own_tables import is_own
from datasources.targets.processor import TargetOptions, TargetProcessor, checked_key, violations_rejected
from edl.data.batches import Batch
from edl.data.outcomes import Outcome
from edl.errors import Refused, Unavailable
from edl.models import Request
from edl.registry import register
from edl.states import Stage


class OtherTable(ExistingTable):
    def __init__(self, alias: str, name: str, key: list[str], time_zone: str) -> None:
        layout, title = layout_of(connections[alias], name), f"{alias}.{name}"
        if not layout.columns:
            raise Refused(f'The database "{alias}" has no table "{name}" with columns that can be loaded.')
        key = key or layout.primary_key
        numbered = {
            field for field in layout.primary_key if field in layout.columns and layout.columns[field].serial
        }
        columns = {
            field: column for field, column in layout.columns.items() if field in key or field not in numbered
        }
        super().__init__(name, columns, key, alias)
        checked_key(key, self.input_types, layout.unique, title)
        self.zoneless, self.time_zone = layout.zoneless, time_zone

    def storable(self, field: str, given: pl.Series, positions: pl.Series, outcome: Outcome) -> pl.Series:
        stored = super().storable(field, given, positions, outcome)
        if field in self.zoneless:
            # The clock's reading, so that 12:00 in the input is 12:00 in the table.
            return stored.dt.convert_time_zone(self.time_zone).dt.replace_time_zone("UTC")
        return stored


class LoadTableOptions(TargetOptions):
    database = forms.CharField(help_text="Such as erp, for the setting LOADBAY_DATABASE_URL_ERP.")
    table = forms.CharField(
        help_text="Such as prices or sales.prices. The setting LOADBAY_TABLES must list it."
    )

    field_order = ["database", "table", "key_fields"]


@register("load-table")
class LoadTable(TargetProcessor):
    label = "Load a table in another database"
    Options = LoadTableOptions  # type: ignore[misc]
    setting = "LOADBAY_TABLES"

    @classmethod
    def name_of(cls, options: Mapping[str, Any]) -> str:
        return f"{options.get('database')}.{options.get('table')}"

    def open_table(self) -> OtherTable:
        alias, _, name = self.name.partition(".")
        if alias == DEFAULT_DB_ALIAS or is_own(name):
            raise Refused(f"{self.name} is in Loadbay's database, or has the name of one of its own tables.")
        if alias not in connections:
            raise Refused(f'There is no database "{alias}". Set LOADBAY_DATABASE_URL_{alias.upper()}.')
        return OtherTable(alias, name, self.options["key_fields"], self.convention.time_zone)

    def stage(self, batch: Batch) -> Any:
        """The whole write, so that Loadbay's own transaction does not wait for another database."""
        staged = super().stage(batch)
        with violations_rejected(), transaction.atomic(self.table.alias):
            outcome = self.loader.apply(staged)
            self._require_turn()
            if self.request.process.synchronous and outcome.any_rejected:
                transaction.set_rollback(True, self.table.alias)
        return outcome

    def _require_turn(self) -> None:
        """A lease cannot fence another database. So a worker that was cancelled or overtaken stops itself."""
        current = Request.objects.filter(pk=self.request.pk, turn=self.request.turn, stage=Stage.APPLY)
        if not current.exists():
            raise Unavailable("The Request no longer has its turn.")

    def process_batch(self, batch: Any) -> Outcome:
        return batch
