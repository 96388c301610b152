"""Removing, or marking, the records in a full feed's scope that it lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from django.db import connection

from datasources.datasets import tags
from datasources.datasets.records import bare_records
from datasources.datasets.scanning import steps
from datasources.loader.comparing import differs
from datasources.loader.records import Records
from datasources.loader.rehearsals import noted
from datasources.safety.feeds import Feed
from edl import sql, values
from edl.data.cells import to_json
from edl.data.hashes import places_in
from edl.engine.counts import count
from edl.engine.superseding import EVERYTHING, newer_items, store_marks
from edl.errors import Refused
from edl.models import Line, Request, Result
from edl.states import OPEN, Status
from edl.values import Convention, FieldType

_STEP = 20_000
#: In `Request.pinned`: the datasets from which this Request has removed what it lacks. That happens once.
_SWEPT = "swept_datasets"
#: Also there: the removals that the guard has looked at. No other takes place.
_GUARDED = "guarded_removals"
_NO_KEYS = pl.Series(dtype=pl.String)


@dataclass(frozen=True)
class Gap:
    """The difference between a feed and its scope, as keys."""

    #: The hashed keys that the feed names, sorted.
    named: pl.Series
    scope: int
    lacking: pl.Series
    #: Lacking, but another source still supplies them.
    shared: pl.Series
    #: Marked as missing by an earlier feed, and now back.
    back: pl.Series


_latest: dict[tuple, Gap | None] = {}


def gap_of(feed: Feed) -> Gap | None:
    """None if some of the feed's keys cannot be told. The guard and the removal share one look."""
    turn = (feed.request.this_turn, feed.table.name)
    if (gap := _latest.get(turn)) is None:
        gap = _gap(feed)
        _latest.clear()
        _latest[turn] = gap
    return gap


def is_outstanding(feed: Feed) -> bool:
    """Whether this is a full feed that has yet to remove what it lacks."""
    swept = feed.table.dataset.pk in feed.request.pinned.get(_SWEPT, [])
    return feed.is_full and bool(feed.table.name) and not swept


def note_guarded(request: Request, feeds: Sequence[Feed]) -> None:
    guarded = [_removal(feed) for feed in feeds if feed.is_full and gap_of(feed) is not None]
    if guarded or _GUARDED in request.pinned:
        request.pinned = request.pinned | {_GUARDED: guarded}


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
    removed = sum(_remove(feed, part) for part in _parts(feed, gap.lacking))
    count(request.pk, removed=removed)
    if request.dry_run:
        return
    for part in _parts(feed, gap.shared):
        found, stored = table.fetch(part, [])
        table.retag(part.take(found), tags.dropping(stored.marks[tags.TAGS], feed.supplier))
    for part in _parts(feed, gap.back):
        _unmark(feed, part)
    _withdraw_errors(feed, gap.named)
    request.pinned = request.pinned | {_SWEPT: [*swept, table.dataset.pk]}
    Request.objects.filter(pk=request.pk).update(pinned=request.pinned)


def withdrawn(feeds: Sequence[Feed], older: Request, target: str, hashes: pl.Series) -> pl.Series | None:
    """Which of an older Request's keys a full feed from the same supplier has lacked."""
    for feed in feeds:
        swept = feed.table.dataset.pk in feed.request.pinned.get(_SWEPT, [])
        same = feed.supplier == tags.supplier_of(older) and not feed.options["scope_field"]
        if swept and same and feed.table.dataset.target == target and (named := _named(feed)) is not None:
            return places_in(named, hashes).is_null()
    return None


def _in_its_queue(feed: Feed) -> bool:
    """A connector that loads several datasets has its Error lines' keys in one of them."""
    return feed.request.target is not None and feed.request.target.name == feed.table.dataset.target


def _named(feed: Feed) -> pl.Series | None:
    found = [_NO_KEYS.hash()]
    for batch in feed.batches():
        if feed.doubts_keys(batch) or (keys := feed.keys_in(batch)) is None:
            return None
        found.append(keys.hash())
    return pl.concat(found).sort()


def _gap(feed: Feed) -> Gap | None:
    table, request, mine = feed.table, feed.request, feed.supplier
    if (named := _named(feed)) is None:
        return None
    kept = named
    if request.came_back:  # What came after this feed is not its to remove.
        newer = [keys.drop_nulls().hash() for _, _, keys in newer_items(feed.processor, table.dataset.target)]
        kept = pl.concat([named, *newer]).sort()
    scope, lacking, shared, back = 0, [_NO_KEYS], [_NO_KEYS], [_NO_KEYS]
    for rows in steps(table, {"tags": f"t.{tags.TAGS}"}, *_scope(feed)) if table.name else ():
        keys = table.key_texts(table.unpack(rows, table.key))
        present = places_in(kept, keys.hash()).is_not_null()
        marked = tags.has(rows["tags"], tags.missed_by(mine))
        others = tags.any_supplier(tags.dropping(rows["tags"], mine)) & (not feed.options["scope_field"])
        scope += int((~marked & (present | ~others)).sum())
        lacking.append(keys.filter(~present & ~marked & ~others))
        shared.append(keys.filter(~present & ~marked & others))
        back.append(keys.filter(present & marked))
    return Gap(named, scope, pl.concat(lacking), pl.concat(shared), pl.concat(back))


