"""Guarantee 4 for retries: an old item never overwrites a field that a newer item has supplied.

A rejected item is told at once, by `mark_open_errors`, since it may wait longer than newer Lines are kept.
A whole batch that comes back (parked, failed or reprocessed) asks the newer Lines, in `catch_up`.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

import polars as pl
from django.db import connection
from django.db.models import QuerySet

from edl import sql
from edl.data.batches import Batch
from edl.data.cells import from_json, to_json
from edl.data.shapes import Shape
from edl.engine.counts import count
from edl.engine.leases import Lease
from edl.engine.readiness import unfinished_lines
from edl.engine.turns import newer_requests, place_in
from edl.errors import Refused
from edl.models import Line, Request, Seat
from edl.processor import Processor, processor_for
from edl.states import OPEN, Status

#: Stands for every field: a newer item has deleted the record.
EVERYTHING = "\x1f*"
#: Supplied by any newer item. It cancels an older deletion, even if the item has only its key.
PRESENCE = "\x1f+"
_FEW_ERRORS = 1000


def mark_open_errors(processor: Processor, applied: Batch, own_too: bool) -> None:
    """Tell older rejected items which of their fields these applied items have supplied."""
    request = processor.request
    if applied.data.is_empty():
        return
    most = max(request.read, _FEW_ERRORS)
    for place in request.places() if processor.further_targets else [request]:
        own = place is request
        waiting = (
            None if own and own_too else _open_keys(request.this_turn, request.pk, place.target_id, most)
        )
        if waiting is not None and waiting.is_empty():
            continue
        found = processor.supplied(applied) if own else processor.supplied_to(str(place.target), applied)
        for supplied, keys in found:
            wanted = keys if waiting is None else keys.filter(keys.hash().is_in(waiting.implode()))
            _mark(request, place, supplied, keys, wanted)


def _mark(
    request: Request, place: Request | Seat, applied: Batch, keys: pl.Series, wanted: pl.Series
) -> None:
    if wanted.is_empty():
        return
    given = sql.Rows(connection, wanted.unique().to_frame("key"), {"key": "text"})
    errors = sql.select(
        connection,
        {"id": "t.id", "key": "t.key", "had": "t.superseded", "at": "t.position", "request": "r.id"},
        f"FROM {given.source} CROSS JOIN edl_line t JOIN edl_request r ON r.id = t.request_id"
        f" WHERE t.target_id = %s AND {given.match(['key'])}"
        " AND t.status IN (%s, %s, %s) AND (r.arrival, r.id) <= (%s, %s)",
        [*given.parameters, place.target_id, *OPEN, place.arrival, request.pk],
    ).cast({"at": pl.Int64, "request": pl.Int64})
    if errors.is_empty():
        return
    older = (pl.col("request") != request.pk) | (pl.col("at") < pl.col("position"))
    supplied: dict[str, set[str]] = {}
    for fields, items in _by_fields(applied, keys):
        for pk, had in errors.join(items, on="key").filter(older).select("id", "had").iter_rows():
            supplied.setdefault(pk, set(from_json(had or "[]"))).update(fields)
    marks = {"id": list(map(int, supplied)), "superseded": [to_json(sorted(f)) for f in supplied.values()]}
    store_marks(pl.DataFrame(marks))


def store_marks(marks: pl.DataFrame) -> None:
    """Set `superseded` in the Error lines with these `id`s. The inbox closes those with nothing left."""
    types = {"id": "bigint", "superseded": "jsonb", "marked": "boolean"}
    sql.update(connection, "edl_line", marks.with_columns(marked=True), types, ["id"])


def for_retry(
    processor: Processor, batch: Batch, supplied: Mapping[str, pl.Series]
) -> tuple[Batch, pl.Series]:
    """As `leave_out`, unless the processor does that itself once it has made the target's fields."""
    if (noted := processor.note_superseded(batch, supplied)) is not None:
        return noted, noted.positions.is_not_null()
    return leave_out(processor.shape, batch, supplied)


