"""How items name the row that a foreign key points to: by a natural key of one field or of several."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from django.db import connection

from datasources.targets.bounds import uuids
from datasources.targets.existing import BoundedColumn, stored_values
from datasources.targets.model_fields import column_of, unique_sets
from edl import sql, values
from edl.errors import BadInput, Refused


class Unclear(BadInput):
    """It stops only an input that has the foreign key."""


@dataclass(frozen=True)
class Reference:
    link: Any
    #: The related model's fields, by the input's name for them: `brand`, or `offer.product` and `offer.size`.
    parts: dict[str, Any]
    #: For each part that is a foreign key in its turn.
    nested: dict[str, "Reference"]

    @property
    def inputs(self) -> dict[str, BoundedColumn]:
        """The input's fields that make up the natural key, and how each is read."""
        found: dict[str, BoundedColumn] = {}
        for name, field in self.parts.items():
            found |= self.nested[name].inputs if name in self.nested else {name: _column(field)}
        return found

    def resolve(self, given: Mapping[str, pl.Series]) -> pl.Series:
        """The foreign key's value for each item, or null where no row has its natural key. One query."""
        columns = {name: _column(field) for name, field in self.parts.items()}
        keys = pl.DataFrame(
            {column.name: self._part(name, column, given) for name, column in columns.items()}
        )
        distinct = keys.drop_nulls().unique()
        wanted = sql.Rows(connection, distinct, {column.name: column.sql_type for column in columns.values()})
        rows = sql.select(
            connection,
            {"index": wanted.number, "value": f"t.{sql.quote(self.link.target_field.column)}"},
            f"FROM {wanted.source} CROSS JOIN {sql.table_name(self.link.related_model._meta.db_table)} t"
            f" WHERE {wanted.match(keys.columns)}",
            wanted.parameters,
        )
        found = stored_values(rows["value"], _column(self.link).type)
        known = distinct[rows["index"].cast(pl.Int64)].to_struct()
        places = (
            keys.to_struct()
            .to_frame("key")
            .join(known.to_frame("key").with_row_index(), on="key", how="left", maintain_order="left")
        )
        return found.gather(places["index"])

    def shown(self, given: Mapping[str, pl.Series]) -> pl.Series:
        texts = [
            values.to_text(given[name], column.type).fill_null("") for name, column in self.inputs.items()
        ]
        return pl.select(pl.concat_str(list(map(pl.lit, texts)), separator=", ")).to_series()

    @property
    def cause(self) -> str:
        """What follows a natural key that no row has."""
        fields = " and ".join(str(field.verbose_name) for field in self.parts.values())
        return f"is not the {fields} of any {self.link.related_model._meta.verbose_name}."

    def _part(self, name: str, column: BoundedColumn, given: Mapping[str, pl.Series]) -> pl.Series:
        if name in self.nested:
            return self.nested[name].resolve(given)
        return uuids(given[name], dashes=connection.vendor == "postgresql") if column.is_uuid else given[name]


def reference(name: str, link: Any, chosen: Mapping[str, str], within: Sequence[Any] = ()) -> Reference:
    """Raises Unclear where there is no evident natural key. `chosen` is the option `references`."""
    # A key that contains itself has no end, unless the option gives it one.
    fields = [] if link in within and name not in chosen else _natural_key(link, chosen.get(name))
    if not fields:
        raise Unclear(f'It is not clear by which field "{name}" names its row. Set the option references.')
    parts = {name if len(fields) == 1 else f"{name}.{field.name}": field for field in fields}
    nested = {
        part: reference(part, field, chosen, [*within, link])
        for part, field in parts.items()
        if field.is_relation
    }
    return Reference(link, parts, nested)


def _natural_key(link: Any, chosen: str | None) -> list[Any]:
    related = link.related_model
    unique = unique_sets(related)
    in_its_table = related._meta.concrete_model._meta.local_concrete_fields
    fields = {field.name: field for field in in_its_table if column_of(field)}

    def as_key(names: Sequence[str]) -> list[Any]:
        usable = set(names) in unique and fields.keys() >= set(names)
        key = [fields[name] for name in dict.fromkeys(names)] if usable else []
        return [] if len(key) == 1 and key[0].is_relation else key

    if chosen is not None:
        if not (key := as_key([name.strip() for name in chosen.split(",")])):
            raise Refused(
                f'references: "{chosen}" is not a unique field, or set of fields, in the'
                f" table of {related._meta.label}."
            )
        return key
    if not link.target_field.primary_key:
        return as_key([link.target_field.name])
    finder = getattr(related._default_manager, "get_by_natural_key", None)
    if finder and (key := as_key(list(inspect.signature(finder).parameters))):
        return key
    alone = [field for name in fields for field in as_key([name])]
    natural = [field for field in alone if not field.primary_key] or alone
    return natural if len(natural) == 1 else []


def _column(field: Any) -> BoundedColumn:
    column = column_of(field)
    assert column is not None
    return column
