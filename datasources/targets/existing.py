"""A table with rules of its own: types with bounds, defaults and constraints."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import polars as pl

from datasources.loader.records import Records, Stored
from datasources.loader.tables import Column, Table
from datasources.targets.bounds import Bounds, uuids
from edl import sql, values
from edl.data.outcomes import Outcome
from edl.values import Convention, FieldType


@dataclass(frozen=True)
class BoundedColumn(Column):
    bounds: Bounds = field(default_factory=Bounds)
    is_uuid: bool = False
    #: Whether a sequence gives its values, which must stay ahead of those that items give.
    serial: bool = False


class ExistingTable(Table):
    columns: dict[str, BoundedColumn]  # type: ignore[assignment]

    @property
    def input_types(self) -> dict[str, FieldType]:
        """The fields that items may have, and how they are read."""
        return {field: column.type for field, column in self.columns.items()}

    def check(self, records: Records, outcome: Outcome) -> Records:
        columns = {}
        for name, given in records.values.items():
            bounds, positions = self.columns[name].bounds, records.positions
            present = records.has.get(name, positions.is_not_null())
            if bounds.blank:
                given = given.fill_null("")
            elif not bounds.nullable:
                outcome.reject_items(positions.filter(present & given.is_null()), "It needs a value.", name)
            columns[name] = self.storable(name, given, positions, outcome)
        return replace(records, values=columns)

    def storable(self, field: str, given: pl.Series, positions: pl.Series, outcome: Outcome) -> pl.Series:
        """A field's values as the column holds them. Those that it cannot hold are rejected."""
        column = self.columns[field]
        stored, faults = given, [*column.bounds.faults(given, column.type)]
        if column.is_uuid:
            stored = uuids(given, dashes=self.connection.vendor == "postgresql")
            faults.append((stored.is_null() & given.is_not_null(), "is not a UUID."))
        for mask, cause in faults:
            if mask.any():
                shown = values.to_text(given.filter(mask), column.type)
                outcome.reject_values(positions.filter(mask), field, shown, cause)
        if column.bounds.validators:
            causes = column.bounds.invalid(given, column.type)
            outcome.reject_values(positions, field, values.to_text(given, column.type), causes)
        return stored

    def check_new(self, records: Records, outcome: Outcome) -> Records:
        for name, column in self.columns.items():
            if column.bounds.required and (name not in records.values or name in records.has):
                lacking = (
                    records.positions.filter(~records.has[name]) if name in records.has else records.positions
                )
                outcome.reject_items(lacking, "A new row needs this field, which has no default.", name)
        return records.filter(outcome.accepts(records.positions))

    def insert(self, records: Records) -> None:
        for columns in self.by_fields(records, records.has, records.values):
            sql.insert(self.connection, self.name, self.pack(columns))
        self.advance_sequences(records)

    def update(self, records: Records, stored: Stored, changed: Mapping[str, pl.Series]) -> None:
        """A value that stays is not written back, since its stored spelling may not be ours."""
        for columns in self.by_fields(records, changed, [*self.key, *changed]):
            self.write(self.pack(columns))

    def by_fields(
        self, records: Records, masks: Mapping[str, pl.Series], fields: Iterable[str]
    ) -> Iterator[dict[str, pl.Series]]:
        """Group the records' values by which of the fields the masks give them."""
        fields, varying = list(fields), [name for name, mask in masks.items() if not mask.all()]
        if not varying:
            yield {name: records.values[name] for name in fields}
            return
        marks = pl.DataFrame({f"m{number}": masks[name] for number, name in enumerate(varying)})
        for *flags, rows in marks.with_row_index().group_by(marks.columns).agg("index").iter_rows():
            lacking = {name for name, flag in zip(varying, flags, strict=True) if not flag}
            yield {name: records.values[name].gather(rows) for name in fields if name not in lacking}

    def advance_sequences(self, records: Records) -> None:
        for name, given in records.values.items():
            if self.columns[name].serial and self.connection.vendor == "postgresql":
                highest: Any = given.max()
                with self.connection.cursor() as cursor:
                    cursor.execute(
                        "SELECT setval(s, %s) FROM pg_get_serial_sequence(%s, %s) s"
                        " WHERE %s > coalesce(pg_sequence_last_value(s::regclass), 0)",
                        [highest, sql.table_name(self.name) % (), self.columns[name].name, highest],
                    )

    def unpack(self, selected: pl.DataFrame, fields: Iterable[str]) -> dict[str, pl.Series]:
        return {
            name: stored_values(selected.get_column(f":{column.name}"), column.type)
            for name in fields
            for column in [self.columns[name]]
        }


def stored_values(text: pl.Series, type: FieldType) -> pl.Series:
    """Read what other programs wrote. A value that is not of its column's type counts as null."""
    if type == FieldType.DECIMAL and text.str.contains(r"\de[+-]\d+$").any():
        return pl.Series([cell and f"{Decimal(cell):f}" for cell in text], dtype=pl.String)
    try:
        return values.from_text(text, type)
    except pl.exceptions.PolarsError:
        return values.parse(text, None, type, Convention(decimal_mark=".", time_zone="UTC")).values