def leave_out(shape: Shape, batch: Batch, supplied: Mapping[str, pl.Series]) -> tuple[Batch, pl.Series]:
    """Take out the fields that `supplied` has positions for. Return the rest, and which items still count."""
    view = shape.view(batch)
    masks = {field: batch.positions.is_in(positions.implode()) for field, positions in supplied.items()}
    nobody = batch.positions.is_null()
    view = view.without({field: mask for field, mask in masks.items() if field not in shape.key})
    has_more = nobody
    for field in view.fields:
        if field not in shape.key:
            has_more = has_more | view.has(field)
    overtaken = masks.get(PRESENCE, nobody) & (batch.deletes | ~has_more)
    return replace(view, fields=batch.fields), ~(overtaken | masks.get(EVERYTHING, nobody))


def catch_up(lease: Lease, processor: Processor) -> None:
    """Take out of the Request's unfinished batches what newer items supplied while it was away."""
    request, shape = processor.request, processor.shape
    waiting = list(unfinished_lines().filter(request=request, carries=False).values_list("pk", flat=True))
    if not waiting:
        return
    mine = pl.concat(_keyed(shape, _rest(Line.objects.get(pk=pk))) for pk in waiting)
    if positions := _overtaken(processor, mine):
        for pk in waiting:
            _rewrite(lease, processor, Line.objects.get(pk=pk), positions)


def catch_up_rekeyed(lease: Lease, processor: Processor) -> None:
    """Tell the retried items whose key was changed what newer items with the new key have supplied."""
    request = processor.request
    lines = request.lines.filter(single=True, status=Status.INITIAL, rekeyed=True)
    schema = {"id": pl.Int64, "key": pl.String, "position": pl.Int64}
    mine = pl.DataFrame(list(lines.values_list(*schema)), schema, orient="row")
    if mine.is_empty():
        return
    supplied: dict[int, set[str]] = defaultdict(set)
    for fields, positions in _overtaken(processor, mine.drop_nulls()).items():
        for position in positions:
            supplied[position].update(fields)
    marks = pl.Series([to_json(sorted(supplied[position])) for position in mine["position"]])
    # The new keys may be those of other items, and loaders look for repeats only where there are some.
    request.reading["duplicates"] = request.reading["duplicates"] or 1
    with lease.transaction():
        lease.update(reading=request.reading)
        types = {"id": "bigint", "superseded": "jsonb", "rekeyed": "boolean"}
        sql.update(connection, "edl_line", mine.select("id", superseded=marks, rekeyed=False), types, ["id"])


def _overtaken(processor: Processor, mine: pl.DataFrame) -> dict[tuple[str, ...], pl.Series]:
    """For each set of fields, the positions of those keyed items for which newer ones have supplied it."""
    return {fields: items["position"].sort() for fields, items in overtaken_items(processor, mine).items()}


def overtaken_items(
    processor: Processor, mine: pl.DataFrame, target: str = ""
) -> dict[tuple[str, ...], pl.DataFrame]:
    """The same in any of its targets, as rows of hashed `key` and `position`. Items may share a position."""
    request, target = processor.request, target or str(processor.request.target)
    mine = mine.select(pl.col("key").hash(), "position")
    hits: dict[tuple[str, ...], list[pl.DataFrame]] = defaultdict(list)
    for other, batch, keys in newer_items(processor, target, own_too=True):
        for fields, items in _by_fields(batch, keys):
            found = mine.join(items.select(pl.col("key").hash(), theirs="position"), on="key")
            if other.pk == request.pk:
                found = found.filter(pl.col("position") < pl.col("theirs"))
            if found.height:
                hits[fields].append(found.drop("theirs"))
    for theirs in _newer(processor, target, own_too=False):
        if (gone := theirs.withdrawn(request, target, mine["key"])) is not None:
            hits[(EVERYTHING,)].append(mine.filter(gone))
    return {fields: pl.concat(parts).unique() for fields, parts in hits.items()}


def newer_items(
    processor: Processor, target: str, own_too: bool = False
) -> Iterator[tuple[Request, Batch, pl.Series]]:
    """What Requests that arrived later have supplied to the target, with the keys."""
    for theirs in _newer(processor, target, own_too):
        for batch, keys in supplied_by(theirs, target):
            yield theirs.request, batch, keys


