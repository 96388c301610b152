"""Giving a field another type: every stored value converts exactly, or nothing changes."""

from dataclasses import replace

import polars as pl
from django.conf import settings

from datasources.datasets import ddl
from datasources.datasets.records import pages
from datasources.datasets.table import DatasetTable, fresh_digests, sql_type
from datasources.models import Dataset, Field
from edl import values
from edl.errors import Refused
from edl.values import Convention, FieldType, Survey

_NAMED = 10
_DRAFT = "_retyped"


def retype(dataset: Dataset, field: Field, type: FieldType) -> None:
    """Convert the field's column, inside a transaction."""
    old, new, name = DatasetTable(dataset), DatasetTable(dataset), field.name
    fields = [*old.key, *old.fields_to_fetch([name])]
    new.columns[name] = replace(new.columns[name], type=type)
    if field.column:
        ddl.add_column(dataset.table, Field(column=_DRAFT, type=type))
        new.columns[name] = replace(new.columns[name], name=_DRAFT)
        new.sql_types[_DRAFT] = sql_type(type)

    def cells(column: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        was = FieldType(field.type)
        kinds = pl.Series([values.KIND_OF[was].value], dtype=pl.UInt8).new_from_index(0, len(column))
        return values.to_text(column, was), None if was == FieldType.TEXT else kinds

    survey = Survey(Convention(time_zone=settings.TIME_ZONE))
    for page in pages(old, fields):
        survey.add(name, type, *cells(page.values[name]))
    convention = Convention(**survey.decide().get(name, {"time_zone": settings.TIME_ZONE}))

    obstacles, count = [], 0
    for page in pages(old, fields):
        text, kinds = cells(page.values[name])
        parsed = values.parse(text, kinds, type, convention)
        if parsed.causes is not None:
            keys = page.keys
            bad = pl.DataFrame({"key": keys, "text": text.str.slice(0, 60), "cause": parsed.causes})
            bad = bad.drop_nulls("cause")
            count += bad.height
            obstacles += [f'{key}: "{was}" {cause}' for key, was, cause in bad.head(_NAMED).rows()]
        if not count:
            converted = new.pack(page.values | {name: parsed.values})
            new.write(converted.with_columns(_digest=fresh_digests(len(page))))
    if count:
        raise Refused(
            f'The field "{name}" cannot become {type}, because of {count:,} of its records. '
            + " ".join(obstacles[:_NAMED])
        )
    if field.column:
        ddl.replace_column(dataset.table, field, _DRAFT, type)
