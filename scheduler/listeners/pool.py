"""The threads that work on a listener's Requests, so that it needs no other worker."""

import logging
import threading
from collections.abc import Iterator
from contextlib import suppress

from django.db import Error, connections
from django.db.models import QuerySet

from edl.engine import readiness
from edl.engine.failures import explain
from edl.engine.wakeups import Task, tasks
from edl.engine.worker import perform
from edl.models import Request
from edl.states import IN_QUEUE, Stage
from scheduler.models import Listener

logger = logging.getLogger("loadbay.listeners")

#: A thread without work ends after this, and with it its connection to the database.
_IDLE_SECONDS = 3


def unfinished(listener: Listener) -> QuerySet[Request]:
    return Request.objects.filter(stage__in=(*IN_QUEUE, Stage.DELIVER), origin=listener.origin, parked="")


class Pool:
    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        #: Once set, the threads finish what is ready and end.
        self.closing = False
        #: Once set, they begin nothing more.
        self.abandoned = False
        self._changed = threading.Condition()
        self._unused = list(range(listener.pool_size, 0, -1))
        self._idle = 0
        self._taken: set[Task] = set()

    @property
    def running(self) -> bool:
        return len(self._unused) < self.listener.pool_size

    def stir(self) -> None:
        """Have one more thread look for work."""
        with self._changed:
            if self._idle:
                self._changed.notify()
            elif self._unused:
                name = f"{self.listener.prefix}-{(number := self._unused.pop())}"
                threading.Thread(target=self._run, args=[number], name=name, daemon=True).start()

    def close(self) -> None:
        with self._changed:
            self.closing = True
            self._changed.notify_all()

    def _run(self, number: int) -> None:
        try:
            while not self.abandoned and (self._work() or self._wait()):
                pass
        except Error as error:
            logger.warning("Listener %s waits for the database: %s", self.listener, explain(error))
        finally:
            with suppress(Error):
                connections.close_all()
            with self._changed:
                self._unused.append(number)

    def _wait(self) -> bool:
        with self._changed:
            self._idle += 1
            stirred = not self.closing and self._changed.wait(_IDLE_SECONDS)
            self._idle -= 1
            return stirred

    def _work(self) -> bool:
        ready = list(self._ready())
        with self._changed:
            if not (free := [task for task in ready if task not in self._taken]):
                return False
            self._taken.add(task := free[0])
        try:
            if len(free) > 1:
                self.stir()
            perform(task.kind, task.pk)
        finally:
            with self._changed:
                self._taken.discard(task)
        return True

    def _ready(self) -> Iterator[Task]:
        stages = list(unfinished(self.listener).values_list("pk", "stage", "process__has_output")[:500])
        if applying := [pk for pk, stage, _ in stages if stage == Stage.APPLY]:
            yield from tasks("line", readiness.ready_lines().filter(request__in=applying))
        if stages:
            yield from tasks("request", readiness.ready_requests().filter(pk__in=[row[0] for row in stages]))
        if sending := [pk for pk, _, has_output in stages if has_output]:
            yield from tasks("output", readiness.ready_outputs().filter(request__in=sending))
