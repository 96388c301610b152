"""The processor behind a stream's Requests. Their items are keys, and the records are read when they go."""

import hashlib
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl
from django.conf import settings
from django.db import transaction

from connectors.models import InFlight, Stream, StreamState, Waiting
from connectors.models.streams import PROCESSOR
from connectors.outbound import backlog, clock, following, history, restores, undelivered
from connectors.outbound.calls import Chunk, Sender
from connectors.outbound.contents import keep_calls
from connectors.outbound.destinations.types import Call, Destination, destination_of, limits_of
from connectors.outbound.messages import ACCEPTED, DELIVERED, REFUSED, Message, Plan, plan
from connectors.outbound.shaping import Shaper
from connectors.outbound.status import PAUSED
from datasources.datasets.records import snapshot
from edl.data.batches import Batch
from edl.data.outcomes import Fate, Outcome
from edl.engine.failures import explain
from edl.engine.leases import Lease, LeaseLost
from edl.engine.summaries import summary
from edl.engine.superseding import EVERYTHING
from edl.engine.transactions import brief_transaction
from edl.errors import LoadbayError, NotFound, Refused, Unavailable
from edl.inbox.closing import close_superseded
from edl.models import Line
from edl.processor import Processor
from edl.registry import register
from edl.states import Status

_LONGEST_WAIT_MS = 300_000
_CHANGE = attrgetter("key", "version", "changed", "digest", "deleted")
#: How long a timed-out call might still arrive. That is about as long as TCP goes on resending.
LATEST_ARRIVAL_MS = 900_000
#: After this many pauses for unclear answers, even items that were never tried alone let others go first.
_PAUSES_BEFORE_YIELDING = 5


