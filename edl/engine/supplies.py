"""What one Request has supplied to a target.

A row that an item leaves unchanged gets no mark, so only the Request's Lines tell. They are purged long
before its history is, and the keys and field names in them are then kept in their place, without the values.
"""

import io
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict

import polars as pl
from django.db import transaction

from edl.data.batches import Batch
from edl.data.supplies import EVERYTHING, PRESENCE, Scope, Supply
from edl.engine.failures import explain, is_outage
from edl.errors import Refused
from edl.models import KeptKeys, Line, Request
from edl.processor import Processor, processor_for

logger = logging.getLogger("loadbay.engine")

#: The fields of the items that were taken out of their Lines, since newer items had superseded them.
LEFT_OUT: tuple[str, ...] = ()


def supplies_of(processor: Processor, target: str) -> Iterator[Supply]:
    request, known, removal = processor.request, False, None
    for supply in _in_lines(processor, target):
        known = True
        if supply.scope:
            removal = supply
        else:
            yield supply
    # The keys are kept before the Lines go, so in this order a purge cannot hide both.
    for supply in kept_supplies(request, target):
        known = known or supply.fields != LEFT_OUT
        if supply.scope:  # The Lines may be partly gone, and would seem to lack more.
            removal = supply
        else:
            yield supply
    if removal:
        yield removal
    applied = request.created + request.updated + request.unchanged + request.deleted
    if applied and not known and processor.has_history and not _has_batches(request, target):
        raise Refused(f"It is no longer known which records {request} has supplied, since it was purged.")


def kept_supplies(request: Request, target: str, **filters: object) -> Iterator[Supply]:
    for kept in KeptKeys.objects.filter(request=request, target=target, **filters).order_by("pk").iterator(1):
        keys = pl.read_parquet(bytes(kept.keys)).to_series()
        yield Supply.of_keys(tuple(kept.fields), keys, Scope(**kept.scope) if kept.scope else None)


def keep_keys(request: Request) -> None:
    """Called before an ended Request's Lines go. If it fails, they go all the same, and an undo says so."""
    if request.dry_run or not request.target_id or not request.started_at:
        return
    try:
        if not (processor := processor_for(request)).has_history:
            return
        targets = dict.fromkeys([str(request.target), *processor.further_targets])
        rows = [row for target in targets for row in _to_keep(processor, target)]
    except Exception as error:
        if is_outage(error):
            raise
        logger.warning("The keys that %s has supplied were not kept: %s", request, explain(error))
        return
    with transaction.atomic(savepoint=False):
        for row in rows:
            row.save()


def keep_left_out(request: Request, keys: pl.Series) -> None:
    """A full feed still has the items that are taken out of its Lines."""
    _stored(request, str(request.target), LEFT_OUT, None, [keys]).save()


def applied_items(line: Line) -> Batch | None:
    """The items of a batch that were committed, and neither rejected nor skipped."""
    if (batch := line.batch()) is None:
        return None
    done = batch.slice(0, line.cursor)
    return done.filter(~done.positions.is_in(line.unapplied)) if line.unapplied else done


def by_fields(batch: Batch, keys: pl.Series) -> Iterator[Supply]:
    """Group the items by the fields that they supply."""
    varying = {f"h{n}": field for n, field in enumerate(batch.fields) if not batch.has(field).all()}
    common = [field for field in batch.fields if field not in varying.values()]
    columns = {"key": keys, "position": batch.positions, "delete": batch.deletes}
    frame = pl.DataFrame(columns | {name: batch.has(field) for name, field in varying.items()})
    for (delete, *has), items in frame.drop_nulls("key").group_by("delete", *varying):
        some = [field for field, present in zip(varying.values(), has, strict=True) if present]
        yield Supply((EVERYTHING,) if delete else (PRESENCE, *common, *some), items.select("key", "position"))


def _in_lines(processor: Processor, target: str) -> Iterator[Supply]:
    for line in list(processor.request.lines.filter(single=False, cursor__gt=0).order_by("pk")):
        if applied := applied_items(line):
            for batch, keys in processor.supplied_to(target, processor.shape.view(applied)):
                yield from by_fields(batch, keys)
    yield from processor.further_supplies(target)


def _has_batches(request: Request, target: str) -> bool:
    """A connector may have applied its items to other targets only."""
    elsewhere = KeptKeys.objects.filter(request=request).exclude(target=target)
    return request.lines.filter(single=False, data__isnull=False).exists() or elsewhere.exists()


def _to_keep(processor: Processor, target: str) -> list[KeptKeys]:
    keys: dict[tuple[tuple[str, ...], Scope | None], list[pl.Series]] = defaultdict(list)
    for supply in _in_lines(processor, target):
        keys[supply.fields, supply.scope].append(supply.items["key"])
    return [_stored(processor.request, target, *kind, parts) for kind, parts in keys.items()]


def _stored(
    request: Request, target: str, fields: tuple[str, ...], scope: Scope | None, keys: Iterable[pl.Series]
) -> KeptKeys:
    # Sorted keys compress several times better.
    pl.concat(keys).sort().to_frame("key").write_parquet(data := io.BytesIO(), statistics=False)
    return KeptKeys(
        request=request,
        target=target,
        fields=list(fields),
        scope=asdict(scope) if scope else None,
        keys=data.getvalue(),
    )
