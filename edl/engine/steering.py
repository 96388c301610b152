"""What people do to a Request: process it again, discard it, cancel it. And parking, for other apps."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from django.db.models import Count, QuerySet
from django.utils import timezone

from edl.engine import causes, readiness
from edl.engine.error_lines import leave_error
from edl.engine.leases import FENCE, FRESH
from edl.engine.stages import announce_end
from edl.engine.transactions import brief_transaction
from edl.engine.turns import leave_seats, next_turn
from edl.engine.wakeups import wake_on_commit
from edl.errors import NotFound, Refused
from edl.models import Cause, Line, Request, Result
from edl.models.requests import FATES
from edl.states import IN_QUEUE, Move, Stage, Status


def reprocess_request(request: Request | int, only_errors: bool = True) -> Request:
    """Run again what failed, or else everything, from the stored input. No newer value is overwritten."""
    with _steering(request, Move.RETRY if only_errors else Move.REPROCESS, "processed again") as locked:
        if locked.dry_run:
            raise Refused(f"{locked} is a dry run. Apply it, or make another.")
        if only_errors and locked.reading:
            retry(locked, locked.lines.all(), locked.outputs.all())
        else:
            _start_over(locked)
    return locked


def process_lines(lines: Iterable[Line | int] | QuerySet[Line]) -> list[Request]:
    """Run these Error lines again, and return their Requests."""
    chosen: Any = lines
    if not isinstance(lines, QuerySet):
        chosen = Line.objects.filter(pk__in=[getattr(line, "pk", line) for line in lines])
    errors = chosen.filter(status__in=Move.RETRY.sources).order_by()
    if not (pks := sorted(errors.values_list("request", flat=True).distinct())):
        raise Refused("Only a Line in Error can be processed again.")
    requests = []
    with brief_transaction():
        for pk in pks:
            with while_open(pk, "processed again") as locked:
                retry(locked, Line.objects.filter(pk__in=errors.filter(request=pk).values("pk")))
            requests.append(locked)
    return requests


def process_line(line: Line | int) -> Request:
    return process_lines([line])[0]


def retry(locked: Request, lines: Any, outputs: Any = None) -> None:
    """Run these Lines and outputs of a locked Request again. One that is running takes another turn."""
    running = locked.status != Status.ERROR
    if running:
        # A batch would run at once, before it has caught up with newer items. The turn's end frees it.
        lines.filter(single=False, status=Status.ERROR).update(due_at=timezone.now())
        lines = lines.filter(single=True)
    leave_error(locked, lines, Move.RETRY)
    if outputs is not None:
        move_failed_outputs(locked, outputs, Move.RETRY)
    if not running:
        _requeue(locked, Move.RETRY, Stage.WAIT)


def move_failed_outputs(locked: Request, outputs: Any, move: Move) -> None:
    causes.take_off(locked, outputs.filter(status=Status.ERROR), Count("pk"))
    outputs.move(move, digest=None, **FRESH)


def while_open(request: Request | int, done: str) -> AbstractContextManager[Request]:
    """A transaction that has locked a Request which is unfinished or in Error."""
    return _steering(request, Move.VOID, done)


def release_request(request: Request | int, by: str) -> Request:
    """Process a held Request anyway. It leaves alone what newer Requests have supplied meanwhile."""
    with _steering(request, Move.RETRY, "released") as locked:
        if not locked.held:
            raise Refused(f"{locked} is not held.")
        _requeue(locked, Move.RETRY, Stage.WAIT, released_by=by[:200] or "someone")
    return locked


def discard_request(request: Request | int) -> Request:
    """Void a Request in Error. What it has applied stays."""
    with _steering(request, Move.DISCARD, "discarded") as locked:
        _void(locked, Move.DISCARD, "Discarded.")
    return locked


def cancel_request(request: Request | int) -> Request:
    """Void a Request that is queued, running or in Error. The window that is running does not commit."""
    with _steering(request, Move.VOID, "cancelled") as locked:
        _void(locked, Move.VOID, "Cancelled.")
    return locked


def park(request: Request | int, reason: str) -> None:
    """Take an unfinished Request out of its queue until `resume`. Later Requests go ahead of it."""
    with _steering(request, Move.START, "parked") as locked:
        if locked.stage in IN_QUEUE:
            stage = Stage.READ if locked.stage == Stage.READ else Stage.WAIT
            _row(locked).update(parked=reason, stage=stage, **FENCE)
            readiness.unfinished_lines().filter(request=locked).update(**FENCE)
            _unload_carriers(locked)


def resume(request: Request | int) -> None:
    """Put a parked Request at the end of its queue. It leaves alone what newer items have supplied."""
    with _steering(request, Move.START, "resumed") as locked:
        if locked.parked:
            _row(locked).update(parked="", turn=next_turn(locked), **FRESH)


def hurry(request: int) -> None:
    """End a Request's pauses now, because what it waited for has come."""
    parts = Request.objects.filter(pk=request), readiness.unfinished_lines().filter(request=request)
    if sum(rows.filter(due_at__isnull=False).update(due_at=None) for rows in parts):
        wake_on_commit(request)


