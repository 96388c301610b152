"""A Request's own steps: read, start in its turn, finish, and end."""

import logging
from typing import Any

from django.db import transaction
from django.utils import timezone

from edl import suppliers
from edl.data.cells import to_json
from edl.engine import causes, readiness, reading
from edl.engine.counts import count
from edl.engine.deliveries import results_of
from edl.engine.error_lines import gather_retries, leave_error
from edl.engine.failures import explain, failure_of, is_outage
from edl.engine.leases import Lease
from edl.engine.rehearsals import report_of
from edl.engine.summaries import summary
from edl.engine.superseding import catch_up, catch_up_rekeyed
from edl.engine.turns import leave_seats, next_turn
from edl.errors import Held, Hold
from edl.inputs.forgetting import forget_if_not_stored
from edl.models import Cause, Line, Request, Result
from edl.outputs.records import queuing_removals
from edl.processor import Processor, processor_for
from edl.signals import request_ended
from edl.states import Move, Stage, Status
from edl.validations import validations

logger = logging.getLogger("loadbay.engine")


def advance(lease: Lease, request: Request) -> Line | None:
    """Take every step that is due, and release the lease. Return the only Line, if it is new and ready."""
    lines = []
    if request.stage == Stage.READ:
        lines = reading.read(lease, request)
        if request.ahead():
            lease.release()
    if request.stage == Stage.WAIT and not lease.released:
        if reading.catch_up_with_supplier(request):
            lease.update(stage=Stage.READ, read=0, skipped=0)
            request.stage = Stage.READ
            reading.forget_lines(lease, request)
            lines = reading.read(lease, request)
        _start(lease, request)
    if lease.released:
        untouched = request.stage == Stage.APPLY and not request.came_back
        return lines[0] if untouched and len(lines) == 1 else None
    with lease.transaction():
        processor = processor_for(request)
        if request.stage == Stage.APPLY:
            with queuing_removals(processor):
                processor.finish()
        _conclude(lease, processor)
    return None


def fail(lease: Lease, request: Request, message: str) -> None:
    """End the Request in Error as a whole. Whatever was read stays pending, for a retry."""
    if request.stage == Stage.READ:
        reading.forget_lines(lease, request)
    with lease.transaction():
        lease.update()
        causes.note(request, Cause.Kind.REQUEST, message)
        _end(lease, request, Move.FAIL, regardless=True, error=message, response=message)


def announce_end(request: Request, *, regardless: bool = False) -> None:
    """A receiver that raises undoes the end, unless that is `regardless`: the queue must go on some time."""
    if regardless and not request.dry_run:
        _tell_each_receiver(request)
    elif not request.dry_run:
        request_ended.send(sender=Request, request=request)
    transaction.on_commit(lambda: forget_if_not_stored(request), robust=True)


def _tell_each_receiver(request: Request) -> None:
    """Each in a savepoint. With `send_robust`, one failed statement would spoil the whole transaction."""
    receivers, _ = request_ended._live_receivers(Request)
    for receiver in receivers:
        try:
            with transaction.atomic():
                receiver(signal=request_ended, sender=Request, request=request)
        except Exception as error:
            if is_outage(error):
                raise
            logger.error("A receiver failed at the end of %s: %s", request, explain(error))


def _start(lease: Lease, request: Request) -> None:
    processor = processor_for(request)
    if further := _unseated(processor):
        with lease.transaction():
            lease.update()
            return lease.release(turn=next_turn(request, further))
    reading.inspect_again(processor)
    processor.look_ahead()
    request.starting = processor
    if holds := _holds(request):
        request.report = {"holds": [hold._asdict() for hold in holds]}
        lease.update(report=request.report, **_found_out(request))
        if not request.dry_run:
            message = f"Held: {Held(holds)}" + ("" if request.started_at else " Nothing was applied.")
            with lease.transaction():
                lease.update()
                causes.note(request, Cause.Kind.HELD, str(Held(holds)))
                return _end(lease, request, Move.FAIL, held=True, error=message, response=message)
    with lease.transaction(durable=False):
        processor.prepare()
        if request.started_at is None:
            suppliers.learn(request)
        prepared = _found_out(request)
        if not request.came_back and request.attempt <= 2:
            return _begin(lease, request, request.read > 0, **prepared)
        lease.update(**prepared)
    return _begin(lease, request, _gather_the_rest(lease, processor_for(request)))


