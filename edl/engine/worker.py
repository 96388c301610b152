"""Doing one piece of work: claim it, run it, and record how it failed if it did."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.db import Error, connections
from django.db.models import F
from django.db.models.functions import Now

from edl.engine import causes, error_lines, readiness, stages
from edl.engine.counts import count
from edl.engine.failures import explain, is_outage
from edl.engine.heartbeat import heartbeat
from edl.engine.leases import Lease, LeaseLost, claim, in_seconds
from edl.engine.steering import hurry
from edl.engine.wakeups import Kind
from edl.engine.windows import LineRun
from edl.errors import LoadbayError, Waiting, is_failure
from edl.logs import about
from edl.models import Cause, Line, OutputContent, Request
from edl.outputs.sending import deliver
from edl.signals import working_for
from edl.states import Move

logger = logging.getLogger("loadbay.engine")

MAX_CRASHES = 5
_LONGEST_PAUSE, _LONGEST_ASKED_PAUSE = 20, 3600


def perform(kind: Kind, pk: int, *, through: float = 0) -> int | None:
    """Do the work if it is ready and free, and return the id of its Request. Any process may call this.

    A Request that turns out to have one Line, of at most `through` items, is taken on to its end.
    """
    ready, related, _, _ = _KINDS[kind]
    if (work := ready().filter(pk=pk).select_related(*related).first()) is None:
        return None
    if not (take_through(work, through) if kind == "request" else _attempt(kind, work)[0]):
        return None
    return pk if kind == "request" else work.request_id


def take_through(request: Request, most_items: float = math.inf) -> bool:
    """Take a ready Request as far as it goes without asking what is next. False if another worker has it."""
    claimed, line = _attempt("request", request)
    if line and line.size <= most_items and _attempt("line", line)[1]:
        request.lease_until, request.crashes, request.pauses = None, 0, 0
        _attempt("request", request)
    return claimed


def _attempt(kind: Kind, work: Any) -> tuple[bool, Any]:
    """Whether the claim succeeded, and what the work returned if it ran to its end."""
    _, _, run, fail = _KINDS[kind]
    if not (lease := claim(work, status=Move.START.destination)):
        return False, None
    request = work if kind == "request" else work.request
    with heartbeat.keeping(lease), _announced(request.organization_id), about(request), suppress(LeaseLost):
        try:
            if work.crashes >= MAX_CRASHES:
                raise LoadbayError(
                    f"Its worker died {work.crashes} times in a row, perhaps for lack of memory."
                )
            return True, run(lease, work)
        except KeyboardInterrupt:
            with suppress(Error):
                lease.release()
            raise
        except Waiting as waiting:
            logger.debug("%s: %s", work, message := explain(waiting))
            lease.release(due_at=in_seconds(waiting.retry_after), error=message)
            if waiting.over():
                hurry(request.pk)
        except BaseException as error:
            if not is_failure(error):
                raise
            drop_broken_connections()
            message = explain(error)
            if is_outage(error) and not (kind == "output" and work.pauses >= settings.LOADBAY_OUTPUT_RETRIES):
                logger.warning("%s pauses: %s", work, message)
                _pause(lease, work.pauses, message, getattr(error, "retry_after", 0))
            else:
                fail(lease, work, message)
    return True, None


@contextmanager
def _announced(organization: int) -> Iterator[None]:
    working_for.send(sender=None, organization=organization)
    try:
        yield
    finally:
        working_for.send(sender=None, organization=None)


def drop_broken_connections() -> None:
    for connection in connections.all(initialized_only=True):
        if (
            connection.connection is not None
            and not connection.in_atomic_block
            and not connection.is_usable()
        ):
            connection.close()


def _pause(lease: Lease, pauses: int, message: str, asked: float) -> None:
    seconds = max(
        min(settings.LOADBAY_FIRST_PAUSE_SECONDS * 2 ** min(pauses, 20), _LONGEST_PAUSE),
        min(asked, _LONGEST_ASKED_PAUSE),
    )
    # If only the reply to its last commit was lost, the work is done and the lease is gone.
    if lease.row.exclude(lease_until=None).exists():
        lease.release(due_at=in_seconds(seconds), pauses=F("pauses") + 1, error=message)


def _run_line(lease: Lease, line: Line) -> bool:
    LineRun(lease, line).run()
    return True


def _fail_line(lease: Lease, line: Line, message: str) -> None:
    """The items that were not committed count as rejected, and wait in the Line for a retry."""
    with lease.transaction():
        count(line.request_id, rejected=0)
        lease.release(status=(Move.VOID if line.carries else Move.FAIL).destination, error=message)
        line.refresh_from_db(fields=["cursor"])
        count(line.request_id, rejected=line.size - line.cursor)
        kind = Cause.Kind.ITEM if line.carries else Cause.Kind.LINE
        digest = causes.note(line.request, kind, message, line.size - line.cursor)
        if line.carries:
            error_lines.carried(line).move(Move.FAIL, error=message, cause=message, digest=digest)
        else:
            lease.row.update(digest=digest)


def _fail_output(lease: Lease, content: OutputContent, message: str) -> None:
    with lease.transaction():
        count(content.request_id, rejected=0)
        digest = causes.note(content.request, Cause.Kind.OUTPUT, message)
        lease.release(status=Move.FAIL.destination, error=message, executed_at=Now(), digest=digest)


_OF_REQUEST = ("request__process", "request__organization")
_KINDS: dict[Kind, tuple[Callable, tuple[str, ...], Callable[[Lease, Any], Any], Callable]] = {
    "request": (readiness.ready_requests, ("process", "organization"), stages.advance, stages.fail),
    "line": (readiness.ready_lines, _OF_REQUEST, _run_line, _fail_line),
    "output": (readiness.ready_outputs, (*_OF_REQUEST, "output"), deliver, _fail_output),
}
