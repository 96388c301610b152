"""A row that is rejected day after day is one error: the newest reject closes the older ones.

It does so only if it has all that is left of the older item, so that fixing it loses nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl
from django.db.models import Q, QuerySet

from edl.data.batches import Batch
from edl.data.names import folded
from edl.engine.error_lines import items_of
from edl.engine.repeated_rejects import identities, same_process
from edl.engine.turns import newer_requests
from edl.models import Line
from edl.processor import Processor, processor_for
from edl.states import Status

_AT_ONCE = 500


def rejected_again(processor: Processor, lines: QuerySet[Line]) -> set[int]:
    """The ids of those of a Request's Error lines that an open error of a newer Request stands for."""
    request, found = processor.request, set[int]()
    if (fields := processor.identifying_fields) is None:
        return found
    newer = Line.objects.filter(
        target=request.target_id,
        status=Status.ERROR,
        request__in=newer_requests(request).filter(same_process(request)),
    )
    rows = list(lines.values_list("pk", "key", "fingerprint"))
    for start in range(0, len(rows), _AT_ONCE):
        pks, keys, fingerprints = zip(*rows[start : start + _AT_ONCE], strict=True)
        twins = newer.filter(Q(key__in=keys) | Q(fingerprint__in=fingerprints))
        left = {item.pk: item for item in _described(processor, Line.objects.filter(pk__in=pks), fields)}
        for other in list(twins.order_by("-request").values_list("request", flat=True).distinct()):
            theirs = twins.filter(request=other)
            if not left or (first := theirs.first()) is None:
                continue
            has = {
                new.identity: new.fields for new in _described(processor_for(first.request), theirs, fields)
            }
            for item in list(left.values()):
                if item.identity in has and item.unsuperseded <= has[item.identity]:
                    found.add(left.pop(item.pk).pk)
    return found


class _Item(NamedTuple):
    pk: int
    #: Its record, the field at fault, and whether it is a deletion.
    identity: tuple[str | None, str, str, bool]
    fields: set[str]
    #: Those of its fields that no newer item has supplied.
    unsuperseded: set[str]


def _described(processor: Processor, lines: QuerySet[Line], fields: Sequence[str]) -> Iterator[_Item]:
    ids, batch, _ = items_of(lines)
    stored = {pk: rest for pk, *rest in lines.values_list("pk", "key", "field", "superseded")}
    view = processor.shape.view(batch)
    keys = pl.Series([stored[pk][0] for pk in ids], dtype=pl.String)
    rows = processor.as_they_came(view)
    has = _fields_by_position(rows)
    records = identities(view, keys, fields, processor.key)
    for pk, position, delete, record in zip(ids, view.positions, view.deletes, records, strict=True):
        key, field, superseded = stored[pk]
        supplied = {folded(processor.input_field(name) or name) for name in superseded or ()}
        yield _Item(pk, (key, record, field, delete), has[position], has[position] - supplied)


def _fields_by_position(rows: Batch) -> dict[int, set[str]]:
    found: dict[int, set[str]] = defaultdict(set)
    for field in rows.fields:
        for position in rows.positions.filter(rows.has(field)):
            found[position].add(folded(field))
    return found
