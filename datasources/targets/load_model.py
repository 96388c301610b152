"""The `load-model` processor."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connection, router

from datasources.loader.loader import Staged
from datasources.targets.model_table import ModelTable
from datasources.targets.own_tables import is_own
from datasources.targets.processor import TargetOptions, TargetProcessor, violations_rejected
from edl.data.outcomes import Outcome
from edl.errors import Refused
from edl.options import MappingField
from edl.registry import register


class LoadModelOptions(TargetOptions):
    model = forms.CharField(help_text="Such as shop.Product. The setting LOADBAY_MODELS must list it.")
    references = MappingField(
        values=forms.CharField(),
        required=False,
        help_text="The unique fields by which items name each related row,"
        ' such as {"brand": "code", "author": "first_name, last_name"}.',
    )

    field_order = ["model", "key_fields", "references"]


@register("load-model")
class LoadModel(TargetProcessor):
    label = "Load a Django model"
    Options = LoadModelOptions  # type: ignore[misc]
    setting = "LOADBAY_MODELS"
    table: ModelTable

    @classmethod
    def name_of(cls, options: Mapping[str, Any]) -> str:
        return options.get("model") or ""

    @property
    def key(self) -> Sequence[str]:  # type: ignore[override]
        return self.table.input_key

    def open_table(self) -> ModelTable:
        name = self.name
        try:
            model = apps.get_model(name)
        except (LookupError, ValueError):
            raise Refused(f'There is no model "{name}". Is its app in LOADBAY_APPS?') from None
        if is_own(model):
            raise Refused(f"{name} is one of Loadbay's own models, which are never loaded.")
        options = model._meta.concrete_model._meta
        if options.parents or options.is_composite_pk or router.db_for_write(model) != DEFAULT_DB_ALIAS:
            raise Refused(
                f"{name} must be one table in Loadbay's database, with one primary key. Try load-table."
            )
        return ModelTable(model, self.options["key_fields"], self.options["references"], self.request.pk)

    def prepare(self) -> None:
        for name, error in self.table.unclear.items():
            if any(
                given.partition(".")[0] == name and not self._ignored(given) for given in self.shape.spellings
            ):
                raise error
        super().prepare()

    def process_batch(self, batch: Staged) -> Outcome:
        with violations_rejected():
            outcome = super().process_batch(batch)
            if connection.vendor == "postgresql":
                connection.check_constraints()
        return outcome
