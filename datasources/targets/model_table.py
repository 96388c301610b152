"""A Django model's table, as the loader sees it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

import polars as pl
from django.db import connection, models
from django.db.models.deletion import get_candidate_relations_to_delete
from django.db.models.functions import Cast

from datasources.loader.records import Records, Stored
from datasources.signals import rows_changed
from datasources.targets import model_defaults, model_fields
from datasources.targets.bounds import Bounds
from datasources.targets.existing import BoundedColumn, ExistingTable
from datasources.targets.processor import checked_key
from datasources.targets.references import Reference, Unclear, reference
from edl import sql, values
from edl.data.outcomes import Outcome
from edl.data.targets import Target
from edl.errors import Refused, Reject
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
        if stray := {name.partition(".")[0] for name in references} - links.keys():
            raise Refused(f'references: "{min(stray)}" is not a foreign key of {options.label}.')
        columns = {
            name: column for name in self.fields if (column := model_fields.column_of(self.fields[name]))
        }
        self.references: dict[str, Reference] = {}
        self.unclear: dict[str, Unclear] = {}
        for name in links.keys() & columns.keys():
            try:
                self.references[name] = reference(name, links[name], references)
            except Unclear as error:
                self.unclear[name] = error
        #: The input's fields that are no columns, but parts of a foreign key's natural key.
        self.parts = {
            part: replace(column, name=part, bounds=Bounds())
            for name, each in self.references.items()
            for part, column in each.inputs.items()
            if part != name
        }
        if options.pk.name not in columns:
            raise Refused(f"{options.label} cannot be loaded, because of the type of its primary key.")
        columns[_PK] = BoundedColumn(
            options.pk.column, columns[options.pk.name].type, columns[options.pk.name].sql_type
        )
        if columns[options.pk.name].serial and options.pk.name not in key:
            del columns[options.pk.name]
        super().__init__(options.db_table, columns | self.parts, key)
        checked_key(key, self._field_types, model_fields.unique_sets(model), options.label)

    @property
    def _field_types(self) -> dict[str, FieldType]:
        return {name: self.columns[name].type for name in self.fields if name in self.columns}

    @property
    def input_types(self) -> dict[str, FieldType]:
        return {
            part: column.type for name in self._field_types for part, column in self._inputs(name).items()
        }

    @property
    def input_key(self) -> list[str]:
        return [part for name in self.key for part in self._inputs(name)]

    def stored_keys(self, given: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
        """A natural key stands in another table, and cannot be looked up in this one."""
        direct = self.references.keys().isdisjoint(self.key)
        return super().stored_keys(given) if direct else Target().stored_keys(given)

    def _inputs(self, name: str) -> dict[str, BoundedColumn]:
        return self.references[name].inputs if name in self.references else {name: self.columns[name]}

    def check(self, records: Records, outcome: Outcome) -> Records:
        """Natural keys become the foreign keys' own values first."""
        columns, has, everyone = dict(records.values), dict(records.has), records.keys.is_not_null()
        for name, each in self.references.items():
            if present := [has.pop(part, everyone) for part in each.inputs if part in columns]:
                nulls = pl.Series([None], dtype=pl.String).new_from_index(0, len(records))
                given = {
                    part: columns.pop(part) if part in columns else values.from_text(nulls, column.type)
                    for part, column in each.inputs.items()
                }
                columns[name] = self._resolved(name, given, records.positions, outcome)
                if not (present_in := reduce(or_, present)).all():
                    has[name] = present_in
        return super().check(replace(records, values=columns, has=has), outcome)

    def _resolved(
        self, name: str, given: Mapping[str, pl.Series], positions: pl.Series, outcome: Outcome
    ) -> pl.Series:
        each = self.references[name]
        found = each.resolve(given)
        if (missing := found.is_null() & reduce(or_, (part.is_not_null() for part in given.values()))).any():
            shown, related = each.shown(given).filter(missing), each.link.related_model._meta
            if related.db_table == self.name and len(positions) > 1:
                # An earlier item of this window may create it, so the engine is to try smaller windows.
                noun = related.verbose_name
                raise Reject(f'{name}: "{shown[0]}" must name a {noun} that an earlier Request has created.')
            outcome.reject_values(positions.filter(missing), name, shown, each.cause)
        return found

    def fetch(
        self, records: Records, fields: Iterable[str], *, lock: bool = True
    ) -> tuple[pl.Series, Stored]:
        return super().fetch(records, (field for field in fields if field not in self.parts), lock=lock)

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
        create = self._create_instances if model_defaults.needs_instances(self.model) else self._create_rows
        for columns in self.by_fields(records, records.has, records.values):
            create(columns)
        self.advance_sequences(records)
        _, created = self.fetch(records, [_PK], lock=False)
        self._announce(self._python(_PK, created.values[_PK]))

    def _create_rows(self, columns: Mapping[str, pl.Series]) -> None:
        given = self.pack(columns)
        defaults = [
            model_defaults.default_column(field, len(given))
            for name, field in self.fields.items()
            if name not in columns and not model_defaults.is_left_to_database(field)
        ]
        sql.insert(self.connection, self.name, given.hstack(defaults))

    def _create_instances(self, columns: Mapping[str, pl.Series]) -> None:
        names = [self.fields[name].attname for name in columns]
        cells = [self._python(name, column) for name, column in columns.items()]
        rows = [self.model(**dict(zip(names, row, strict=True))) for row in zip(*cells, strict=True)]
        self.model._base_manager.bulk_create(rows, _IN_ONE_STATEMENT)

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
                frame = frame.with_columns(model_defaults.default_column(field, len(frame)))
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
