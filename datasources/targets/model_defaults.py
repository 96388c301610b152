"""The values that a model gives the fields which items leave out, as columns for bulk SQL."""

from decimal import Decimal
from inspect import getattr_static
from typing import Any

import polars as pl
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.signals import post_init, pre_init

from datasources.targets.model_fields import converts_itself, is_stamp


def needs_instances(model: Any) -> bool:
    """Whether the model has code of its own that takes part in making a row."""
    return (
        model.__init__ is not models.Model.__init__
        or model.__setattr__ is not models.Model.__setattr__
        or any(signal.has_listeners(model) for signal in (pre_init, post_init))
        or any(
            converts_itself(field)
            or not type(getattr_static(model, field.attname)).__module__.startswith("django.")
            or hasattr(field, "get_placeholder")
            or hasattr(field.default, "resolve_expression")
            for field in model._meta.concrete_fields
        )
    )


def is_left_to_database(field: Any) -> bool:
    return not (field.has_default() or is_stamp(field)) and (field.db_returning or field.has_db_default())


def default_column(field: Any, size: int) -> pl.Series:
    """A callable default is called for each row. A time stamp is the same for all."""
    if field.has_default() and callable(field.default) and not is_stamp(field):
        return _stored(field, [field.get_default() for _ in range(size)])
    value = field.pre_save(field.model(), True) if is_stamp(field) else field.get_default()
    return _stored(field, [value]).new_from_index(0, size)


def _stored(field: Any, values: list[Any]) -> pl.Series:
    database = connections[DEFAULT_DB_ALIAS]
    prepared = [field.get_db_prep_save(value, database) for value in values]
    if database.vendor == "sqlite":
        plain: dict[type, Any] = {Decimal: str, memoryview: bytes}
        return pl.Series(field.column, [plain[type(v)](v) if type(v) in plain else v for v in prepared])
    from psycopg.adapt import PyFormat, Transformer

    texts = Transformer(database.connection).dump_sequence(prepared, [PyFormat.TEXT] * len(prepared))
    return pl.Series(
        field.column, [text if text is None else str(text, "utf-8") for text in texts], pl.String
    )
