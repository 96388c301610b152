"""Rejected items: each waits as an Error line of its own, and is retried in a new batch."""

from collections import defaultdict

import polars as pl
from django.db import connection
from django.db.models import F, QuerySet, Sum

from edl import sql
from edl.data.batches import Batch
from edl.data.shapes import Shape
from edl.engine import causes
from edl.engine.counts import count
from edl.engine.leases import FRESH, Lease
from edl.engine.repeated_rejects import fingerprints, mark_repeated
from edl.engine.superseding import for_retry
from edl.models import Cause, Line, Request
from edl.models.work import WorkQuerySet
from edl.processor import Processor
from edl.states import OPEN, Move, Status

_AT_ONCE = 10_000
_TYPES = {"carrier": "bigint", "position": "bigint", "digest": "bigint", "fingerprint": "bigint"}
_TYPES |= {"marked": "boolean"} | dict.fromkeys(("status", "error", "field", "value", "cause", "key"), "text")


def messages(shape: Shape, rejects: pl.DataFrame) -> pl.Series:
    return f"{shape.findings.noun} " + rejects.get_column("position").cast(pl.String) + rejects["detail"]


def record(processor: Processor, line: Line, window: Batch, rejects: pl.DataFrame) -> None:
    """Make an Error line of each rejected item. An item that already has one keeps it."""
    request, shape = processor.request, processor.shape
    if rejects.height:
        items = window.filter(window.positions.is_in(rejects.get_column("position").implode()))
        rows = rejects.select("position", "field", "value", "cause").with_columns(
            # A dry run's rejects are only there to be seen.
            status=pl.lit((Status.VOIDED if request.dry_run else Status.ERROR).value),
            error=messages(shape, rejects),
            key=shape.keys(shape.view(items)) if shape.key else pl.lit(None, pl.String),
        )
        if not request.dry_run:
            rows = rows.with_columns(causes.note_all(request, Cause.Kind.ITEM, rows))
        if request.target_id and not request.dry_run and (fields := processor.identifying_fields) is not None:
            rows = rows.with_columns(
                fingerprint=fingerprints(shape.view(items), rows["key"], fields, shape.key),
                # A newer Request may have had the same reject already.
                marked=request.came_back,
            )
            mark_repeated(request, rows)
        if line.carries:
            sql.update(
                connection, "edl_line", rows.with_columns(carrier=line.pk), _TYPES, ["carrier", "position"]
            )
        else:
            owner = {
                "request_id": request.pk,
                "target_id": pl.lit(request.target_id, pl.Int64),
                "single": True,
            }
            sql.insert(connection, "edl_line", rows.with_columns(item=items.to_documents(), **owner))
    if line.carries and len(window):
        carried(line).filter(position__lte=window.positions[-1]).move(
            Move.SUCCEED, key=None, fingerprint=None, carrier=None
        )


def carried(line: Line) -> WorkQuerySet:
    return Line.objects.filter(carrier=line.pk)


def leave_error(request: Request, lines: QuerySet, move: Move, **changes: object) -> int:
    """Move those of a locked Request's Lines that are in Error. Return how many items stop being rejected."""
    errors = lines.filter(status=Status.ERROR)
    items = causes.take_off(request, errors, Sum(F("size") - F("cursor")))
    errors.move(move, digest=None, carrier=None, **FRESH, **changes)  # type: ignore[attr-defined]
    count(request.pk, rejected=-items)
    return items


def items_of(lines: QuerySet) -> tuple[pl.Series, Batch, dict[str, pl.Series]]:
    """The ids and items of single Lines of one Request, and where each field is superseded."""
    rows = list(lines.order_by("position").values_list("pk", "position", "item", "superseded"))
    supplied = defaultdict(list)
    for _, position, _, fields in rows:
        for field in fields or ():
            supplied[field].append(position)
    ids, batch = pl.Series([row[0] for row in rows], dtype=pl.Int64), Batch.from_documents(r[2] for r in rows)
    return ids, batch, {field: pl.Series(at) for field, at in supplied.items()}


def rekey(request: Request, shape: Shape) -> None:
    """Give the Error lines the keys that their items have, now that keys are read in another way."""
    had = list(request.lines.filter(single=True, status__in=OPEN).values_list("pk", "key"))
    for start in range(0, len(had), _AT_ONCE):
        keys = dict(had[start : start + _AT_ONCE])
        ids, batch, _ = items_of(Line.objects.filter(pk__in=keys))
        rows = pl.DataFrame({"id": ids, "key": shape.keys(shape.view(batch))})
        moved = rows.filter(rows["key"].ne_missing(pl.Series([keys[pk] for pk in ids], dtype=pl.String)))
        moved = moved.with_columns(rekeyed=request.target_id is not None, superseded=pl.lit("[]"))
        types = {"id": "bigint", "key": "text", "rekeyed": "boolean", "superseded": "jsonb"}
        sql.update(connection, "edl_line", moved, types, ["id"])


def gather_retries(lease: Lease, processor: Processor) -> None:
    """Put the rejected items that are to be retried into batches, less what newer items have supplied."""
    request = processor.request
    due = request.lines.filter(single=True, status=Status.INITIAL, rekeyed=False)
    pks = list(due.order_by("position").values_list("pk", flat=True))
    size = min(request.process.record_size or _AT_ONCE, _AT_ONCE)
    for start in range(0, len(pks), size):
        chosen = Line.objects.filter(pk__in=pks[start : start + size])
        ids, batch, supplied = items_of(chosen)
        batch, counts = for_retry(processor, batch, supplied)
        overtaken = ids.filter(~counts).to_list()
        batch = batch.filter(counts)
        with lease.transaction():
            count(request.pk, skipped=len(overtaken))
            lease.update()
            Line.objects.filter(pk__in=overtaken).move(Move.VOID, key=None, error=OVERTAKEN)
            if len(batch):
                carrier = request.lines.create(
                    position=batch.positions[0], size=len(batch), data=batch.to_bytes(), carries=True
                )
                processor.line_created(carrier)
                chosen.move(Move.START, carrier=carrier.pk)


OVERTAKEN = "Newer items have supplied everything that this one had."
REJECTED_AGAIN = "A newer Request has the same error, and it is listed there."
