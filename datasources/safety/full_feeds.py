"""Removing, or marking, the records in a full feed's scope that it lacks."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from datasources.datasets import tags
from datasources.loader.comparing import differs
from datasources.loader.records import Records
from datasources.loader.rehearsals import noted
from datasources.safety.feeds import Feed
from datasources.safety.gaps import Gap, find_gap
from datasources.safety.standing import undone_by, undos_in
from datasources.safety.withdrawals import withdraw_errors
from edl import values
from edl.data.cells import to_json
from edl.data.names import match_names
from edl.data.supplies import EVERYTHING, Scope, Supply
from edl.engine.counts import count
from edl.models import Request, Result
from edl.states import Status
from edl.values import FieldType

#: In `Request.pinned`: the datasets from which this Request has removed what it lacks. That happens once.
_SWEPT = "swept_datasets"
#: Also there: the removals that the guard has looked at. No other takes place.
_GUARDED = "guarded_removals"
#: And those that it could not look at, since the key of an item was not known. It does when all are.
_DEFERRED = "deferred_removals"

_latest: dict[tuple, Gap | None] = {}


def gap_of(feed: Feed) -> Gap | None:
    """None if some of the feed's keys cannot be told. The guard and the removal share one look."""
    turn = (feed.request.this_turn, feed.table.name)
    if (gap := _latest.get(turn)) is None:
        gap = find_gap(feed)
        _latest.clear()
        _latest[turn] = gap
    return gap


def is_outstanding(feed: Feed) -> bool:
    """Whether this is a full feed that has yet to remove what it lacks."""
    pinned = feed.request.pinned
    if not feed.is_full or not feed.table.name or feed.table.dataset.pk in pinned.get(_SWEPT, []):
        return False
    if _removal(feed) not in pinned.get(_GUARDED, []) + pinned.get(_DEFERRED, []):
        return False
    return not feed.request.came_back or feed.request.pk not in undone_by(undos_in(feed.table.dataset))


def is_deferred(feed: Feed) -> bool:
    return _removal(feed) not in feed.request.pinned.get(_GUARDED, []) and is_outstanding(feed)


def note_guarded(request: Request, feeds: Sequence[Feed]) -> None:
    removals: dict[str, list[Any]] = {_GUARDED: [], _DEFERRED: []}
    for feed in feeds:
        if feed.is_full:
            removals[_DEFERRED if gap_of(feed) is None else _GUARDED].append(_removal(feed))
    request.pinned = request.pinned | {n: some for n, some in removals.items() if some or n in request.pinned}


def allow_removals(request: Request, feeds: Sequence[Feed]) -> None:
    """For deferred removals that have passed the guard."""
    if feeds:
        request.pinned = request.pinned | {
            _GUARDED: [*request.pinned.get(_GUARDED, []), *map(_removal, feeds)]
        }


def _removal(feed: Feed) -> list[Any]:
    """What decides a removal's reach, and may be edited while the Request runs or waits for a retry."""
    return [
        feed.table.dataset.pk,
        *(feed.options[name] for name in ("scope_field", "scope_value", "mark_field")),
    ]


def remove_lacking(feed: Feed) -> None:
    """Called in the transaction that finishes the Request's turn."""
    request, table = feed.request, feed.table
    swept = request.pinned.get(_SWEPT, [])
    failed = request.lines.filter(single=False, status=Status.ERROR)
    guarded = _removal(feed) in request.pinned.get(_GUARDED, [])
    if not guarded or not is_outstanding(feed) or failed.exists() or (gap := gap_of(feed)) is None:
        return
    removed = sum(_remove(feed, part) for part in feed.parts(gap.lacking))
    count(request.pk, removed=removed)
    if request.dry_run:
        return
    for part in feed.parts(gap.shared):
        found, stored = table.fetch(part, [])
        table.retag(part.take(found), stored, tags.dropping(stored.marks[tags.TAGS], feed.supplier))
    for part in feed.parts(gap.back):
        _unmark(feed, part)
    if scope := _scope(feed):
        withdraw_errors(feed, scope, gap.named)
    request.pinned = request.pinned | {_SWEPT: [*swept, table.dataset.pk]}
    Request.objects.filter(pk=request.pk).update(pinned=request.pinned)


def removal_by(feed: Feed) -> Supply | None:
    """The scope that the feed has removed records from, and the keys that it spared."""
    swept = feed.table.dataset.pk in feed.request.pinned.get(_SWEPT, [])
    if not swept or (scope := _scope(feed)) is None or (keys := feed.named_keys()) is None:
        return None
    return Supply.of_keys((EVERYTHING,), keys, scope)


def _scope(feed: Feed) -> Scope | None:
    """As the guard saw it, whatever the options have become. None if its field has been dropped."""
    guarded = feed.request.pinned.get(_GUARDED, [])
    name, text = next((row[1:3] for row in guarded if row[0] == feed.table.dataset.pk), ("", ""))
    if not name:
        return Scope(feed.supplier)
    if (field := match_names([name], feed.table.columns).get(name, name)) not in feed.table.columns:
        return None
    value = values.normalised(feed.typed(field, text, "scope_value"), feed.table.columns[field].type)
    return Scope(feed.supplier, field, value[0])


def check_options(feed: Feed) -> None:
    """Refuse, before anything is applied, options that the removal could not follow."""
    for name in ("mark", "scope"):
        if feed.options[f"{name}_field"] and (feed.table.name or name == "mark"):
            feed.setting(name)


def _remove(feed: Feed, records: Records) -> int:
    table, marking = feed.table, feed.options["mark_field"]
    found, stored = table.fetch(records, [feed.field("mark_field")] if marking else table.columns)
    records = records.take(found)
    if feed.request.dry_run:
        note = noted(table, "remove", records, stored, {} if marking else stored.held())
        Result.objects.create(request=feed.request, line_id=0, position=2**62, values=to_json([note]))
    elif marking:
        _set_mark(feed, records, feed.setting("mark"))
        unsupplied = tags.dropping(stored.marks[tags.TAGS], feed.supplier)
        table.retag(records, stored, tags.adding(unsupplied, tags.missed_by(feed.supplier)))
    else:
        table.delete(records, stored)
    return len(records)


def _unmark(feed: Feed, records: Records) -> None:
    """Unless the feed has set the mark field itself, a boolean turns to its opposite and all else to null."""
    table = feed.table
    if feed.options["mark_field"]:
        field, mark = feed.field("mark_field"), feed.setting("mark")
        type = table.columns[field].type
        found, stored = table.fetch(records, [field])
        still = ~differs(mark.new_from_index(0, len(found)), stored.values[field], type)
        if field not in feed.processor.shape.spellings:
            _set_mark(
                feed, records.take(found).filter(still), ~mark if type == FieldType.BOOLEAN else mark.clear(1)
            )
    found, stored = table.fetch(records, [])
    unmarked = tags.dropping(stored.marks[tags.TAGS], tags.missed_by(feed.supplier))
    # An item that was rejected has not renewed the claim.
    table.retag(records.take(found), stored, tags.adding(unmarked, feed.supplier))


def _set_mark(feed: Feed, records: Records, value: pl.Series) -> None:
    table, field = feed.table, feed.field("mark_field")
    found, stored = table.fetch(records, [field])
    records = records.take(found)
    records.values[field] = value.new_from_index(0, len(records))
    change = differs(records.values[field], stored.values[field], table.columns[field].type)
    if (change := table.unlocked(field, stored, change)).any():
        table.update(records.filter(change), stored.filter(change), {field: change.filter(change)})
