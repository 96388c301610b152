"""Turning what is due into a Request. A stream has one at a time, so an item has one call in flight."""

import polars as pl
from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from connectors.models import Capture, StreamState, Waiting
from connectors.models.streams import MOST_ITEMS
from connectors.outbound import backlog, clock, comparisons, following, lookups
from connectors.outbound.destinations.types import Limits, limits_of
from connectors.outbound.records import Subject, subject_of
from datasources.models import OutsideChange
from edl.engine.submission import submit
from edl.engine.transactions import brief_transaction
from edl.engine.wakeups import SHORT_QUEUE, Broker
from edl.errors import Refused
from edl.models import Request
from edl.models.requests import in_queue

#: A Request records its calls when it ends, so it holds only as many as take some seconds.
_CALLS, _SECONDS = 200, 10
_CELLS = 200_000
#: Rounds of gathering in one transaction.
_ROUNDS = 4
#: How often an idle stream looks for a changed set-up, missing triggers or a restore.
CHECK_EVERY_MS = 5000


def dispatch(stream: int, *, wake: bool = True) -> Request | None:
    """Add a Request for the stream's due items, unless it is paused or has one. Any process may call this."""
    with brief_transaction():
        states = StreamState.objects.select_for_update(no_key=True, of=["self"]).select_related("stream")
        state = states.filter(stream=stream, paused=False).first()
        if state is None or state.stream.open_requests().exists():
            return None
        if (now := clock.now()) - state.checked_at >= CHECK_EVERY_MS:
            StreamState.objects.filter(stream=stream).update(checked_at=now)
        try:
            with transaction.atomic():
                following.follow(state)
            subject, limits = subject_of(state.stream), limits_of(state.stream)
        except Refused:
            return None  # The changes stay, and the stream's page says why.
        if (items := _due_items(state, subject, limits)).is_empty():
            return None
        return submit(
            state.stream.process,
            _as_input(items),
            organization=state.stream.organization,
            name=state.stream.key,
            context={"stream": state.stream.key},
            origin=state.stream.origin,
            pinned={"stream": stream, "since": items["since"].min()},
            wake=wake,
        )


def wake_stream(stream: int) -> None:
    transaction.on_commit(lambda: Broker.send("connectors.dispatch", stream, queue=SHORT_QUEUE), robust=True)


def wake_streams() -> None:
    """Wake each stream that has something to gather or to send, or is due for its check."""
    running = StreamState.objects.filter(paused=False)
    if not running.exists():
        return
    captured = Capture.objects.filter(stream=OuterRef("stream"))
    due = Waiting.objects.filter(stream=OuterRef("stream"), due__lte=(now := clock.now()))
    through = OuterRef("send_through")
    asked = Q(Exists(captured.filter(at__lte=through))) | Q(Exists(due.filter(since__lte=through)))
    anything = Q(Exists(captured)) | Q(Exists(due))
    busy = Q(anything, stream__continuous=True) | Q(asked, stream__continuous=False)
    outside = Q(Exists(OutsideChange.objects.filter(dataset=OuterRef("stream__dataset"))))
    unchecked = Q(checked_at__lte=now - CHECK_EVERY_MS) & ~Q(
        Exists(in_queue().filter(process=OuterRef("stream__process")))
    )
    for stream in running.filter(busy | outside | unchecked | Q(copy_since__isnull=False)).values_list(
        "stream", flat=True
    ):
        wake_stream(stream)


def _due_items(state: StreamState, subject: Subject, limits: Limits) -> pl.DataFrame:
    """Take a Request's worth out of the backlog. No more is gathered than that needs, however much waits."""
    now, most = clock.now(), _request_size(subject, limits)
    if state.stream.connector_id:
        lookups.resolve_some(state, subject)
    for _ in range(_ROUNDS):
        due = backlog.due_of(state, now)[:most].count()
        if due == most or (fresh := _gather(state, subject, now)) is None:
            return backlog.take(state, now, _released(state, now, due, limits.items))
        if (passing := backlog.add_or_pass(state.stream, fresh, now, most - due)).height:
            return pl.concat([backlog.take(state, now, due), passing])
    wake_stream(state.stream_id)
    due = backlog.due_of(state, now)[:most].count()
    return backlog.take(state, now, _released(state, now, due, limits.items))


def _gather(state: StreamState, subject: Subject, now: int) -> pl.DataFrame | None:
    """Captured changes go first, so that a long comparison holds none of them up."""
    comparisons.begin_if_asked(state, now)
    changes = backlog.gather(state, subject, now)
    return comparisons.next_page(state, subject, now) if changes is None else changes


def _as_input(items: pl.DataFrame) -> str:
    """Without the fields that say nothing of any item, which are half of what is stored and read."""
    silent = [name for name in ("attempts", "forced") if not items[name].max()]
    silent += ["before"] if items["before"].is_null().all() else []
    return items.drop(silent).sort("key").write_json()


def _request_size(subject: Subject, limits: Limits) -> int:
    calls = min(_CALLS, int(limits.rate * _SECONDS)) if limits.rate else _CALLS
    fitting = min(MOST_ITEMS, _CELLS // max(len(subject.types), 1)) // limits.items
    return max(min(calls, fitting), 1) * limits.items


def _released(state: StreamState, now: int, due: int, batch: int) -> int:
    """How many of the due items go now: the full batches, and the rest once it has waited long enough."""
    full = due - due % batch
    if full == due:
        return due
    rest = backlog.due_of(state, now).order_by("due").values_list("due", "since", "changes")[full:due]
    overdue = now - state.stream.setting("batch_release_timeout_ms")
    hurried = any(at <= overdue or since <= state.send_through or not changes for at, since, changes in rest)
    return due if hurried else full
