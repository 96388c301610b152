"""A value that changes a stored list of objects instead of replacing it.

`{"$edit": [{"put": {"id": "3"}}, {"remove": "2"}]}` knows the list's members by their `id`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from datasources.loader.records import Records
from edl.data.cells import from_json, to_json
from edl.data.outcomes import Outcome

EDIT = "$edit"
Step = dict[str, Any]

_MALFORMED = 'is no edit of a list. Each of its steps is {"put": {"id": …}} or {"remove": id}.'


def are_edits(values: pl.Series) -> pl.Series:
    return values.str.contains(r'^\s*\{\s*"\$edit"\s*:').fill_null(False)


def has_edits(values: pl.Series) -> bool:
    return values.null_count() < len(values) and are_edits(values).any()


def edited(members: Sequence[Any], steps: Iterable[Step]) -> list[Any] | None:
    """A member that is put again keeps its place, and the keys that the step lacks."""
    by_id: dict[str | int, Any] = {}
    for place, member in enumerate(members):
        by_id[place if (id := _id_of(member)) is None or id in by_id else id] = member
    for step in steps:
        if "put" in step:
            by_id[step["put"]["id"]] = by_id.get(step["put"]["id"], {}) | step["put"]
        else:
            by_id.pop(step["remove"], None)
    return [*by_id.values()] or None


def checked(records: Records, field: str, outcome: Outcome) -> Records:
    """Reject the malformed edits. The others' rows are looked for, whatever was thought of them."""
    values = records.values[field]
    edits = are_edits(values)
    bad = [index for index in edits.arg_true() if not _is_well_formed(from_json(values[index]))]
    outcome.reject_values(records.positions.gather(bad), field, values.gather(bad), _MALFORMED)
    return replace(records, expected=records.expected | edits)


def chained(records: Records, field: str) -> Records:
    """Have each edit include what the window's earlier records with its key do to the field."""
    values = records.values[field].to_list()
    has = records.has.get(field, records.keys.is_not_null())
    latest: dict[str, Any] = {}
    for index, (key, delete, present, edit) in enumerate(
        zip(records.keys, records.deletes, has, are_edits(records.values[field]), strict=True)
    ):
        if delete:
            latest.pop(key, None)
        elif present:
            if edit and key in latest:
                values[index] = _after(latest[key], values[index])
            latest[key] = values[index]
    return _with(records, field, values)


def applied(records: Records, field: str, stored: pl.Series | None) -> Records:
    """Turn the edits into lists. `stored` is None for records that have no row."""
    values = records.values[field].to_list()
    for index in are_edits(records.values[field]).arg_true():
        values[index] = _after(None if stored is None else stored[index], values[index])
    return _with(records, field, values)


def without_strays(new: Records, field: str, key: Sequence[str], outcome: Outcome) -> Records:
    """An edit alone makes no record."""
    strays = are_edits(new.values[field])
    for other in new.values.keys() - {field, *key}:
        strays = strays & ~new.has.get(other, new.keys.is_not_null())
    cause = "There is no such record, so its list cannot be changed. Load the record first."
    outcome.reject_items(new.positions.filter(strays), cause, field)
    return new.filter(~strays)


def _after(before: str | None, edit: str) -> str | None:
    steps = from_json(edit)[EDIT]
    old = from_json(before or "null")
    if _is_well_formed(old):
        return to_json({EDIT: old[EDIT] + steps})
    # A lone value is a list of one, so that nothing is lost.
    members = edited(old if isinstance(old, list) else [] if old is None else [old], steps)
    return None if members is None else to_json(members)


def _with(records: Records, field: str, values: list[str | None]) -> Records:
    return replace(records, values=records.values | {field: pl.Series(values, dtype=pl.String)})


def _id_of(member: Any) -> str | None:
    return member["id"] if isinstance(member, Mapping) and isinstance(member.get("id"), str) else None


def _is_well_formed(edit: Any) -> bool:
    steps = edit.get(EDIT) if isinstance(edit, dict) and len(edit) == 1 else None
    return isinstance(steps, list) and all(
        isinstance(step, dict) and len(step) == 1 and _id_of(step.get("put", {"id": step.get("remove")}))
        for step in steps
    )
