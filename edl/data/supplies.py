"""What a Request has given a target: fields of some keys, or the removal of all other keys in a scope."""

from dataclasses import dataclass

import polars as pl

#: Stands for every field: the record was deleted.
EVERYTHING = "\x1f*"
#: Supplied by any item. It cancels an older deletion, even if the item has only its key.
PRESENCE = "\x1f+"


@dataclass(frozen=True)
class Scope:
    """The records that a full feed covers: those with this value in a field, or else its supplier's."""

    supplier: str
    field: str = ""
    #: As `edl.values.normalised` spells it.
    value: str = ""


@dataclass(frozen=True, eq=False)
class Supply:
    fields: tuple[str, ...]
    #: Each item's `key`, as text, and its `position`.
    items: pl.DataFrame
    #: Set for a full feed's removal. The items are then the keys that it has, and so did not remove.
    scope: Scope | None = None

    @classmethod
    def of_keys(cls, fields: tuple[str, ...], keys: pl.Series, scope: Scope | None = None) -> "Supply":
        return cls(fields, keys.to_frame("key").with_columns(position=pl.lit(0, pl.Int64)), scope)
