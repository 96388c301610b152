"""The `load-model` processor."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl
from django import forms
from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connection, models, router
from django.db.models.deletion import get_candidate_relations_to_delete
from django.db.models.functions import Cast

from datasources.loader.loader import Staged
from datasources.loader.records import Records, Stored
from datasources.signals import rows_changed
from datasources.targets import model_fields
from datasources.targets.bounds import uuids
from datasources.targets.existing import BoundedColumn, ExistingTable, stored_values
from datasources.targets.own_tables import is_own
from datasources.targets.processor import TargetOptions, TargetProcessor, checked_key, violations_rejected
from edl import sql, values
from edl.data.outcomes import Outcome
from edl.errors import BadInput, Refused, Reject
from edl.options import MappingField
from edl.registry import register
from edl.values import FieldType

#: The name under which a stored row's primary key is fetched.
_PK = "\x1fpk"
_IN_ONE_STATEMENT = 500


class ModelTable(ExistingTable):
    def __init__(self, model: Any, key: list[str], references: Mapping[str, str], request: int) -> None:
        self.model, self.request, options = model, request, model._meta
        key = key or [options.pk.name]
        self.fields = {field.name: field for field in options.concrete_fields if not field.generated}
        links = {name: field for name, field in self.fields.items() if field.is_relation}
        if stray := references.keys() - links:
            raise Refused(f'references: "{min(stray)}" is not a foreign key of {options.label}.')
        self.natural = {name: model_fields.natural_key(links[name], references.get(name)) for name in links}
        columns = {
            name: column for name in self.fields if (column := model_fields.column_of(self.fields[name]))
        }
        if options.pk.name not in columns:
            raise Refused(f"{options.label} cannot be loaded, because of the type of its primary key.")
        columns[_PK] = BoundedColumn(
            options.pk.column, columns[options.pk.name].type, columns[options.pk.name].sql_type
        )
        if columns[options.pk.name].serial and options.pk.name not in key:
            del columns[options.pk.name]
        super().__init__(options.db_table, columns, key)
        checked_key(key, self.input_types, model_fields.unique_sets(model), options.label)

    @property
    def input_types(self) -> dict[str, FieldType]:
        types = {name: column.type for name, column in self.columns.items() if name != _PK}
        return types | {
            name: _column(field).type for name, field in self.natural.items() if field and name in types
        }

    def storable(self, field: str, given: pl.Series, positions: pl.Series, outcome: Outcome) -> pl.Series:
        if field not in self.natural:
            return super().storable(field, given, positions, outcome)
        link, natural = self.fields[field], self.natural[field]
        found = self._resolve(field, given)
        if (missing := found.is_null() & given.is_not_null()).any():
            noun = link.related_model._meta.verbose_name
            shown = values.to_text(given.filter(missing), _column(natural).type)
            if link.related_model._meta.db_table == self.name and len(given) > 1:
                # An earlier item of this window may create it, so the engine is to try smaller windows.
                raise Reject(f'{field}: "{shown[0]}" must name a {noun} that an earlier Request has created.')
            cause = f"is not the {natural.verbose_name} of any {noun}."
            outcome.reject_values(positions.filter(missing), field, shown, cause)
        return found

    def _resolve(self, field: str, given: pl.Series) -> pl.Series:
        """The foreign key's values for these natural keys, in one query."""
        link, natural = self.fields[field], _column(self.natural[field])
        if natural.is_uuid:
            given = uuids(given, dashes=connection.vendor == "postgresql")
        distinct = given.drop_nulls().unique()
        wanted = sql.Rows(connection, distinct.to_frame(natural.name), {natural.name: natural.sql_type})
        rows = sql.select(
            connection,
            {"index": wanted.number, "value": f"t.{sql.quote(link.target_field.column)}"},
            f"FROM {wanted.source} CROSS JOIN {sql.table_name(self.natural[field].model._meta.db_table)} t"
            f" WHERE {wanted.match([natural.name])}",
            wanted.parameters,
        )
        found = stored_values(rows["value"], self.columns[field].type)
        known = distinct.gather(rows["index"].cast(pl.Int64))
        return given.replace_strict(known, found, default=None, return_dtype=found.dtype)

    def check_new(self, records: Records, outcome: Outcome) -> Records:
        for name, field in self.fields.items():
            if name not in self.columns and model_fields.is_required(field):
                outcome.reject_items(
                    records.positions, "A new row needs this field, which cannot be loaded.", name
                )
        return super().check_new(records, outcome)

    def fields_to_fetch(self, given: Iterable[str]) -> list[str]:
        return [*given, _PK]

    def insert(self, records: Records) -> None:
        """Through the model, which alone knows its defaults."""
        rows = []
        for columns in self.by_fields(records, records.has, records.values):
            names = [self.fields[name].attname for name in columns]
            cells = [self._python(name, column) for name, column in columns.items()]
            rows += [self.model(**dict(zip(names, row, strict=True))) for row in zip(*cells, strict=True)]
        self.model._base_manager.bulk_create(rows, _IN_ONE_STATEMENT)
        self.advance_sequences(records)
        self._announce([row.pk for row in rows])

    def _python(self, field: str, column: pl.Series) -> list[Any]:
        if self.columns[field].type != FieldType.JSON:
            return values.to_python(column, self.columns[field].type)
        # As text, since the field's own encoder would make floats of the numbers.
        return [text and Cast(models.Value(text), models.JSONField()) for text in column]

    def update(self, records: Records, stored: Stored, changed: Mapping[str, pl.Series]) -> None:
        pks = stored.values[_PK]
        if (pk := self.model._meta.pk.name) in changed:
            pks = records.values[pk].zip_with(changed[pk], pks)
        super().update(records, stored, changed)
        self._announce(self._python(_PK, pks))

    def write(self, frame: pl.DataFrame) -> None:
        for field in self.fields.values():
            if getattr(field, "auto_now", False):
                now = field.get_db_prep_save(field.pre_save(self.model(), False), connection)
                frame = frame.with_columns(pl.lit(str(now)).alias(field.column))
                self.sql_types[field.column] = field.db_type(connection)
        super().write(frame)

    def delete(self, records: Records, stored: Stored) -> None:
        """A cascade would reach models that the settings may not allow, so a row in use stays."""
        pks = self._python(_PK, stored.values[_PK])
        links: list[Any] = list(get_candidate_relations_to_delete(self.model._meta))
        for start in range(0, len(pks), _IN_ONE_STATEMENT):
            rows = self.model._base_manager.filter(pk__in=pks[start : start + _IN_ONE_STATEMENT])
            for link in links:
                noun = link.related_model._meta.verbose_name
                users = link.related_model._base_manager.filter(**{f"{link.field.name}__in": rows})
                if link.related_model._meta.auto_created is not self.model and users.exists():
                    raise Reject(f"It cannot be deleted, because a {noun} refers to it.")
            rows.delete()
        self._announce(pks, deleted=True)

    def _announce(self, pks: list[Any], *, deleted: bool = False) -> None:
        if pks:
            typed = list(map(self.model._meta.pk.to_python, pks))
            rows_changed.send(sender=self.model, pks=typed, request=self.request, deleted=deleted)


def _column(field: Any) -> BoundedColumn:
    column = model_fields.column_of(field)
    assert column is not None
    return column


class LoadModelOptions(TargetOptions):
    model = forms.CharField(help_text="Such as shop.Product. The setting LOADBAY_MODELS must list it.")
    references = MappingField(
        values=forms.CharField(),
        required=False,
        help_text='The unique field by which items name each related row, such as {"brand": "code"}.',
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
        super().prepare()
        for name, natural in self.table.natural.items():
            if natural is None and name in self.shape.spellings and name in self.shape.declared:
                raise BadInput(
                    f'It is not clear by which field "{name}" names its row. Set the option references.'
                )

    def process_batch(self, batch: Staged) -> Outcome:
        with violations_rejected():
            outcome = super().process_batch(batch)
            if connection.vendor == "postgresql":
                connection.check_constraints()
        return outcome
