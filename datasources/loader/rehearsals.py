"""What a dry run notes in place of writing: how often each field would change, and the first changes."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from datasources.loader.records import Records, Stored
from datasources.loader.tables import Table
from edl import values
from edl.engine.rehearsals import SHOWN_CHANGES


def noted(
    table: Table, action: str, records: Records, stored: Stored | None, changed: Mapping[str, pl.Series]
) -> dict[str, Any]:
    """A result for `edl.engine.rehearsals`. `changed` marks the values that would be written or lost."""
    shown = min(len(records), SHOWN_CHANGES)

    def texts(columns: Mapping[str, pl.Series] | None, field: str) -> list[str | None]:
        if columns is None:
            return [None] * shown
        return values.to_text(columns[field].head(shown), table.columns[field].type).to_list()

    changes: list[dict[str, Any]] = [
        {"action": action, "position": position, "key": key, "fields": {}}
        for position, key in zip(records.positions.head(shown), records.keys.head(shown), strict=True)
    ]
    for field, mask in changed.items():
        before = texts(stored.values if stored else None, field)
        after = texts(records.values if action in ("create", "update") else None, field)
        for index in mask.head(shown).arg_true():
            changes[index]["fields"][field] = {"before": before[index], "after": after[index]}
    fields = {field: mask.sum() for field, mask in changed.items()} if action == "update" else {}
    return {"fields": fields, "changes": changes}
