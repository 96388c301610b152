"""A value that changes the stored JSON value, in the form `{"$edit": [step, …]}`.

- `{"put": {"id": "3"}}` and `{"remove": "2"}` change a list, whose members they know by their `id`.
- `{"set": {"eng": {…}}}` sets keys of an object, and takes out those that it gives as null.
- `{"replace": value}` gives the whole value, but only to a record that exists.
"""

import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import groupby
from typing import Any

import polars as pl

from datasources.loader.records import Records
from datasources.loader.tables import Table
from edl.data.cells import from_json, to_json
from edl.data.edits import EDIT
from edl.data.outcomes import Outcome
from edl.errors import Reject

Step = dict[str, Any]

#: For each step, the character that opens the JSON values which it can change. `replace` takes any.
_OPENINGS = {"put": "[", "remove": "[", "set": "{", "replace": ""}
_MISFITS = {
    "[": "The value to be edited is not a list. Send the whole value instead.",
    "{": "The value to be edited is not an object. Send the whole value instead.",
}
_MALFORMED = (
    'is no edit of a list or an object. Its steps are {"put": {"id": …}} and {"remove": id},'
    ' or {"set": {…}}, or one {"replace": value}.'
)
_NO_RECORD = "There is no such record, and this item only changes one that exists. Load the record first."
_FIRST_STEP = r'^\s*\{\s*"\$edit"\s*:\s*\[\s*\{\s*"(\w+)"\s*:\s*'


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
    """Turn the edits into values. `stored` is None for records that have no row."""
    values = records.values[field].to_list()
    for index in are_edits(records.values[field]).arg_true():
        values[index] = _after(None if stored is None else stored[index], from_json(values[index])[EDIT])
    return _with(records, field, values)


def without_strays(records: Records, fields: Sequence[str], table: Table, outcome: Outcome) -> Records:
    """Edits alone make no record, nor does an item with a `replace`.

    Reject those items whose record is missing when their turn in the window comes.
    """
    everyone = records.keys.is_not_null()
    edits = {field: are_edits(records.values[field]) for field in fields}
    alone = reduce(operator.or_, edits.values())
    for field in records.values.keys() - table.key:
        alone = alone & (edits.get(field, ~everyone) | ~records.has.get(field, everyone))
    for field in fields:
        alone = alone | _first_steps(records.values[field]).eq_missing("replace")
    if not alone.any():
        return records
    found, _ = table.fetch(records.filter(alone), [], lock=False)
    stored = records.keys.is_in(records.keys.filter(alone).gather(found).implode())
    # Any other item makes the record or deletes it.
    made = pl.DataFrame({"key": records.keys, "made": (~records.deletes).set(alone, None)})
    exists = made.select(pl.col("made").forward_fill().over("key").fill_null(stored)).to_series()
    for field, edit in edits.items():
        outcome.reject_items(records.positions.filter(edit & ~exists & alone), _NO_RECORD, field)
    return records.filter(exists | ~alone)


def on_lists(records: Records, field: str, table: Table, outcome: Outcome) -> Records:
    """Reject the edits that meet a value of another kind, be it stored or given earlier in the window."""
    values, everyone = records.values[field], records.keys.is_not_null()
    steps = _first_steps(values)
    needed = steps.replace_strict(_OPENINGS, default="", return_dtype=pl.String)
    if not (particular := needed != "").any():
        return records
    found, stored = table.fetch(records.filter(particular), [field], lock=False)
    at_first = _openings(values.clear(len(values)))
    at_first = at_first.scatter(particular.arg_true().gather(found), _openings(stored.values[field]))
    whole = (records.has.get(field, everyone) & ~are_edits(values)) | steps.eq_missing("replace")
    given = _openings(values.str.replace(_FIRST_STEP, "")).set(~(records.deletes | whole), None)
    frame = pl.DataFrame({"key": records.keys, "given": given})
    met = frame.select(pl.col("given").forward_fill().over("key").fill_null(at_first)).to_series()
    refused = particular & (met != needed) & (met != "n")
    for opening, cause in _MISFITS.items():
        outcome.reject_items(records.positions.filter(refused & (needed == opening)), cause, field)
    return records.filter(~refused)


def _first_steps(values: pl.Series) -> pl.Series:
    """The name of each edit's first step, which tells the kind of all of them."""
    return values.str.extract(_FIRST_STEP)


def _openings(values: pl.Series) -> pl.Series:
    """The first character of each JSON value, which is `n` for a null."""
    return values.fill_null("null").str.strip_chars_start().str.head(1)


def _after(before: str | None, steps: Sequence[Step]) -> str | None:
    if not steps:
        return before
    value = from_json(before or "null")
    for opening, group in groupby(steps, _opening_of):
        alike = list(group)
        if not opening:
            value = alike[-1]["replace"]
            continue
        if not isinstance(value, (list if opening == "[" else dict) | None):
            raise Reject(_MISFITS[opening])
        changed = edited(value or [], alike) if opening == "[" else _with_keys(value or {}, alike)
        value = changed if changed or value else value
    return None if value is None else to_json(value)


def _with_keys(members: dict[str, Any], steps: Iterable[Step]) -> dict[str, Any] | None:
    given = {name: value for step in steps for name, value in step["set"].items()}
    kept = (members | given).items()
    return {name: value for name, value in kept if value is not None or name not in given} or None


def _with(records: Records, field: str, values: list[str | None]) -> Records:
    return replace(records, values=records.values | {field: pl.Series(values, dtype=pl.String)})


def _id_of(member: Any) -> str | None:
    return member["id"] if isinstance(member, Mapping) and isinstance(member.get("id"), str) else None


def _opening_of(step: Any) -> str | None:
    """The entry in `_OPENINGS` of a step, or None if it is malformed."""
    if not isinstance(step, dict) or len(step) != 1:
        return None
    ((name, given),) = step.items()
    usable = {"put": _id_of(given), "remove": _id_of({"id": given}), "set": isinstance(given, dict)}
    return _OPENINGS.get(name) if usable.get(name, True) else None


def _is_well_formed(edit: Any) -> bool:
    steps = edit.get(EDIT) if isinstance(edit, dict) and len(edit) == 1 else None
    if not isinstance(steps, list):
        return False
    openings = list(map(_opening_of, steps))
    return openings == [""] or set(openings) in (set(), {"["}, {"{"})
