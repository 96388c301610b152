"""Making a window's calls within the destination's limits, and finding the items that it refuses."""

import random
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from django.db import connections

from connectors.outbound.destinations.types import Call, Destination, Limits, Receipt
from connectors.outbound.messages import ACCEPTED, DELIVERED, REFUSED, UNCONFIRMED, Message
from edl.engine.failures import explain
from edl.errors import Reject
from edl.http import CallRefused
from edl.http.replies import Busy

#: Statuses that may be about the whole destination, or about one item in the call.
_UNCLEAR = (404, 405, 410, 500)
#: So many unclear answers in a row mean an outage: before any call has succeeded, and after.
_FIRST_PATIENCE, _PATIENCE = 4, 24
_GATEWAY_TIMEOUT = 504
_LOOK_SECONDS = 0.2

Chunk = Sequence[Message]


@dataclass
class Exchange:
    call: Call
    receipt: Receipt | None = None
    error: Exception | None = None
    seconds: float = 0

    @property
    def status(self) -> int:
        return self.error.reply.status if isinstance(self.error, CallRefused | Busy) else 0


class Sender:
    """Sets each message's answer. One that is left without was not tried.

    An item is blamed for an unclear answer only if it draws one twice, with another call's success between.
    """

    def __init__(
        self,
        destination: Destination,
        limits: Limits,
        make_call: Callable[[Chunk], Call],
        hindrance: Callable[[], Exception | None],
        *,
        first_call_in: float,
        probing: bool,
    ) -> None:
        self.destination, self.limits, self.make_call = destination, limits, make_call
        self.hindrance, self.probing = hindrance, probing
        #: The calls that the destination took or refused.
        self.exchanges: list[Exchange] = []
        #: Why sending stopped early, and whether an item may have caused it.
        self.outage: Exception | None = None
        self.unclear = False
        #: The messages of calls that may yet arrive.
        self.in_doubt: list[Message] = []
        self.next_call = time.monotonic() + first_call_in
        self.queue: deque[Chunk] = deque()
        self._successes = self._streak = 0
        self._suspects: dict[str, int] = {}
        self._set_aside: list[Exchange] = []
        self._next_look, self._wary = 0.0, False

    def send(self, messages: Chunk) -> None:
        self.queue.extend(self._chunks(messages))
        running: set[Future[Exchange]] = set()
        with ThreadPoolExecutor(self.limits.concurrency, thread_name_prefix="sender") as pool:
            while True:
                # One call goes alone, so that a destination which is down gets no more than that.
                # After an unclear answer they all do, so that successes come between a suspect's tries.
                room = self.limits.concurrency if self.exchanges and not self._wary else 1
                while self.queue and len(running) < room and self._may_call():
                    running.add(pool.submit(self._exchange, self.make_call(self.queue.popleft())))
                if not running:
                    break
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for future in done:
                    self._settle(future.result())
        if self._set_aside and not self.outage:
            self.outage, self.unclear = self._set_aside[-1].error, True

    def _chunks(self, messages: Chunk) -> Iterator[Chunk]:
        together, size = [], self.limits.items
        for message in messages:
            if message.attempts or message.ticket or (message.deleted and self.destination.deletes_alone):
                yield [message]
            else:
                together.append(message)
        yield from (together[start : start + size] for start in range(0, len(together), size))

    def _may_call(self) -> bool:
        while not self.outage:
            if (now := time.monotonic()) >= self._next_look:
                self._next_look, self.outage = now + _LOOK_SECONDS, self.hindrance()
            elif now < self.next_call:
                time.sleep(min(self.next_call, self._next_look) - now)
            else:
                self.next_call = now + (1 / self.limits.rate if self.limits.rate else 0)
                return True
        return False

    def _exchange(self, call: Call) -> Exchange:
        exchange, start = Exchange(call), time.monotonic()
        try:
            if ticket := call.messages[0].ticket:
                exchange.receipt = self.destination.follow(ticket)
            else:
                exchange.receipt = self.destination.send(call)
        except Exception as error:
            exchange.error = error
        finally:
            connections.close_all()
        exchange.seconds = time.monotonic() - start
        return exchange

    def _settle(self, exchange: Exchange) -> None:
        chunk, error = exchange.call.messages, exchange.error
        if exchange.receipt is not None:
            self._take(exchange, exchange.receipt)
        elif chunk[0].ticket:
            self.outage = self.outage or error
        elif isinstance(error, CallRefused | Reject) and exchange.status not in _UNCLEAR:
            self._refuse(exchange)
        else:
            assert error is not None
            said = explain(error)
            for message in chunk:
                message.answer, message.reply = UNCONFIRMED, said
            if exchange.seconds >= self.destination.patience > 0 or exchange.status == _GATEWAY_TIMEOUT:
                self.in_doubt += chunk
            if exchange.status in _UNCLEAR:
                self._investigate(exchange)
            else:
                self.outage = self.outage or error

    def _take(self, exchange: Exchange, receipt: Receipt) -> None:
        chunk = exchange.call.messages
        for message in chunk:
            message.answer, message.reply = DELIVERED, None
        for index, said in receipt.refused.items():
            chunk[index].answer, chunk[index].reply = REFUSED, explain(Reject(said))
        for index, ticket in receipt.tickets.items():
            chunk[index].answer, chunk[index].ticket = ACCEPTED, ticket
        self.exchanges.append(exchange)
        self._successes, self._streak = self._successes + 1, 0
        self.queue.extend(aside.call.messages for aside in self._set_aside)
        self._set_aside.clear()

    def _refuse(self, exchange: Exchange) -> None:
        """Halve a refused batch until the items at fault stand alone."""
        chunk = exchange.call.messages
        self.exchanges.append(exchange)
        if len(chunk) == 1:
            chunk[0].answer, chunk[0].reply = REFUSED, explain(exchange.error)  # type: ignore[arg-type]
        else:
            self.queue.extendleft((chunk[len(chunk) // 2 :], chunk[: len(chunk) // 2]))

    def _investigate(self, exchange: Exchange) -> None:
        chunk, self._streak, self._wary = exchange.call.messages, self._streak + 1, True
        if len(chunk) == 1:
            if self._suspects.setdefault(chunk[0].key, self._successes) < self._successes:
                self._refuse(exchange)
            else:
                self._set_aside.append(exchange)
            if self.probing and not self._successes and self.queue:
                self.queue.rotate(random.randrange(len(self.queue)))
        elif self.probing and self._successes:
            self._refuse(exchange)
        elif self.probing:
            one = random.randrange(len(chunk))
            self.queue.appendleft([chunk[one]])
            self.queue.append([*chunk[:one], *chunk[one + 1 :]])
        patience = _PATIENCE if self._successes else _FIRST_PATIENCE
        if not self.outage and (self._streak >= patience or (len(chunk) > 1 and not self.probing)):
            self.outage, self.unclear = exchange.error, True
