"""The thread that reads one listener's queue: pull, commit, and only then acknowledge."""

import logging
import threading
import time
from contextlib import closing, suppress

from django.conf import settings
from django.db import Error, connections

from edl.data.limits import BATCH_BYTES
from edl.engine.failures import explain
from edl.engine.leases import LeaseLost
from edl.engine.worker import drop_broken_connections
from edl.errors import Refused, is_failure
from edl.states import IN_QUEUE
from scheduler.listeners.addressing import process_named_by
from scheduler.listeners.brokers.logs import LogListenerType
from scheduler.listeners.brokers.types import ListenerType, Message, listener_types
from scheduler.listeners.dead_letters import copy_to_broker, without_returned
from scheduler.listeners.intake import lanes_of, record_new, submit_messages, takes_one_at_a_time
from scheduler.listeners.leases import ReadingLease
from scheduler.listeners.pool import Pool, unfinished
from scheduler.listeners.positions import Position
from scheduler.models import Burst, FailedMessage, Intake, Listener, ListenerState

logger = logging.getLogger("loadbay.listeners")

#: A burst is the pulls that follow one another at once, within these limits.
BURST_SECONDS, BURST_MESSAGES, BURST_REQUESTS = 0.5, 5000, 50
#: With more unfinished Requests for each thread than this, messages are left in the queue.
_BACKLOG = 2
_LONGEST_PAUSE = 10
#: The pause after a burst that emptied the queue, so that a steady trickle makes few Requests.
_LINGER_SECONDS = 0.15


class Reader(threading.Thread):
    def __init__(self, listener: Listener, queue: str, lease: ReadingLease) -> None:
        super().__init__(name=f"{listener.prefix}-reader", daemon=True)
        self.listener, self.queue, self.lease, self.pool = listener, queue, lease, Pool(listener)
        self.stopping = threading.Event()
        #: True while it only waits for a broker, when a stop need not wait for it.
        self.empty_handed = True
        self._reported: tuple[str, str] | None = None
        self._pause = self._copy_at = 0.0
        self._copy_fault = ""

    def run(self) -> None:
        with suppress(LeaseLost):
            while not self.stopping.wait(self._pause):
                try:
                    with closing(listener_types[self.listener.type](self.listener, self.queue)) as broker:
                        self._read(broker)
                except BaseException as error:
                    if not is_failure(error):
                        raise
                    self.empty_handed = True
                    self._pause = min(2 * self._pause or 0.25, _LONGEST_PAUSE)
                    state = ListenerState.FAILED if isinstance(error, Refused) else ListenerState.RECONNECTING
                    with suppress(Error):
                        drop_broken_connections()
                        self._report(state, explain(error))
        self.empty_handed = True
        connections.close_all()

    def _read(self, broker: ListenerType) -> None:
        most = BURST_REQUESTS if takes_one_at_a_time(process_named_by(self.listener)) else BURST_MESSAGES
        broker.connect()
        position = Position(broker, self.lease) if isinstance(broker, LogListenerType) else None
        self._await_other_lanes()
        while not self.stopping.is_set():
            self._copy_dead_letters(broker)
            if messages := self._gather(broker, most):
                self._store(broker, messages, position)
                self._await_backlog()
                if len(messages) % self.listener.max_allowed_pull_size and len(messages) < most:
                    self.stopping.wait(_LINGER_SECONDS)
            self.empty_handed, self._pause = True, 0
            self._report(ListenerState.LISTENING, self._copy_fault)

    def _gather(self, broker: ListenerType, most: int) -> list[Message]:
        size = min(self.listener.max_allowed_pull_size, most)
        # The first pull of a connection does not wait, so that its state is soon known.
        listening = self._reported is not None and self._reported[0] == ListenerState.LISTENING
        wait = min(self.listener.poll_wait, broker.longest_wait) if listening else 0
        if not (messages := broker.pull(size, wait)):
            self.stopping.wait(0.1 if listening and not wait else 0)
            return []
        self.empty_handed = False
        if self.stopping.is_set():
            broker.release(messages)
            return []
        deadline, weight = time.monotonic() + BURST_SECONDS, sum(len(m.body) for m in messages)
        while len(messages) < most and weight < BATCH_BYTES and time.monotonic() < deadline:
            if not (more := broker.pull(min(size, most - len(messages)), 0)):
                break
            messages += more
            weight += sum(len(message.body) for message in more)
        return messages

    def _store(self, broker: ListenerType, messages: list[Message], position: Position | None) -> None:
        listener = self.listener
        try:
            with self.lease.transaction():
                burst, new = record_new(listener, self.queue, messages)
                dead = submit_messages(listener, without_returned(listener, new), lanes_of(listener))
                FailedMessage.objects.bulk_create(dead, 500)
                if position:
                    position.advance(messages)
        except BaseException:
            with suppress(Exception):
                broker.release(messages)
            raise
        self.pool.stir()
        broker.acknowledge(messages)
        logger.debug("Listener %s took %d messages, %d of them new.", listener, len(messages), len(new))
        if burst:
            Burst.objects.filter(pk=burst.pk).update(acknowledged=True)
        if dead and not self._copy_fault:
            self._copy_at = 0

    def _await_backlog(self) -> None:
        self.empty_handed, since = True, time.monotonic()
        most = _BACKLOG * (lanes_of(self.listener) + 1)
        while unfinished(self.listener).count() > most and not self._wait_for_requests(since):
            pass

    def _await_other_lanes(self) -> None:
        """Another pool size puts a key in another lane, where it could overtake its earlier messages."""
        intakes = Intake.objects.filter(
            listener=self.listener, request__stage__in=IN_QUEUE, request__parked=""
        )
        since = time.monotonic()
        while intakes.exclude(lanes__in=(0, lanes_of(self.listener))).exists():
            if self._wait_for_requests(since):
                return

    def _wait_for_requests(self, since: float) -> bool:
        waited = time.monotonic() - since
        if waited > 5:
            self._report(ListenerState.WAITING, "")
        return self.stopping.wait(min(0.05 + waited / 10, 1))

    def _copy_dead_letters(self, broker: ListenerType) -> None:
        """A dead-letter queue that refuses stops nothing else: the letters are safe in the database."""
        if time.monotonic() < self._copy_at:
            return
        self.empty_handed = False
        try:
            more = copy_to_broker(self.listener, broker)
            pause, self._copy_fault = 0 if more else settings.LOADBAY_SWEEP_SECONDS, ""
        except Error:
            raise
        except Exception as error:
            self._copy_fault = f'The dead-letter queue "{broker.dead_letter_queue}" failed: {explain(error)}'
            pause = 3 * _LONGEST_PAUSE
        self._copy_at, self.empty_handed = time.monotonic() + pause, True

    def _report(self, state: ListenerState, detail: str) -> None:
        if (state, detail) != self._reported:
            level = logging.WARNING if detail else logging.INFO
            logger.log(level, "%s", f"Listener {self.listener}: {state.label}. {detail}".strip())
            self.lease.row.update(state=state, detail=detail)
            self._reported = state, detail