def supplied_by(processor: Processor, target: str = "") -> Iterator[tuple[Batch, pl.Series]]:
    target = target or str(processor.request.target)
    for applied in _applied(processor.request.lines.filter(single=False, cursor__gt=0)):
        yield from processor.supplied_to(target, processor.shape.view(applied))


def require_newer_lines(request: Request, target: str = "") -> None:
    place = place_in(request, target)
    if place.target and place.target.purged_through > place.arrival:
        raise Refused(
            "Newer Requests have changed the same records and their Lines are no longer stored, so these "
            "items could overwrite newer values. Submit the input again if that is what you want."
        )


def _newer(processor: Processor, target: str, own_too: bool) -> Iterator[Processor]:
    require_newer_lines(processor.request, target)
    newer = newer_requests(processor.request, target).exclude(reading={})
    yield from map(processor_for, newer.select_related("process", "organization").iterator())
    if own_too:
        yield processor


def applied_items(line: Line) -> Batch | None:
    """The items of a batch that were committed, and neither rejected nor skipped."""
    if (batch := line.batch()) is None:
        return None
    done = batch.slice(0, line.cursor)
    return done.filter(~done.positions.is_in(line.unapplied)) if line.unapplied else done


def _rewrite(
    lease: Lease, processor: Processor, line: Line, hits: Mapping[tuple[str, ...], pl.Series]
) -> None:
    whole = line.batch()
    assert whole is not None
    rest = whole.slice(line.cursor, len(whole))
    if rest.data.is_empty():
        return
    supplied: dict[str, list[pl.Series]] = defaultdict(list)
    for fields, positions in hits.items():
        start, stop = positions.search_sorted(pl.Series([rest.positions[0], rest.positions[-1] + 1]))
        for field in fields if stop > start else ():
            supplied[field].append(positions[start:stop])
    if not supplied:
        return
    rest, counts = for_retry(processor, rest, {field: pl.concat(parts) for field, parts in supplied.items()})
    kept = Batch.concat([whole.slice(0, line.cursor), rest.filter(counts)])
    with lease.transaction():
        count(line.request_id, skipped=len(whole) - len(kept))
        lease.update()
        Line.objects.filter(pk=line.pk).update(data=kept.to_bytes(), size=len(kept))


def _rest(line: Line) -> Batch:
    return (line.batch() or Batch.of_items([])).slice(line.cursor, line.size)


def _keyed(shape: Shape, batch: Batch) -> pl.DataFrame:
    return pl.DataFrame({"key": shape.keys(shape.view(batch)), "position": batch.positions}).drop_nulls()


def _applied(lines: QuerySet[Line]) -> Iterator[Batch]:
    for pk in list(lines.values_list("pk", flat=True)):
        if batch := applied_items(Line.objects.get(pk=pk)):
            yield batch


def _by_fields(batch: Batch, keys: pl.Series) -> Iterator[tuple[tuple[str, ...], pl.DataFrame]]:
    """Group the items' keys and positions by the fields that they supply."""
    varying = {f"h{n}": field for n, field in enumerate(batch.fields) if not batch.has(field).all()}
    common = [field for field in batch.fields if field not in varying.values()]
    columns = {"key": keys, "position": batch.positions, "delete": batch.deletes}
    frame = pl.DataFrame(columns | {name: batch.has(field) for name, field in varying.items()})
    for (delete, *has), items in frame.drop_nulls("key").group_by("delete", *varying):
        some = [field for field, present in zip(varying.values(), has, strict=True) if present]
        yield (EVERYTHING,) if delete else (PRESENCE, *common, *some), items.select("key", "position")


@lru_cache(maxsize=8)
def _open_keys(turn: Hashable, request: int, target: int, most: int) -> pl.Series | None:
    """The hashed keys of other Requests' open errors. During one turn they get no more.

    None if there are more than `most`, so that it is quicker to look each item's key up.
    """
    keys = sql.select(
        connection,
        {"key": "t.key"},
        "FROM edl_line t WHERE t.target_id = %s AND t.key IS NOT NULL AND t.status IN (%s, %s, %s)"
        " AND t.request_id <> %s LIMIT %s",
        [target, *OPEN, request, most + 1],
    ).to_series()
    return keys.hash() if len(keys) <= most else None
