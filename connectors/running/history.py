"""What newer Requests have changed in a dataset, as its own history tells.

Their Lines may not show all of that: what pipes made of an item can have depended on a Lookup.
"""

from collections import defaultdict

import polars as pl
from django.db import connection

from connectors.rows import rows_by_key
from datasources.datasets.records import key_values
from datasources.datasets.table import DatasetTable
from datasources.models import Change
from edl import sql
from edl.data.cells import from_json
from edl.engine.superseding import EVERYTHING, PRESENCE
from edl.engine.turns import newer_requests, takes_turns_in
from edl.models import Request


def changed_since(
    table: DatasetTable, request: Request, keys: pl.Series, positions: pl.Series
) -> dict[str, pl.Series]:
    """For each field, the indexes of the items in whose record a newer item has set it."""
    history = _history(table, request.pk, keys)
    condition = "TRUE" if history else f"t._request >= {request.pk:d}"
    rows, typed = rows_by_key(table, key_values(table, keys), table.columns, condition)
    if rows.is_empty() and not history:
        return {}
    held = {field: column.is_not_null().to_list() for field, column in typed.items()}
    stored = {index: (row, tuple(stamp)) for row, (index, *stamp) in enumerate(rows.iter_rows())}
    names = {str(field.pk): name for name, field in table.fields.items()}
    supplied, older = defaultdict(list), _dated_back(table, request)
    for index, (key, position) in enumerate(zip(keys, positions, strict=True)):
        mine, changes = (request.pk, position), history.get(key, [])
        row, stamp = stored.get(index, (None, ()))
        newer = [change for change in changes if change[0] > mine and change[0][0] not in older]
        # A full feed's removal has no position. Whether it concerns this item depends on the feed's scope.
        newer = [change for change in newer if change[0][1] or not change[2]]
        fields = {names.get(pk) for _, _, _, before in newer for pk in from_json(before)}
        if any(deleted for _, _, deleted, _ in newer):
            fields.add(EVERYTHING)
        # A create leaves no row in the history, only its stamp.
        stamps = {stamp, *(earlier for _, earlier, _, _ in changes)} - {change[0] for change in changes}
        if created := [other for other in stamps if other > mine and other[0] not in older]:
            # Go back to the record as it was created.
            had = {field: row is not None and held[field][row] for field in held}
            for _, earlier, _, before in reversed(changes if stamp != max(created) else []):
                had |= {names.get(pk, ""): text is not None for pk, text in from_json(before).items()}
                if earlier == max(created):
                    break
            fields |= {field for field in held if had[field]}
        for field in (fields | {PRESENCE}) - {None} if fields else ():
            supplied[str(field)].append(index)
    return {field: pl.Series(indexes) for field, indexes in supplied.items()}


def _dated_back(table: DatasetTable, request: Request) -> set[int]:
    """The Requests that count as older, though their ids are higher."""
    later = Request.objects.filter(
        takes_turns_in(table.dataset.client_id, table.dataset.target), pk__gt=request.pk
    )
    return set(
        later.exclude(pk__in=newer_requests(request, table.dataset.target)).values_list("pk", flat=True)
    )


def _history(table: DatasetTable, request: int, keys: pl.Series) -> dict[str, list[tuple]]:
    """By key, from the Request's time on: each change's stamp, the one before, if it deleted, its fields."""
    given = sql.Rows(connection, keys.unique().to_frame("key"), {"key": "text"})
    numbers = ("request_id", "position", "earlier_request", "earlier_position")
    columns = {name: f"coalesce(t.{name}, 0)" for name in numbers}
    found = sql.select(
        connection,
        columns | {"key": "t.key", "deleted": "CASE WHEN t.deleted THEN 1 ELSE 0 END", "before": "t.before"},
        f"FROM {given.source} CROSS JOIN {Change._meta.db_table} t WHERE t.dataset_id = %s"
        f" AND {given.match(['key'])} AND t.id >= (SELECT min(c.id) FROM {Change._meta.db_table} c"
        " WHERE c.dataset_id = t.dataset_id AND c.key = t.key"
        " AND (c.request_id >= %s OR c.earlier_request >= %s)) ORDER BY t.id",
        [*given.parameters, table.dataset.pk, request, request],
    ).cast(dict.fromkeys((*numbers, "deleted"), pl.Int64))
    history = defaultdict(list)
    for by, at, earlier, earlier_at, key, deleted, before in found.iter_rows():
        history[key].append(((by, at), (earlier, earlier_at), deleted, before))
    return history
