"""What people and jobs do to a stream."""

import time
from contextlib import suppress
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Greatest

from connectors.models import Capture, Stream, StreamState, Waiting
from connectors.outbound import clock, following, status, triggers, undelivered
from connectors.outbound.checks import check_parts
from connectors.outbound.dispatch import dispatch, wake_stream
from connectors.outbound.records import subject_of
from edl.engine.inline import work_on
from edl.engine.steering import hurry, process_lines
from edl.engine.transactions import brief_transaction
from edl.errors import Refused
from edl.states import Status

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Run:
    #: Give this to `send_due` to ask about the same run.
    mark: int
    #: Whether every change up to the mark is delivered, handed over, or waits as an Error line.
    done: bool
    waiting_for: str = ""


def send_due(stream: Stream, mark: int | None = None) -> Run:
    """Have every change until now sent, without waiting for its group or batch. It returns at once.

    The mark is stored in the caller's transaction, and the sending starts from that row alone. So there is
    no moment at which a run has started and its state cannot yet be found.
    """
    with brief_transaction():
        if mark is None:
            _follow(stream)
            mark = clock.now()
            _state(stream).update(send_through=Greatest("send_through", mark))
            grouping = Waiting.objects.filter(stream=stream, since__lte=mark, due__gt=mark, changes__gt=0)
            grouping.update(due=mark)
            wake_stream(stream.pk)
        # Under this lock no change moves on from the captures or the backlog while they are searched.
        state = _state(stream).select_for_update(no_key=True).get()
        unsent = (
            (state.copy_since is not None and state.copy_since <= mark)
            or stream.open_requests().filter(pinned__since__lte=mark).exists()
            or Capture.objects.filter(stream=stream, at__lte=mark).exists()
            or Waiting.objects.filter(
                Q(changes__gt=0) | Q(attempts__gt=0), stream=stream, since__lte=mark
            ).exists()
        )
    if not unsent:
        return Run(mark, True)
    return Run(mark, False, status.PAUSED if state.paused else status.waiting_for(stream))


def drain(stream: Stream, timeout: float, mark: int | None = None) -> Run:
    """`send_due`, with the work done in this process, beside any other workers."""
    deadline, run = time.monotonic() + timeout, send_due(stream, mark)
    while not run.done and (left := deadline - time.monotonic()) > 0:
        if request := dispatch(stream.pk, wake=False) or stream.open_requests().order_by("turn").first():
            work_on(request, timeout=left)
        else:
            time.sleep(_POLL_SECONDS)
        run = send_due(stream, run.mark)
    return run


def pause(stream: Stream) -> None:
    """Changes go on being captured. Calls that are in flight end, and no other begins."""
    _state(stream).update(paused=True)


@brief_transaction()
def resume(stream: Stream) -> None:
    _state(stream).update(paused=False)
    _try_now(stream)


@brief_transaction()
def retry(stream: Stream) -> int:
    """End every wait now, and send the undelivered records again. Return how many of those there are."""
    now = clock.now()
    Waiting.objects.filter(stream=stream, changes=0, since__lte=now).update(due=now)
    failed = status.error_lines(stream).filter(request__status=Status.ERROR)
    count = undelivered.send_again(stream, now, now, but=failed)
    if lines := failed.count():
        process_lines(failed)
    _try_now(stream)
    return count + lines


@brief_transaction()
def send_everything(stream: Stream) -> None:
    """Send every record, whatever the destination is thought to hold."""
    _follow(stream)
    _state(stream).update(filled=True)
    following.send_again(following.locked_state(stream))
    wake_stream(stream.pk)


def confirm_destination(stream: Stream) -> None:
    """Someone has seen to it that the destination holds no record that a restore has lost."""
    _state(stream).update(restored_at=None)


@brief_transaction()
def put_in_force(stream: Stream) -> None:
    """Call this in the transaction that saves a stream and its children. It may raise Refused."""
    check_parts(stream, subject_of(stream))
    if stream.model:
        triggers.install(stream)
    following.follow(following.locked_state(stream))
    _try_now(stream)


def _follow(stream: Stream) -> None:
    """Take account of the set-up as it is stored now. The stream's page tells of a fault in it."""
    with suppress(Refused), transaction.atomic():
        following.follow(following.locked_state(Stream.objects.get(pk=stream.pk)), fully=True)


def _try_now(stream: Stream) -> None:
    for request in stream.open_requests().values_list("pk", flat=True):
        hurry(request)
    wake_stream(stream.pk)


def _state(stream: Stream) -> QuerySet[StreamState]:
    return StreamState.objects.filter(stream=stream)