@contextmanager
def _steering(request: Request | int, move: Move, done: str) -> Iterator[Request]:
    pk = request.pk if isinstance(request, Request) else request
    with brief_transaction():
        if (locked := Request.objects.select_for_update(no_key=True).filter(pk=pk).first()) is None:
            raise NotFound(f"There is no Request {pk}.")
        if not locked.can(move):
            allowed = " or ".join(status.label for status in move.sources)
            raise Refused(
                f"{locked} is in {locked.get_status_display()}. Only one in {allowed} can be {done}."
            )
        yield locked
        locked.refresh_from_db()
        wake_on_commit(pk)


def _row(request: Request) -> Any:
    return Request.objects.filter(pk=request.pk)


def _requeue(request: Request, move: Move, stage: Stage, **changes: Any) -> None:
    changes |= {"stage": stage, "error": "", "response": "", "executed_at": None, "held": False}
    request.causes.filter(kind__in=(Cause.Kind.REQUEST, Cause.Kind.HELD)).delete()
    _unload_carriers(request)
    _row(request).move(move, turn=next_turn(request), **changes, **FRESH)


def _unload_carriers(request: Request) -> None:
    """Hand retried items back to their own Lines, where newer items can mark them."""
    carriers = readiness.unfinished_lines().filter(request=request, carries=True)
    request.lines.filter(single=True, status=Status.PROCESSING).update(status=Status.INITIAL, carrier=None)
    carriers.move(Move.CANCEL)


def _start_over(request: Request) -> None:
    if request.process.has_input and not request.input_reference:
        raise Refused(f"The input of {request} is not stored, so it cannot be read again. Submit it anew.")
    request.lines.all().delete()
    request.causes.all().delete()
    Result.objects.filter(request=request).delete()
    request.outputs.move(Move.VOID)
    changes: dict[str, Any] = dict.fromkeys(("read", "removed", "read_share", *FATES), 0)
    if not request.reading:
        # It could not be read, so the Process's options may have been mended since.
        changes["format_options"] = request.format_options | request.process.format_options
        changes["format"] = request.format or request.process.format
    _requeue(request, Move.REPROCESS, Stage.READ, reading={}, **changes)


def _void(request: Request, move: Move, response: str) -> None:
    if request.stage == Stage.READ:
        request.lines.all().delete()
    request.causes.all().delete()
    request.lines.move(Move.VOID, key=None, fingerprint=None, digest=None, **FENCE)
    request.outputs.move(Move.VOID, **FENCE)
    _row(request).move(
        move,
        stage=Stage.DONE,
        parked="",
        held=False,
        error=request.error if request.stage == Stage.DONE else "",
        executed_at=request.executed_at or timezone.now(),
        response=f"{response} {request.response}".strip(),
        skipped=request.skipped + request.rejected + request.pending,
        rejected=0,
        **FENCE,
    )
    leave_seats(request)
    request.refresh_from_db()
    announce_end(request, regardless=True)
