"""A Django model as what a stream watches. A record's key is its primary key."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import polars as pl
from django.apps import apps
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, models, router

from connectors.models import Stream
from connectors.outbound.records import Records, Subject
from edl.data.cells import from_json, to_cell, to_json
from edl.errors import Refused
from edl.values import FieldType

#: In the order in which subclasses must be tried. Any other field is sent as text.
_TYPES = (
    (models.BooleanField, FieldType.BOOLEAN),
    (models.IntegerField, FieldType.INTEGER),
    (models.DecimalField, FieldType.DECIMAL),
    (models.FloatField, FieldType.FLOAT),
    (models.DateTimeField, FieldType.DATETIME),
    (models.DateField, FieldType.DATE),
    (models.JSONField, FieldType.JSON),
)


def allowed_model(label: str) -> Any:
    allowed = settings.LOADBAY_STREAM_MODELS
    if label.lower() not in map(str.lower, allowed):
        named = ", ".join(allowed) or "none"
        raise Refused(f'The model "{label}" is not in LOADBAY_STREAM_MODELS, which names: {named}.')
    return model_named(label)


def model_named(label: str, registry: Any = apps) -> Any:
    try:
        model = registry.get_model(label)
    except (LookupError, ValueError):
        raise Refused(f'There is no model "{label}". Write it like shop.Order.') from None
    if model._meta.is_composite_pk or router.db_for_write(model) != DEFAULT_DB_ALIAS:
        raise Refused(f'The model "{label}" needs a primary key of one field, in Loadbay\'s own database.')
    return model


def child_link(model: Any, name: str) -> Any:
    """The foreign key by which the rows of the relation `name` point to their root."""
    links = {
        relation.get_accessor_name(): relation.field
        for relation in model._meta.related_objects
        if not relation.many_to_many and relation.field.target_field.primary_key
    }
    if name not in links:
        raise Refused(f'{model._meta.label} has no relation "{name}". It has: {", ".join(links) or "none"}.')
    return links[name]


def fields_of(model: Any) -> dict[str, Any]:
    return {f.attname: f for f in model._meta.concrete_fields if not isinstance(f, models.BinaryField)}


class ModelSubject(Subject):
    def __init__(self, stream: Stream) -> None:
        super().__init__(stream)
        self.model = allowed_model(stream.model)
        self.pk, self.fields = self.model._meta.pk, fields_of(self.model)
        self.key = [self.pk.attname]
        self.types = {name: _type(field) for name, field in self.fields.items()}

    def read(self, keys: pl.Series) -> Records:
        records = _read(self.model, self.pk, keys)
        for child in self.stream.children.all():
            link = child_link(self.model, child.name)
            records = records.with_children(child.name, _read(link.model, link, keys))
        return records

    def keys_after(self, key: str | None, limit: int) -> list[str]:
        rows = self.model._base_manager.order_by(self.pk.attname)
        rows = rows if key is None else rows.filter(pk__gt=key)
        return _text(self.pk, rows.values_list("pk", flat=True)[:limit]).to_list()

    def existing(self, keys: pl.Series) -> pl.Series:
        rows = self.model._base_manager.filter(pk__in=keys.to_list())
        return _text(self.pk, rows.values_list("pk", flat=True))

    def identify(self, keys: pl.Series) -> Records:
        return Records(keys, {self.pk.attname: keys}, self.types)

    def recall(self, keys: pl.Series, rows: Sequence[Mapping[str, str | None]]) -> Records:
        text = {
            name: _text(field, (_value(field, row.get(name)) for row in rows))
            for name, field in self.fields.items()
            if any(name in row for row in rows)
        }
        return Records(keys, text, self.types)

    def spelt(self, keys: pl.Series) -> pl.Series:
        if self.types[self.pk.attname] == FieldType.INTEGER:
            return keys
        return _text(self.pk, (_value(self.pk, key) for key in keys))


def _read(model: Any, by: Any, keys: pl.Series) -> Records:
    fields = fields_of(model)
    chosen = model._base_manager.filter(**{f"{by.attname}__in": keys.to_list()}).order_by("pk")
    rows = list(chosen.values_list(*fields))
    text = {name: _text(field, (row[n] for row in rows)) for n, (name, field) in enumerate(fields.items())}
    return Records(text[by.attname], text, {name: _type(field) for name, field in fields.items()})


def _plain(field: Any) -> Any:
    """The field that says what kind of value this one holds."""
    if field.is_relation:
        return _plain(field.target_field)
    return field.output_field if field.generated else field


def _type(field: Any) -> FieldType:
    return next((type for kind, type in _TYPES if isinstance(_plain(field), kind)), FieldType.TEXT)


def _text(field: Any, found: Iterable[Any]) -> pl.Series:
    if _type(field) == FieldType.JSON:
        found = (None if value is None else to_json(value) for value in found)
    return pl.Series([to_cell(value)[0] for value in found], dtype=pl.String)


def _value(field: Any, stored: str | None) -> Any:
    """A value from the text that a trigger made of it."""
    if stored is None:
        return None
    if _type(field) == FieldType.JSON:
        return from_json(stored)
    if _type(field) == FieldType.BOOLEAN:
        return stored in ("1", "true")
    value = _plain(field).to_python(stored)
    if isinstance(value, datetime):
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    return value