@register(PROCESSOR)
class SendChanges(Processor):
    label = "Send a stream's changes"
    selectable = False
    key = ("key",)
    line: Line

    @property
    def target(self) -> str:
        if "stream" not in self.request.pinned:
            raise Refused("This Process only serves its stream. Change the records, or send everything.")
        return f"stream:{self.request.pinned['stream']}"

    @cached_property
    def stream(self) -> Stream:
        if found := Stream.objects.filter(pk=self.request.pinned["stream"]).first():
            return found
        raise NotFound("The stream has been deleted.")

    @cached_property
    def destination(self) -> Destination:
        return destination_of(self.stream)

    @property
    def lease(self) -> Lease:
        return Lease(Line, self.line.pk, self.line.attempt)

    def stage(self, batch: Batch) -> Plan:
        stream = self.stream
        try:
            if hindrance := self._hindrance():
                raise hindrance
            if InFlight.objects.filter(stream=stream).exists():
                with self.lease.transaction():
                    self.lease.update()
                    history.recover(stream, self._doubt_until())
            # The set-up may have changed since the Request was made, or the database been restored.
            with brief_transaction():
                following.follow(state := following.locked_state(stream))
            # A root and its children are read as of one moment.
            with snapshot():
                last = history.latest(stream, batch.text("key"))
                shaper = Shaper(stream, self.destination)
                planned = plan(shaper, batch, last, self.line.pk, state.epoch, clock.now())
            if planned.calls:
                self._send(planned.calls)
        except Unavailable:
            raise
        except LoadbayError as error:
            # A fault in the set-up is no item's fault. The stream waits until it is mended.
            raise Unavailable(str(error)) from None
        return planned

    def process_batch(self, planned: Plan) -> Outcome:
        outcome, now, again = Outcome(), clock.now(), []
        sent: list[int] = []
        deleted: list[int] = []
        for message in (*planned.calls, *planned.answered, *planned.held):
            if message.answer == DELIVERED and not (message.outdated or message.makes_way):
                (deleted if message.deleted else sent).append(message.position)
            elif waiting := self._next_try(message, now):
                again.append((message, *waiting))
            else:
                outcome.reject(message.position, message.reply or "", field="key", value=message.key)
        for position, cause in planned.faulty.items():
            outcome.reject(position, cause)
        undelivered.forget(self.stream, planned.keys.filter(outcome.accepts(planned.positions)))
        outcome.mark(Fate.PROCESSED, sent)
        outcome.mark(Fate.DELETED, deleted)
        outcome.mark(Fate.UNCHANGED, planned.unchanged)
        # These count as skipped, and yet make an older Error line of the same record obsolete.
        outcome.mark(Fate.MERGED, planned.filtered)
        self._confirm_later([m for m in (*planned.calls, *planned.answered) if m.doubt_until], now)
        if again:
            outcome.mark(Fate.SKIPPED, [message.position for message, *_ in again])
            outcome.results.append(len(again))
            rows = [
                (m.key, planned.before.get(m.key), changes, m.since, due, attempts, m.forced)
                for m, changes, due, attempts in again
            ]
            backlog.add(self.stream, pl.DataFrame(rows, backlog.SCHEMA, orient="row"), now)
        return outcome

    def supplied(self, applied: Batch) -> Iterable[tuple[Batch, pl.Series]]:
        """An item stands for its whole record, so it leaves no more of an older one than a deletion does."""
        return super().supplied(replace(applied, data=applied.data.with_columns(delete=True)))

    def finish(self) -> None:
        """Close older Error lines now. An item that was refused anew keeps only its newest."""
        request = self.request
        own = request.lines.filter(single=True, status=Status.ERROR).values("key")
        older = Line.objects.filter(target=request.target_id, key__in=own, status=Status.ERROR)
        older.filter(request__arrival__lt=request.arrival).update(superseded=[EVERYTHING], marked=True)
        transaction.on_commit(lambda: close_superseded(before=request), robust=True)

    def respond(self, results: Iterator[Any]) -> str | None:
        if not (again := sum(results)):
            return None
        return f"{summary(self.request)} Back in the backlog, for a later Request: {again:,}."

    def _confirm_later(self, messages: Sequence[Message], now: int) -> None:
        """A call that was given up may yet arrive, over a newer state. So that one is sent once more."""
        recent = [m for m in messages if m.answer == DELIVERED and m.doubt_until + LATEST_ARRIVAL_MS > now]
        rows = [
            (message.key, None, 0, due, due, 0, 1)
            for message in history.after_doubtful_calls(self.stream, recent)
            for due in [message.doubt_until + LATEST_ARRIVAL_MS]
        ]
        if rows:
            backlog.add(self.stream, pl.DataFrame(rows, backlog.SCHEMA, orient="row"), now)

    def _next_try(self, message: Message, now: int) -> tuple[int, int, int] | None:
        """The changes, due time and attempts with which it waits again. None once it has no retry left."""
        first = int(settings.LOADBAY_FIRST_PAUSE_SECONDS * 1000)
        if message.answer == ACCEPTED:
            waited = (now - (message.accepted_at or now)) // 4
            return int(message.outdated), now + min(max(waited, first), _LONGEST_WAIT_MS), message.attempts
        if message.outdated or (message.makes_way and message.answer == DELIVERED):
            return 1, now, 0
        if message.answer != REFUSED:
            due = max(
                message.doubt_until, now + self.stream.setting("grouping_timeout_ms") * bool(message.answer)
            )
            return 1, due, message.attempts
        if message.attempts < self.stream.setting("max_retries"):
            return 0, now + min(first * 2**message.attempts, _LONGEST_WAIT_MS), message.attempts + 1
        return None

    def _send(self, messages: Sequence[Message]) -> None:
        stream, line, state = self.stream, self.line, StreamState.objects.get(stream=self.stream)
        history.spare_successors(stream, messages)
        unsettled = [message for message in messages if not message.answer]
        asked = {message.key for message in messages if message.ticket}
        with self.lease.transaction():
            self.lease.update()
            history.announce(stream, line, [message for message in unsettled if not message.ticket])
        restores.count_round(stream.pk)
        sender = Sender(
            self.destination,
            limits_of(stream),
            self._call,
            self._hindrance,
            first_call_in=(state.next_call - clock.now()) / 1000,
            probing=line.pauses > 0,
        )
        sender.send(unsettled)
        doubt_until = self._doubt_until()
        for message in sender.in_doubt:
            message.doubt_until = doubt_until
        with self.lease.transaction():
            self.lease.update()
            keep_calls(line, [exchange for exchange in sender.exchanges if exchange.call.content])
            news = [m for m in messages if m.answer and not (m.key in asked and m.answer == ACCEPTED)]
            history.record(stream, line, news)
            if sender.limits.rate:
                next_call = clock.now() + int((sender.next_call - time.monotonic()) * 1000) + 1
                StreamState.objects.filter(stream=stream).update(next_call=next_call)
        if (outage := sender.outage) and not (sender.unclear and self._yields(state, bool(sender.queue))):
            if any(exchange.receipt for exchange in sender.exchanges):
                line.pauses = 0  # Work went forward, so the pause is the shortest.
                self.lease.update(pauses=0)
            raise Unavailable(explain(outage), retry_after=getattr(outage, "retry_after", 0))

    def _yields(self, state: StreamState, untried: bool) -> bool:
        """Whether items with only unclear answers go back to the backlog, to be tried beside others."""
        others = (
            backlog.captures_of(state).exists()
            or Waiting.objects.filter(stream=self.stream, changes__gt=0).exists()
        )
        return others and self.line.pauses >= (_PAUSES_BEFORE_YIELDING if untried else 1)

    def _call(self, messages: Chunk) -> Call:
        content = "" if messages[0].ticket else self.destination.encode(messages)
        # With the versions, a record that returns to an earlier state is not taken for a repeat.
        changes = msgspec.json.encode(list(map(_CHANGE, messages)))
        digest = hashlib.sha256(f"{self.stream.origin} {len(content)} ".encode() + changes).digest()
        return Call(
            messages, content, str(uuid.UUID(bytes=digest[:16], version=4)), self.request, self.line.pk
        )

    def _hindrance(self) -> Exception | None:
        if not self.lease.row.exists():
            raise LeaseLost
        paused = StreamState.objects.filter(stream=self.stream, paused=True).exists()
        return Unavailable(PAUSED) if paused else None

    def _doubt_until(self) -> int:
        return clock.now() + int(self.destination.patience * 1000)
