"""Celery messages. Each only says "look at this row", so losing or doubling one changes nothing."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from edl.engine import readiness
from edl.engine.leases import in_seconds
from edl.engine.transactions import brief_transaction
from edl.models import Line, OutputContent, Request, Seat
from edl.models.requests import in_queue
from edl.states import Stage

logger = logging.getLogger("loadbay.engine")

SWEEP_QUEUE, SHORT_QUEUE, BATCH_QUEUE = "loadbay.sweep", "loadbay.short", "loadbay.batches"
#: A message that no worker has taken up by then is taken for lost, and sent again.
PATIENCE_SECONDS = min(10, settings.LOADBAY_LEASE_SECONDS)
#: After a failure the broker is left alone for this long, so that callers do not each wait for it.
_REST_SECONDS = PATIENCE_SECONDS / 2
SHORT_ITEMS, _AT_ONCE = 200, 200
#: Messages that seem lost may only stand in a long line, which sending them all again would lengthen.
_AGAIN_AT_ONCE = 32

Kind = Literal["request", "line", "output"]
_MODELS = {"request": Request, "line": Line, "output": OutputContent}
#: Its last column says whether any Request may stand behind this one. One that comes later wakes itself.
_STANDING = """
    SELECT r.stage, r.target_id, r.parked, p.has_output,
        t.last_turn > r.turn OR EXISTS (SELECT 1 FROM edl_seat s WHERE s.request_id = r.id)
    FROM edl_request r JOIN edl_process p ON p.id = r.process_id LEFT JOIN edl_target t ON t.id = r.target_id
    WHERE r.id = %s"""


@dataclass(frozen=True)
class Task:
    kind: Kind
    pk: int
    short: bool


class Broker:
    #: An in-memory broker is worth sending to only in the process whose threads are its workers.
    in_this_process = False
    _resting_until = 0.0

    @classmethod
    def reachable(cls) -> bool:
        if time.monotonic() < cls._resting_until:
            return False
        return cls.in_this_process or not settings.CELERY_BROKER_URL.startswith("memory:")

    @classmethod
    def send(cls, task: str, *arguments: object, queue: str) -> bool:
        """Send a wake-up, and say whether it went. One that did not is left to the sweep."""
        if not cls.reachable():
            return False
        try:
            app = import_string(settings.LOADBAY_CELERY_APP)
            app.send_task(task, arguments, queue=queue, retry=False, expires=10 * PATIENCE_SECONDS)
        except Exception as error:
            cls._resting_until = time.monotonic() + _REST_SECONDS
            logger.warning("The broker took no message (%s). The sweep will follow up.", type(error).__name__)
            return False
        return True


def tasks(kind: Kind, ready: QuerySet) -> Iterator[Task]:
    ready = ready.order_by("pk")
    if kind == "request":
        for pk, size, items in ready.values_list("pk", "input_size", "read")[:_AT_ONCE]:
            yield Task(kind, pk, size <= readiness.SHORT_BYTES and items <= SHORT_ITEMS)
    elif kind == "line":
        for pk, items in ready.values_list("pk", "size")[:_AT_ONCE]:
            yield Task(kind, pk, items <= SHORT_ITEMS)
    else:
        yield from (Task(kind, pk, False) for pk in ready.values_list("pk", flat=True)[:_AT_ONCE])


def wake(kind: Kind, ready: QuerySet) -> None:
    """Send a message for each of these rows that has none on its way."""
    if not Broker.reachable():
        return
    unwoken = Q(woken_at=None) | Q(woken_at__lt=in_seconds(-PATIENCE_SECONDS))
    if not (found := list(tasks(kind, ready.filter(unwoken)))):
        return
    if len(found) > _AGAIN_AT_ONCE:
        found = list({*found[:_AGAIN_AT_ONCE], *tasks(kind, ready.filter(woken_at=None))})
        found.sort(key=lambda task: task.pk)
    rows = _MODELS[kind].objects.filter(pk__in=[task.pk for task in found], lease_until=None)
    # The mark only spares messages, so it waits for no lock.
    with brief_transaction():
        rows.filter(pk__in=rows.select_for_update(skip_locked=True, no_key=True).values("pk")).update(
            woken_at=Now()
        )
    for task in found:
        if not Broker.send("edl.work", kind, task.pk, queue=SHORT_QUEUE if task.short else BATCH_QUEUE):
            return


def wake_request(pk: int) -> None:
    """Wake whatever the latest change to this Request has made ready."""
    if not Broker.reachable():
        return
    with connection.cursor() as cursor:
        cursor.execute(_STANDING, [pk])
        found = cursor.fetchall()
    for stage, target, parked, has_output, followed in found:
        if stage == Stage.APPLY:
            wake("line", readiness.ready_lines_of(pk))
        if stage != Stage.DONE:
            wake("request", readiness.requests_to_wake().filter(pk=pk))
        if has_output:
            wake("output", readiness.ready_outputs())
        if followed and (parked or stage in (Stage.DELIVER, Stage.DONE)):
            wake("request", readiness.next_to_wake(target))
            _wake_across_queues(pk, target)


def _wake_across_queues(pk: int, target: int) -> None:
    """Wake the first Request with a seat in any of this one's queues, and the first of each further queue."""
    seats = Seat.objects.filter(Q(request=pk) | Q(target=target, turn__isnull=False))
    for shared in list(seats.values_list("target", flat=True).distinct()):
        own = in_queue().filter(target=shared).order_by("turn")
        seated = in_queue().filter(seats__target=shared, seats__turn__isnull=False).order_by("seats__turn")
        firsts = [first for rows in (own, seated) for first in rows.values_list("pk", flat=True)[:1]]
        wake("request", readiness.requests_to_wake().filter(pk__in=firsts))


def wake_on_commit(pk: int) -> None:
    transaction.on_commit(lambda: wake_request(pk), robust=True)