def _found_out(request: Request) -> dict[str, Any]:
    return {"reading": request.reading, "pinned": request.pinned, "remembered": request.remembered}


def _gather_the_rest(lease: Lease, processor: Processor) -> bool:
    """For a Request that has been here before: ready what is left of it, and say whether anything is."""
    request = processor.request
    if request.came_back and processor.key:
        catch_up(lease, processor)
    unfinished = readiness.unfinished_lines().filter(request=request)
    # Later items of an unfinished batch may supersede the retried ones, which then wait for another turn.
    if not (request.reading["duplicates"] and unfinished.filter(carries=False).exists()):
        catch_up_rekeyed(lease, processor)
        gather_retries(lease, processor)
    return unfinished.exists()


def _begin(lease: Lease, request: Request, has_lines: bool, **changes: Any) -> None:
    request.stage, request.started_at = Stage.APPLY, timezone.now()
    (lease.release if has_lines else lease.update)(
        **changes, stage=request.stage, started_at=request.started_at
    )


def _unseated(processor: Processor) -> set[str]:
    """The further targets that it has come to have since it was submitted."""
    request = processor.request
    if not request.target_id or not (further := set(processor.further_targets)):
        return set()
    return further - {str(request.target), *request.seats.values_list("target__name", flat=True)}


def _holds(request: Request) -> list[Hold]:
    holds: list[Hold] = []
    for validation in validations:
        try:
            validation().on_start(request)
        except Held as held:
            holds += [] if request.released_by else held.holds
    return holds


def _conclude(lease: Lease, processor: Processor) -> None:
    request = processor.request
    # With the lock, a retry or a discard has either happened by now, or will find the Request ended.
    for name, number in count(request.pk, rejected=0).items():
        setattr(request, name, number)
    if _retried_meanwhile(request):
        return lease.release(stage=Stage.WAIT, turn=next_turn(request))
    if request.process.has_output and readiness.unfinished_outputs().filter(request=request).exists():
        return lease.release(stage=Stage.DELIVER)
    if request.dry_run:
        request.report = request.report | report_of(results_of(Result.objects.filter(request=request)))
        lease.update(report=request.report)
    error, response = verdict(processor)
    move = Move.FAIL if error or request.rejected else Move.SUCCEED
    return _end(lease, request, move, error=error, response=response)


def _retried_meanwhile(request: Request) -> bool:
    if request.rejected:
        asked = request.lines.filter(single=False, status=Status.ERROR, due_at__isnull=False)
        if asked.exists():
            leave_error(request, asked, Move.RETRY)
            return True
    return request.pending > 0 and request.lines.filter(single=True, status=Status.INITIAL).exists()


def verdict(processor: Processor) -> tuple[str, str]:
    """The error message and the response of a Request whose work is done."""
    request = processor.request
    failed: list[str] = []
    if request.rejected:
        failed += request.lines.filter(single=False, status=Status.ERROR).values_list("error", flat=True)[:1]
    if request.process.has_output:
        outputs = request.outputs.filter(status=Status.ERROR).values_list("error", flat=True)
        failed += [f"An output failed: {error}" for error in outputs[:1]]
    results = Result.objects.filter(request=request)
    if request.dry_run:
        failed += [f"It would be held: {hold['reason']}" for hold in request.report.get("holds", ())]
    response = None if request.dry_run else processor.respond(results_of(results))
    if request.process.synchronous and failed and (response is None or request.rejected):
        response = " ".join(failed)
    elif response is None:
        response = summary(request, [*filter(None, [processor.remark(results_of(results))]), *failed])
    text = response if isinstance(response, str) else to_json(response)
    return " ".join(failed), text.replace("\0", "␀")


def _end(lease: Lease, request: Request, move: Move, *, regardless: bool = False, **changes: Any) -> None:
    changes |= {"status": move.destination, "stage": Stage.DONE, "executed_at": timezone.now()}
    failure = failure_of(changes["error"], held=changes.get("held", False))
    changes["failure"] = failure if move is Move.FAIL else ""
    lease.release(**changes)
    leave_seats(request)
    for name, value in changes.items():
        setattr(request, name, value)
    announce_end(request, regardless=regardless)
    counts = ", ".join(f"{number} {name}" for name, number in request.counts.items() if number) or "no items"
    transaction.on_commit(lambda: logger.info("%s ended in %s: %s.", request, move.destination.label, counts))
