"""A value that changes a stored list of objects instead of replacing it.

`{"$edit": [{"put": {"id": "3"}}, {"remove": "2"}]}` knows the list's members by their `id`.
"""

import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import polars as pl

from datasources.loader.records import Records
from datasources.loader.tables import Table
from edl.data.cells import from_json, to_json
from edl.data.outcomes import Outcome
from edl.errors import Reject

EDIT = "$edit"
Step = dict[str, Any]

_MALFORMED = 'is no edit of a list. Each of its steps is {"put": {"id": …}} or {"remove": id}.'
_NO_LIST = "The value to be edited is not a list. Send the whole value instead."
_NO_STEPS = r'^\s*\{\s*"\$edit"\s*:\s*\[\s*\]'


def are_edits(values: pl.Series) -> pl.Series:
    return values.str.contains(r'^\s*\{\s*"\$edit"\s*:').fill_null(False)


def has_edits(values: pl.Series) -> bool:
    return values.null_count() < len(values) and are_edits(values).any()


def edited(members: Sequence[Any], steps: Iterable[Step]) -> list[Any] | None:
    """A member that is put again keeps its place, and the keys that the step lacks."""
    by_id: dict[str | int, Any] = {}
    twins: dict[str | None, list[int]] = defaultdict(list)
    for place, member in enumerate(members):
        if (id := _id_of(member)) is None or id in by_id:
            by_id[place] = member
            twins[id].append(place)
        else:
            by_id[id] = member
    for step in steps:
        if "put" in step:
            by_id[step["put"]["id"]] = by_id.get(step["put"]["id"], {}) | step["put"]
        else:
            for each in (step["remove"], *twins.pop(step["remove"], ())):
                by_id.pop(each, None)
    return [*by_id.values()] or None


def checked(records: Records, field: str, outcome: Outcome) -> Records:
    """Reject the malformed edits. The others' rows are looked for, whatever was thought of them."""
    values = records.values[field]
    edits = are_edits(values)
    bad = [index for index in edits.arg_true() if not _is_well_formed(from_json(values[index]))]
    outcome.reject_values(records.positions.gather(bad), field, values.gather(bad), _MALFORMED)
    return replace(records, expected=records.expected | edits)


def chained(records: Records, field: str) -> Records:
    """Have each key's last edit include what the window's earlier records with that key do to the field."""
    values, edits = records.values[field].to_list(), are_edits(records.values[field]).to_list()
    has = records.has.get(field, records.keys.is_not_null())
    # By key, the indexes from the last record that replaces the value, or deletes it, on.
    chains: dict[str, list[int]] = defaultdict(list)
    for index, (key, counts) in enumerate(zip(records.keys, has | records.deletes, strict=True)):
        if counts:
            if not edits[index]:
                chains[key].clear()
            chains[key].append(index)
    for chain in chains.values():
        if len(chain) > 1:
            steps = [step for index in chain if edits[index] for step in from_json(values[index])[EDIT]]
            values[chain[-1]] = to_json({EDIT: steps}) if edits[chain[0]] else _after(values[chain[0]], steps)
    return _with(records, field, values)


def applied(records: Records, field: str, stored: pl.Series | None) -> Records:
    """Turn the edits into lists. `stored` is None for records that have no row."""
    values = records.values[field].to_list()
    for index in are_edits(records.values[field]).arg_true():
        values[index] = _after(None if stored is None else stored[index], from_json(values[index])[EDIT])
    return _with(records, field, values)


def without_strays(records: Records, fields: Sequence[str], table: Table, outcome: Outcome) -> Records:
    """Edits alone make no record. Reject them where it is missing when their turn in the window comes."""
    everyone = records.keys.is_not_null()
    edits = {field: are_edits(records.values[field]) for field in fields}
    alone = reduce(operator.or_, edits.values())
    for field in records.values.keys() - table.key:
        alone = alone & (edits.get(field, ~everyone) | ~records.has.get(field, everyone))
    if not alone.any():
        return records
    found, _ = table.fetch(records.filter(alone), [], lock=False)
    stored = records.keys.is_in(records.keys.filter(alone).gather(found).implode())
    # Any other item makes the record or deletes it.
    made = pl.DataFrame({"key": records.keys, "made": (~records.deletes).set(alone, None)})
    exists = made.select(pl.col("made").forward_fill().over("key").fill_null(stored)).to_series()
    cause = "There is no such record, so its list cannot be changed. Load the record first."
    for field, edit in edits.items():
        outcome.reject_items(records.positions.filter(edit & ~exists & alone), cause, field)
    return records.filter(exists | ~alone)


def on_lists(records: Records, field: str, table: Table, outcome: Outcome) -> Records:
    """Reject the edits that meet a value which is no list, be it stored or given earlier in the window."""
    values, everyone = records.values[field], records.keys.is_not_null()
    edits = are_edits(values)
    found, stored = table.fetch(records.filter(edits), [field], lock=False)
    unfit = records.keys.filter(edits).gather(found).filter(~_are_lists(stored.values[field]))
    replaces = records.deletes | (records.has.get(field, everyone) & ~edits)
    frame = pl.DataFrame({"key": records.keys, "fits": _are_lists(values).set(~replaces, None)})
    at_first = ~records.keys.is_in(unfit.implode())
    fits = frame.select(pl.col("fits").forward_fill().over("key").fill_null(at_first)).to_series()
    refused = edits & ~fits & ~values.str.contains(_NO_STEPS).fill_null(False)
    outcome.reject_items(records.positions.filter(refused), _NO_LIST, field)
    return records.filter(~refused)


def _are_lists(values: pl.Series) -> pl.Series:
    return values.str.contains(r"^\s*(\[|null)").fill_null(True)


def _after(before: str | None, steps: Sequence[Step]) -> str | None:
    if not steps:
        return before
    old = from_json(before or "null")
    if old is not None and not isinstance(old, list):
        raise Reject(_NO_LIST)
    members = edited(old or [], steps)
    if members is None:
        return None if old else before
    return to_json(members)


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
