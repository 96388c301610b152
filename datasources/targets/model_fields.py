"""A Django model's fields, as columns for the loader."""

from dataclasses import replace
from typing import Any

import polars as pl
from django.db import connection, models

from datasources.targets.bounds import SQLITE_DIGITS, Bounds
from datasources.targets.existing import BoundedColumn
from edl import values
from edl.data.cells import to_cell
from edl.values import FieldType

# A subclass stands before its base.
_TYPES: dict[Any, tuple[FieldType, str]] = {
    models.CharField: (FieldType.TEXT, "text"),
    models.TextField: (FieldType.TEXT, "text"),
    models.UUIDField: (FieldType.TEXT, "uuid"),
    models.IntegerField: (FieldType.INTEGER, "bigint"),
    models.DecimalField: (FieldType.DECIMAL, "numeric"),
    models.FloatField: (FieldType.FLOAT, "double precision"),
    models.BooleanField: (FieldType.BOOLEAN, "boolean"),
    models.DateTimeField: (FieldType.DATETIME, "timestamptz"),
    models.DateField: (FieldType.DATE, "date"),
    models.JSONField: (FieldType.JSON, "jsonb"),
}
_CONVERSIONS = ("get_prep_value", "get_db_prep_value", "get_db_prep_save", "from_db_value", "pre_save")


def column_of(field: Any) -> BoundedColumn | None:
    """None for a field whose type is not known, or whose value is not the item's to give."""
    held = field
    while held.is_relation:
        held = held.target_field
    found = next((types for base, types in _TYPES.items() if isinstance(held, base)), None)
    if not found or converts_itself(held) or is_stamp(field):
        return None
    type, sql_type = found
    bounds = Bounds(nullable=field.null, required=is_required(field))
    return BoundedColumn(
        field.column,
        type,
        sql_type,
        bounds if field.is_relation else _bounded(bounds, field, type),
        is_uuid=sql_type == "uuid",
        serial=isinstance(field, models.AutoField),
    )


def converts_itself(field: Any) -> bool:
    methods = (getattr(field, name) for name in _CONVERSIONS if hasattr(field, name))
    return any(not method.__module__.startswith("django.") for method in methods)


def is_stamp(field: Any) -> bool:
    return getattr(field, "auto_now", False) or getattr(field, "auto_now_add", False)


def is_required(field: Any) -> bool:
    given = field.has_default() or field.has_db_default() or field.db_returning or is_stamp(field)
    return not (
        given or field.null or (field.blank and field.empty_strings_allowed and not field.is_relation)
    )


def _bounded(bounds: Bounds, field: Any, type: FieldType) -> Bounds:
    chosen = pl.Series([to_cell(value)[0] for value, _ in field.flatchoices], dtype=pl.String).drop_nulls()
    bounds = replace(bounds, choices=values.normalised(values.from_text(chosen, type), type).to_list())
    own = [*field.default_validators, *field._validators]
    bounds = replace(bounds, validators=own)
    if isinstance(field, models.CharField | models.TextField):
        return replace(bounds, length=field.max_length, blank=field.blank and not field.null)
    if type == FieldType.INTEGER:
        # SQLite would take any 64 bits, but the model says what the field means.
        return replace(bounds, range=connection.ops.integer_field_ranges[field.get_internal_type()])
    if type == FieldType.DECIMAL:
        significant = SQLITE_DIGITS if connection.vendor == "sqlite" else None
        return replace(bounds, digits=field.max_digits, places=field.decimal_places, significant=significant)
    return bounds


def unique_sets(model: type[models.Model]) -> list[set[str]]:
    options = model._meta.concrete_model._meta  # type: ignore[union-attr]
    return [
        *({field.name} for field in options.concrete_fields if field.unique),
        *map(set, options.unique_together),
        *(set(constraint.fields) for constraint in options.total_unique_constraints),
    ]
