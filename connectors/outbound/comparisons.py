"""A comparison takes a stream through every record, and then through every delivered one that is gone.

Each becomes an item like any change, so only a payload that differs from the last delivered one is sent.
"""

import polars as pl
from django.db.models import Min, QuerySet

from connectors.models import Capture, Delivery, Stream, StreamState
from connectors.models.streams import MOST_ITEMS
from connectors.outbound import backlog, clock, history, undelivered
from connectors.outbound.records import Subject, subject_of


def ask_for(stream: Stream, at: int | None = None) -> None:
    """Have a comparison begin, after the one that may be under way. This takes no lock."""
    if subject_of(stream).keys_after(None, 1) or Delivery.objects.filter(stream=stream).exists():
        Capture.objects.create(stream=stream, at=at or clock.now(), size=0, keys="[]")


def asked_for(captures: QuerySet[Capture]) -> QuerySet[Capture]:
    return captures.filter(size=0)


def begin_if_asked(state: StreamState, now: int) -> None:
    if state.copy_since is not None:
        return
    captures = backlog.captures_of(state)
    if not (asked := list(asked_for(captures).values_list("pk", flat=True)[:MOST_ITEMS])):
        return
    state.copy_since, state.copy_of_records = captures.aggregate(at=Min("at"))["at"], state.filled
    state.save(update_fields=["copy_since", "copy_of_records"])
    captures.filter(pk__in=asked).delete()
    if state.filled and not Delivery.objects.filter(stream=state.stream).exists():
        # The first fill reads every record anyway, so these would only be read a second time.
        captures.filter(before=None, size__gt=0).delete()
    undelivered.send_again(state.stream, state.copy_since, now)


def next_page(state: StreamState, subject: Subject, now: int) -> pl.DataFrame | None:
    """The next items of the comparison that is under way, if the stream may send them."""
    since, most = state.copy_since, MOST_ITEMS
    if since is None or not (state.stream.continuous or since <= state.send_through):
        return None
    if state.copy_of_records:
        keys = pl.Series(page := subject.keys_after(state.copy_after, most), dtype=pl.String)
    else:
        keys = subject.usable(pl.Series(page := history.held_after(state, most), dtype=pl.String))
        if state.filled:
            keys = keys.filter(~keys.is_in(subject.existing(keys).implode()))
    state.copy_after = page[-1] if len(page) == most else None
    if len(page) < most:
        state.copy_since, state.copy_of_records = since if state.copy_of_records else None, False
    state.save(update_fields=["copy_since", "copy_after", "copy_of_records"])
    return backlog.due_now(keys.to_frame("key").with_columns(since=since, before=None), now)
