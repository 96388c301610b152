"""The key of a connector's main table, as the engine reads it from the input."""

from collections.abc import Mapping, Sequence

import polars as pl

from datasources.loader.tables import Table
from edl.data.targets import Target


class KeyInInput(Target):
    """A table's key under the names that the input has for its fields."""

    def __init__(self, table: Table, names: Sequence[str]) -> None:
        self.table, self.names = table, dict(zip(table.key, names, strict=True))
        self.guessed_numbers = [name for field, name in self.names.items() if field in table.guessed_numbers]
        self.former_names = {
            old: new for old, new in table.former_names.items() if self.names.get(new) == new
        }

    def stored_keys(self, given: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
        stored = self.table.stored_keys({field: given[name] for field, name in self.names.items()})
        return {name: stored[field] for field, name in self.names.items()}
