"""Purging what settled Requests stored, once it is old. A Request that is unfinished or in Error stays whole.

Each step is one short transaction, so a purge can stop, or die, anywhere and go on another time.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django.utils import timezone

from edl.engine.failures import explain
from edl.engine.supplies import LEFT_OUT, keep_keys
from edl.inputs import forgetting
from edl.inputs.locations import StorageLocation, storage_locations
from edl.models import KeptKeys, Line, OutputContent, Request, Result, Seat
from edl.models.requests import in_queue
from edl.states import OPEN, Stage

logger = logging.getLogger("loadbay.retention")

#: Rows in one transaction. A Line or an output may hold megabytes.
LARGE_ROWS, SMALL_ROWS = 200, 5_000
#: An input is stored before its Request, and a slow upload must not be taken for an orphan.
_ORPHANED_AFTER = timedelta(days=1)

#: Each does some work, and yields how many things it has removed.
Steps = Iterator[int]


@dataclass
class Purged:
    counts: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)
    finished: bool = True


def purge(seconds: float = float("inf")) -> Purged:
    """Purge what is due. No new step begins after `seconds`. A part that fails stops no other."""
    purged, deadline = Purged(), time.monotonic() + seconds
    for noun, steps in _parts():
        try:
            for removed in steps():
                purged.counts[noun] += removed
                if time.monotonic() >= deadline:
                    purged.finished = False
                    return purged
        except Exception as error:
            purged.failures.append(f"Some {noun} were not purged: {explain(error)}")
    return purged


def _parts() -> Iterator[tuple[str, Callable[[], Steps]]]:
    for location in storage_locations:
        if not location.keeps:
            yield "inputs", partial(_left_by_a_crash, location)
        yield "inputs", partial(_inputs, location)
    yield "outputs", _outputs
    yield "Lines", partial(_lines, Line)
    for model in (Result, *_marked("goes_with_lines")):
        yield "results", partial(_lines, model)
    for model in _marked("is_history"):
        yield "history rows", partial(_history, model)
    yield "history rows", _kept_keys
    for model in apps.get_models():
        # A model that knows best which of its rows are old brings its own steps.
        if steps := getattr(model, "purge_steps", None):
            yield "history rows", steps
    yield "Requests", _requests
    for location in storage_locations:
        yield "orphaned inputs", partial(_orphans, location)


def _marked(flag: str) -> list[type[Model]]:
    """A model with a foreign key `request` has itself purged by setting one of two flags."""
    return [model for model in apps.get_models() if getattr(model, flag, False)]


def _due(days: int) -> QuerySet[Request]:
    """The settled Requests that ended more than `days` ago. No part outlives its Request, and 0 is never."""
    limits = [limit for limit in (days, settings.LOADBAY_KEEP_REQUEST_DAYS) if limit > 0]
    if not limits:
        return Request.objects.none()
    ended_before = timezone.now() - timedelta(days=min(*limits, 100_000))
    return Request.objects.filter(stage=Stage.DONE, executed_at__lt=ended_before).exclude(
        status__in=OPEN, dry_run=False
    )


def _has(model: Any) -> Exists:
    return Exists(model._base_manager.filter(request=OuterRef("pk")))


def _each(requests: QuerySet[Request]) -> Iterator[int]:
    last = 0
    while pks := list(requests.filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:LARGE_ROWS]):
        yield from pks
        last = pks[-1]


def _drain(requests: QuerySet[Request], step: Callable[[Request], int]) -> Steps:
    """Repeat the step on each Request while it still matches. The lock holds off anyone who steers it."""
    for pk in _each(requests):
        while True:
            with transaction.atomic():
                locked = requests.select_for_update(no_key=True, of=["self"]).filter(pk=pk).first()
                removed = step(locked) if locked else 0
            yield removed
            if not removed:
                break


def _delete_some(model: Any, request: Request, most: int) -> int:
    rows = model._base_manager
    return rows.filter(
        pk__in=list(rows.filter(request=request).values_list("pk", flat=True)[:most])
    ).delete()[0]


def _inputs(location: type[StorageLocation]) -> Steps:
    due = _due(settings.LOADBAY_KEEP_INPUT_DAYS).filter(storage_location=location.search_key)
    for pk in _each(stored := due.exclude(input_reference="")):
        # The Request lets go first: what it still names must be there for a reprocess.
        for reference in stored.filter(pk=pk).values_list("input_reference", flat=True):
            if stored.filter(pk=pk).update(input_reference=""):
                try:
                    location().delete(reference)
                except Exception:
                    Request.objects.filter(pk=pk).update(input_reference=reference)
                    raise
                yield 1


def _left_by_a_crash(location: type[StorageLocation]) -> Steps:
    """Also the items that had to stay when their Request ended, because open work needed them."""
    filled = Line.objects.filter(request=OuterRef("pk"), data__isnull=False).exclude(status__in=OPEN)
    ended = Request.objects.filter(stage=Stage.DONE, storage_location=location.search_key)
    left = ended.filter(~Q(input_reference="") | Q(Exists(filled) & ~forgetting.still_needed()))
    for pk in _each(left):
        for request in left.filter(pk=pk):
            forgetting.forget_if_not_stored(request)
            yield 1


def _outputs() -> Steps:
    due = _due(settings.LOADBAY_KEEP_OUTPUT_DAYS).filter(_has(OutputContent))
    return _drain(due, lambda request: _delete_some(OutputContent, request, LARGE_ROWS))


def _lines(model: Any) -> Steps:
    def step(request: Request) -> int:
        forgetting.note_items_gone(request)
        return _delete_some(model, request, LARGE_ROWS)

    due = _due(settings.LOADBAY_KEEP_LINE_DAYS)
    due = due.filter(_has(model), ~forgetting.still_needed())
    for pk in _each(due):
        if model is Line:
            _keep_keys_once(pk)
        yield from _drain(due.filter(pk=pk), step)


def _keep_keys_once(pk: int) -> None:
    """Outside the transactions that remove the Lines, since it reads them all."""
    kept = KeptKeys.objects.filter(request=pk).values_list("fields", flat=True)
    if all(tuple(fields) == LEFT_OUT for fields in kept):
        for request in Request.objects.filter(pk=pk):
            keep_keys(request)


def _kept_keys() -> Steps:
    """They only stood in for Lines, so they are not counted again."""
    due = _due(settings.LOADBAY_KEEP_HISTORY_DAYS).filter(_has(KeptKeys), ~_has(Line))
    return (0 for _ in _drain(due, lambda request: _delete_some(KeptKeys, request, SMALL_ROWS)))


def _history(model: Any) -> Steps:
    def step(request: Request) -> int:
        Request.objects.filter(pk=request.pk).update(history_purged_at=timezone.now())
        return _delete_some(model, request, SMALL_ROWS)

    # What is at work on the same target may be an undo, which must find all of the history or be refused.
    at_work = Exists(in_queue().filter(target=OuterRef("target"), stage=Stage.APPLY))
    return _drain(_due(settings.LOADBAY_KEEP_HISTORY_DAYS).filter(_has(model), ~at_work), step)


def _requests() -> Steps:
    def step(request: Request) -> int:
        try:
            with transaction.atomic():
                _end_older_history(request)
                request.delete()
        except IntegrityError:
            logger.debug("%s stays, since something protects it.", request)
            return 0
        return 1

    remains = [_has(model) for model in (Line, Result, OutputContent, *_marked("is_history"))]
    return _drain(_due(0).filter(*(~part for part in remains), input_reference=""), step)


def _end_older_history(request: Request) -> None:
    """An older Request that outlasts this one can no longer be undone, not knowing what this one supplied."""
    for place in request.places() if request.updated or request.unchanged else ():
        older = {"target": place.target_id, "arrival__lt": place.arrival}
        seated = Seat.objects.filter(**older).values("request")
        for requests in (Request.objects.filter(**older), Request.objects.filter(pk__in=seated)):
            requests.filter(history_purged_at=None).exclude(started_at=None).update(
                history_purged_at=timezone.now()
            )


def _orphans(location: type[StorageLocation]) -> Steps:
    storage, moment = location(), timezone.now() - _ORPHANED_AFTER
    references = iter(storage.references())
    while some := set(islice(references, 500)):
        named = Request.objects.filter(input_reference__in=some).values_list("input_reference", flat=True)
        orphans = [
            reference for reference in some.difference(named) if storage.saved_before(reference, moment)
        ]
        for reference in orphans:
            storage.delete(reference)
        yield len(orphans)
