"""An error closes by itself once newer items have supplied everything that it had.

A load only marks the Error lines. They are judged here, apart from it, in short transactions that wait for
no row: whatever is locked keeps its mark, and is taken up the next time.
"""

import logging
import time

from django.db.models import QuerySet

from edl.engine.error_lines import OVERTAKEN, items_of
from edl.engine.failures import explain, is_outage
from edl.engine.superseding import leave_out
from edl.engine.transactions import brief_transaction
from edl.inbox.settling import record, settle, skip_lines
from edl.models import Line, Request
from edl.processor import processor_for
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
    if gone := _obsolete(request, lines.filter(status=Status.ERROR, rekeyed=False)):
        skip_lines(request, Line.objects.filter(pk__in=gone), error=OVERTAKEN)
        record(request, "", "Closed", len(gone), gone)
        settle(request, discarded=False)
    lines.filter(marked=True).update(marked=False)
    return True


def _obsolete(request: Request, lines: QuerySet[Line]) -> list[int]:
    ids, batch, supplied = items_of(lines)
    if ids.is_empty():
        return []
    try:
        with brief_transaction():
            processor = processor_for(request)
            gone = processor.obsolete(batch, supplied)
            return ids.filter(
                ~leave_out(processor.shape, batch, supplied)[1] if gone is None else gone
            ).to_list()
    except Exception as error:
        if is_outage(error):
            raise
        logger.warning(
            "The errors of %s stay open, though newer items have come: %s", request, explain(error)
        )
        return []