def _scope(feed: Feed) -> tuple[str, list[Any]]:
    if not feed.options["scope_field"]:
        return f"t.{tags.TAGS} LIKE %s", [f"%{feed.supplier} %"]
    column = feed.table.columns[feed.field("scope_field")]
    given = sql.Rows(connection, _setting(feed, "scope").to_frame("v"), {"v": column.sql_type})
    return f"t.{sql.quote(column.name)} = (SELECT {given['v']} FROM {given.source})", given.parameters


def _setting(feed: Feed, name: str) -> pl.Series:
    """The option `name_value`, as a value of the field that `name_field` names."""
    type, text = feed.table.columns[feed.field(f"{name}_field")].type, feed.options[f"{name}_value"]
    parsed = values.parse(
        pl.Series([text or None], dtype=pl.String), None, type, Convention(decimal_mark=".")
    )
    if parsed.causes is not None:
        raise Refused(f'{name}_value: "{text}" {parsed.causes[0]}')
    return parsed.values


def check_options(feed: Feed) -> None:
    """Refuse, before anything is applied, options that the removal could not follow."""
    for name in ("mark", "scope"):
        if feed.options[f"{name}_field"] and (feed.table.name or name == "mark"):
            _setting(feed, name)


def _parts(feed: Feed, keys: pl.Series) -> Iterator[Records]:
    return (bare_records(feed.table, keys.slice(start, _STEP)) for start in range(0, len(keys), _STEP))


def _remove(feed: Feed, records: Records) -> int:
    table, marking = feed.table, feed.options["mark_field"]
    found, stored = table.fetch(records, [feed.field("mark_field")] if marking else table.columns)
    records = records.take(found)
    if feed.request.dry_run:
        note = noted(table, "remove", records, stored, {} if marking else stored.held())
        Result.objects.create(request=feed.request, line_id=0, position=2**62, values=to_json([note]))
    elif marking:
        _set_mark(feed, records, _setting(feed, "mark"))
        unsupplied = tags.dropping(stored.marks[tags.TAGS], feed.supplier)
        table.retag(records, tags.adding(unsupplied, tags.missed_by(feed.supplier)))
    else:
        table.delete(records, stored)
    return len(records)


def _unmark(feed: Feed, records: Records) -> None:
    """Unless the feed has set the mark field itself, a boolean turns to its opposite and all else to null."""
    table = feed.table
    if feed.options["mark_field"]:
        field, mark = feed.field("mark_field"), _setting(feed, "mark")
        type = table.columns[field].type
        found, stored = table.fetch(records, [field])
        still = ~differs(mark.new_from_index(0, len(found)), stored.values[field], type)
        if field not in feed.processor.shape.spellings:
            _set_mark(
                feed, records.take(found).filter(still), ~mark if type == FieldType.BOOLEAN else mark.clear(1)
            )
    found, stored = table.fetch(records, [])
    table.retag(records.take(found), tags.dropping(stored.marks[tags.TAGS], tags.missed_by(feed.supplier)))


def _set_mark(feed: Feed, records: Records, value: pl.Series) -> None:
    table, field = feed.table, feed.field("mark_field")
    found, stored = table.fetch(records, [field])
    records = records.take(found)
    records.values[field] = value.new_from_index(0, len(records))
    change = differs(records.values[field], stored.values[field], table.columns[field].type)
    if (change := table.unlocked(field, stored, change)).any():
        table.update(records.filter(change), stored.filter(change), {field: change.filter(change)})


def _withdraw_errors(feed: Feed, named: pl.Series) -> None:
    """A retry of the supplier's older rejected items must not bring back what this feed lacks."""
    request = feed.request
    if feed.options["scope_field"] or not _in_its_queue(feed):
        return
    errors = Line.objects.filter(
        target=request.target_id, key__isnull=False, status__in=OPEN, request__arrival__lt=request.arrival
    )
    older = Request.objects.filter(pk__in=errors.values("request")).only("origin", "process")
    errors = errors.filter(request__in=[r.pk for r in older if tags.supplier_of(r) == feed.supplier])
    found = pl.DataFrame(
        list(errors.values_list("pk", "key")), {"id": pl.Int64, "key": pl.String}, orient="row"
    )
    gone = found.filter(places_in(named, found["key"].hash()).is_null()).select(
        "id", superseded=pl.lit(to_json([EVERYTHING]))
    )
    store_marks(gone)
