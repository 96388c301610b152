"""One question: which fields of these keys were supplied or removed since this arrival?

Retries, full feeds and undo all ask it through `superseding`. For retries it is guarantee 4: an old item
never overwrites a field that a newer item has supplied. A rejected item is told at once, by
`mark_open_errors`, since it may wait longer than newer Lines are kept. A whole batch that comes back
(parked, failed or reprocessed) asks in `catch_up`.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import polars as pl
from django.db import connection
from django.db.models import QuerySet

from edl import sql
from edl.data.batches import Batch
from edl.data.cells import from_json, to_json
from edl.data.hashes import places_in
from edl.data.shapes import Shape
from edl.data.supplies import EVERYTHING as EVERYTHING
from edl.data.supplies import PRESENCE as PRESENCE
from edl.data.supplies import Scope
from edl.engine.counts import count
from edl.engine.leases import Lease
from edl.engine.readiness import unfinished_lines
from edl.engine.supplies import by_fields, keep_left_out, supplies_of
from edl.engine.turns import newer_requests, place_in
from edl.errors import Refused
from edl.models import Line, Request, Seat
from edl.processor import Processor, processor_for
from edl.states import OPEN, Status

_FEW_ERRORS = 1000


class Newer(NamedTuple):
    """What a Request has done to some of the keys that were asked about."""

    request: Request
    fields: tuple[str, ...]
    #: Each key's `index` among those asked about, and the `position` of the item that supplied it.
    items: pl.DataFrame
    #: Set if it is a full feed that lacks these keys. The asker knows which of them lie in its scope.
    scope: Scope | None


def superseding(requests: Iterable[Request], target: str, hashes: pl.Series) -> Iterator[Newer]:
    """What these Requests, usually from `since`, have done to these keys, which are hashed and sorted."""
    if hashes.is_empty():
        return
    for request in requests:
        for supply in supplies_of(processor_for(request), target):
            places = places_in(hashes, supply.items["key"].hash()).cast(pl.UInt32)
            items = supply.items.select("position", index=places).drop_nulls()
            if supply.scope:
                lacking = pl.repeat(True, len(hashes), eager=True).scatter(items["index"], False).arg_true()
                items = lacking.to_frame("index").with_columns(position=pl.lit(0, pl.Int64))
            if items.height or supply.scope:
                yield Newer(request, supply.fields, items, supply.scope)


def since(request: Request, target: str) -> Iterator[Request]:
    """The Requests that arrived at the target after this one and have had a turn, the oldest first."""
    return having_run(newer_requests(request, target))


def having_run(requests: QuerySet[Request]) -> Iterator[Request]:
    started = requests.exclude(reading={}).exclude(started_at=None)
    return started.select_related("process", "organization", "target").order_by("pk").iterator()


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
    for supply in by_fields(applied, keys):
        for pk, had in errors.join(supply.items, on="key").filter(older).select("id", "had").iter_rows():
            supplied.setdefault(pk, set(from_json(had or "[]"))).update(supply.fields)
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
    require_newer_lines(request, target)
    mine = mine.select(pl.col("key").hash(), "position")
    hashes = mine["key"].unique().sort()
    hits: dict[tuple[str, ...], list[pl.DataFrame]] = defaultdict(list)
    for newer in superseding(chain(since(request, target), [request]), target, hashes):
        own = newer.request.pk == request.pk
        found = mine.join(newer.items.select(key=hashes[newer.items["index"]], theirs="position"), on="key")
        if own:
            found = found.filter(pl.col("position") < pl.col("theirs"))
        found = found.drop("theirs")
        if newer.scope and found.height:
            moved = [part["key"] for fields in hits if newer.scope.field in fields for part in hits[fields]]
            asked = found.with_columns(
                moved=pl.col("key").is_in(pl.concat([hashes.clear(), *moved]).implode())
            )
            found = found.filter(processor.in_scope(target, newer.request, newer.scope, asked))
        if found.height:
            hits[newer.fields].append(found)
    return {fields: pl.concat(parts).unique() for fields, parts in hits.items()}


def require_newer_lines(request: Request, target: str = "") -> None:
    place = place_in(request, target)
    if place.target and place.target.purged_through > place.arrival:
        raise Refused(
            "Newer Requests have changed the same records and their Lines are no longer stored, so these "
            "items could overwrite newer values. Submit the input again if that is what you want."
        )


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
    superseded = whole.slice(line.cursor, len(whole)).filter(~counts)
    kept = Batch.concat([whole.slice(0, line.cursor), rest.filter(counts)])
    with lease.transaction():
        count(line.request_id, skipped=len(whole) - len(kept))
        lease.update()
        Line.objects.filter(pk=line.pk).update(data=kept.to_bytes(), size=len(kept))
        if processor.has_history and len(kept) < len(whole):
            keep_left_out(processor.request, _keyed(processor.shape, superseded)["key"])


def _rest(line: Line) -> Batch:
    return (line.batch() or Batch.of_items([])).slice(line.cursor, line.size)


def _keyed(shape: Shape, batch: Batch) -> pl.DataFrame:
    return pl.DataFrame({"key": shape.keys(shape.view(batch)), "position": batch.positions}).drop_nulls()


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
