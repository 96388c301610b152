"""An error closes by itself once newer items have supplied everything that it had, or repeat it.

A load only marks the Error lines. They are judged here, apart from it, in short transactions that wait for
no row: whatever is locked keeps its mark, and is taken up the next time.
"""

import logging
import time
from collections.abc import Callable, Collection

from django.db.models import QuerySet

from edl.engine.error_lines import OVERTAKEN, REJECTED_AGAIN, items_of
from edl.engine.failures import explain, is_outage
from edl.engine.superseding import EVERYTHING, leave_out
from edl.engine.transactions import brief_transaction
from edl.inbox.repeats import rejected_again
from edl.inbox.settling import record, settle, skip_lines
from edl.models import Line, Request
from edl.processor import Processor, processor_for
from edl.states import Stage, Status

logger = logging.getLogger("loadbay.engine")

AT_ONCE = 2_000


def closable() -> QuerySet[Request]:
    """The ended Requests that have marked Lines."""
    ended = Request.objects.filter(stage=Stage.DONE)
    return ended.filter(pk__in=Line.objects.filter(marked=True).values("request"))


def close_superseded(seconds: float = float("inf"), before: Request | None = None) -> None:
    """No new step begins after `seconds`. With `before`, only in the older Requests of its target."""
    deadline, requests = time.monotonic() + seconds, closable()
    if before:
        requests = requests.filter(target=before.target_id or 0, arrival__lt=before.arrival)
    for pk in list(requests.order_by("pk").values_list("pk", flat=True)):
        while _step(pk):
            if time.monotonic() > deadline:
                return


@brief_transaction()
def _step(pk: int) -> bool:
    free = Request.objects.select_for_update(no_key=True, skip_locked=True)
    if (request := free.filter(pk=pk, stage=Stage.DONE).first()) is None:
        return False
    marked = request.lines.select_for_update(no_key=True, skip_locked=True).filter(marked=True)
    if not (pks := list(marked.order_by("pk").values_list("pk", flat=True)[:AT_ONCE])):
        return False
    lines = Line.objects.filter(pk__in=pks)
    closed = 0
    for judge, reason in ((_obsolete, OVERTAKEN), (rejected_again, REJECTED_AGAIN)):
        if gone := sorted(_judged(judge, request, lines.filter(status=Status.ERROR, rekeyed=False))):
            closed += skip_lines(request, Line.objects.filter(pk__in=gone), error=reason)
            record(request, "", "Closed", len(gone), gone)
    if closed:
        settle(request, discarded=False)
    lines.filter(marked=True).update(marked=False)
    return True


def _obsolete(processor: Processor, lines: QuerySet[Line]) -> set[int]:
    ids, batch, supplied = items_of(lines)
    gone = processor.obsolete(batch, supplied)
    gone = ~leave_out(processor.shape, batch, supplied)[1] if gone is None else gone
    # An item without a key is marked only by a full feed, which replaces the whole input that it came in.
    keyless = lines.filter(key=None).values_list("pk", "superseded")
    return {*ids.filter(gone), *(pk for pk, superseded in keyless if EVERYTHING in (superseded or ()))}


def _judged(
    judge: Callable[[Processor, QuerySet[Line]], set[int]], request: Request, lines: QuerySet[Line]
) -> Collection[int]:
    if not lines.exists():
        return []
    try:
        with brief_transaction():
            return judge(processor_for(request), lines)
    except Exception as error:
        if is_outage(error):
            raise
        logger.warning(
            "The errors of %s stay open, though newer items have come: %s", request, explain(error)
        )
        return []
