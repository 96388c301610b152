"""Following a failed message: its Error line is tried `retry` more times, and then it is a dead letter.

The message is never submitted a second time. Every try, also that of a dead letter which is sent back,
runs its one Error line. So it is applied at most once, and overwrites no newer values.
"""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Q
from django.utils import timezone

from edl.engine.steering import process_lines, reprocess_request
from edl.engine.transactions import brief_transaction
from edl.models import Request
from edl.states import OPEN, Stage, Status
from scheduler.listeners.dispatch import HELD
from scheduler.listeners.intake import failure_of, messages_of
from scheduler.listeners.outages import LaterTraffic, may_be_outage
from scheduler.models import FailedMessage, Intake, Listener, MessageState
from scheduler.models.messages import IN_LINE, SETTLE

#: The position that stands for all of a Request, and for a message that has a Request to itself.
WHOLE = 0
_AT_ONCE = 500


class Fault(NamedTuple):
    cause: str
    #: The Error line to run again. None where the Request has failed as a whole.
    line: int | None


def faults_of(request: Request) -> dict[int, Fault]:
    """What keeps each item of an ended Request from being applied, by its position."""
    if request.status != Status.ERROR:
        return {}
    if not request.reading:
        return {WHOLE: Fault(request.error, None)}
    faults: dict[int, Fault] = {}
    lines = request.lines.filter(status__in=OPEN)
    for line in lines.filter(single=False):
        fault = Fault(line.error, line.pk) if line.status == Status.ERROR else Fault(request.error, None)
        if batch := line.batch():
            faults |= dict.fromkeys(batch.positions[line.cursor :], fault)
    for pk, position, status, error, cause in lines.filter(single=True).values_list(
        "pk", "position", "status", "error", "cause"
    ):
        if status == Status.ERROR:
            faults[position] = Fault(HELD if cause == HELD else error, pk)
        else:
            faults[position] = Fault(request.error, None)
    return faults


def _fault_at(position: int, faults: dict[int, Fault]) -> Fault | None:
    if position == WHOLE and faults:
        return Fault(faults[min(faults)].cause, None)
    return faults.get(position) or faults.get(WHOLE)


def follow_request(request: Request) -> None:
    """Bring the failed messages in step with a Request, in the transaction that ends it."""
    faults, intake = faults_of(request), Intake.objects.filter(request=request)
    if faults and (first_end := intake.select_related("listener").first()):
        messages = messages_of(first_end)
        new = []
        for number, message in enumerate(messages, 1):
            position = WHOLE if len(messages) == 1 and request.read != 1 else number
            if fault := _fault_at(position, faults):
                failure = failure_of(first_end.listener, request.organization_id, message)
                failure.request, failure.position = request, position
                new.append(_failed(failure, fault, excused=may_be_outage(request, fault.cause)))
        FailedMessage.objects.bulk_create(new, _AT_ONCE)
        _free_behind(new)
        intake.delete()
    elif not intake.delete()[0]:
        _update(request, faults)


def _failed(failure: FailedMessage, fault: Fault, *, excused: bool) -> FailedMessage:
    listener, now = failure.listener, timezone.now()
    failure.cause, failure.failed_at = fault.cause, now
    failure.due_at = now + timedelta(seconds=listener.visibility_timeout)
    if fault.cause == HELD:
        failure.state = MessageState.HELD
    elif excused:
        failure.state = MessageState.RETRYING
    else:
        failure.tries += 1
        failure.state = MessageState.DEAD if failure.tries > listener.retry else MessageState.RETRYING
    return failure


def _update(request: Request, faults: dict[int, Fault]) -> None:
    changed, traffic = [], LaterTraffic(request)
    unsettled = FailedMessage.objects.filter(request=request).exclude(state=MessageState.SETTLED)
    for failure in unsettled.defer("body").prefetch_related("listener"):
        if (fault := _fault_at(failure.position, faults)) is None:
            failure.state = MessageState.SETTLED
            changed.append(failure)
        elif failure.state in IN_LINE and failure.due_at is None:
            excused = may_be_outage(request, fault.cause) and not traffic.speaks_against(failure, fault.line)
            changed.append(_failed(failure, fault, excused=excused))
    unsettled.filter(pk__in=[f.pk for f in changed if f.state == MessageState.SETTLED]).update(**SETTLE)
    FailedMessage.objects.bulk_update(changed, ["state", "cause", "tries", "failed_at", "due_at"], 100)
    _free_behind(changed)


def _free_behind(changed: Sequence[FailedMessage]) -> None:
    """What was held behind a message that is now dead or settled need not wait out its time."""
    if freed := {failure.key for failure in changed if failure.state not in IN_LINE} - {""}:
        held = changed[0].listener.failures.filter(state=MessageState.HELD, due_at__isnull=False)
        held.filter(key__in=freed).update(due_at=timezone.now())


def retry_due(listener: Listener) -> bool:
    """Try again what is due, together with the messages that are held behind it. Say if there was any."""
    waiting = listener.failures.filter(state__in=IN_LINE, due_at__isnull=False, request__stage=Stage.DONE)
    due = waiting.filter(due_at__lte=timezone.now())
    if not due.exists():
        return False
    chosen = waiting.filter(
        Q(pk__in=due.values("pk")) | Q(state=MessageState.HELD, key__in=due.values("key"))
    )
    requests = chosen.order_by("request_id").values_list("request_id", flat=True).distinct()[:_AT_ONCE]
    with brief_transaction():
        for request in locked(requests):
            run_again(request, list(chosen.filter(request=request).defer("body")))
    return True


def locked(requests: Iterable[int]) -> Iterable[Request]:
    """Whoever changes a Request's failed messages locks it first, as its worker does."""
    return Request.objects.select_for_update(no_key=True).filter(pk__in=list(requests)).order_by("pk")


def run_again(request: Request, failures: Sequence[FailedMessage], **changes: Any) -> None:
    """Queue the Error lines of these messages of a locked, ended Request. One that has none is settled."""
    faults = faults_of(request)
    found = {failure.pk: _fault_at(failure.position, faults) for failure in failures}
    failing = {pk: fault for pk, fault in found.items() if fault}
    FailedMessage.objects.filter(pk__in=found.keys() - failing.keys()).update(**SETTLE)
    FailedMessage.objects.filter(pk__in=failing).update(due_at=None, **changes)
    if any(fault.line is None for fault in failing.values()):
        reprocess_request(request)
    elif failing:
        process_lines({fault.line for fault in failing.values() if fault.line})
