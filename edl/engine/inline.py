"""Working on a Request in this process, beside any other workers: for commands and callers who wait."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any

from django.conf import settings
from django.db import Error, connection, connections

from edl.engine import readiness
from edl.engine.failures import explain, is_outage
from edl.engine.submission import submit
from edl.engine.wakeups import Task, tasks, wake_request
from edl.engine.worker import drop_broken_connections, perform, take_through
from edl.errors import Refused
from edl.models import Organization, Process, Request
from edl.states import Stage

logger = logging.getLogger("loadbay.engine")

_POLL_SECONDS = 0.02
#: In `Request.pinned`: the id of a Request that was added at this one's end, and completes its work.
FOLLOW_UP = "follow_up"


def add_request(process: Process | str, data: Any = None, **options: Any) -> Request:
    """Add a Request, as `submit` does. That of a synchronous Process is run before this returns."""
    if isinstance(process, str):
        options["organization"] = options.get("organization") or Organization.objects.named()
        process = Process.objects.named(process, options["organization"])
    if not process.synchronous:
        return submit(process, data, **options)
    if connection.in_atomic_block:
        raise Refused("A synchronous Request has its own transaction, and cannot be added inside another.")
    request = submit(process, data, **options, wake=False)
    if request.stage == Stage.READ and not request.attempt and not request.parked:
        take_through(request)
        if request.stage == Stage.DONE:
            wake_request(request.pk)
            return request
    return work_on(request, timeout=settings.LOADBAY_SYNCHRONOUS_WAIT_SECONDS, help_others=False)


def work_on(
    request: Request | int, *, threads: int = 1, timeout: float | None = None, help_others: bool = True
) -> Request:
    """Work until the Request ends or is parked, or no new work is to begin after `timeout` seconds.

    With `help_others`, work also on what it waits for and on its follow-up, which may have no other worker.
    """
    pk = request.pk if isinstance(request, Request) else request
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    with _assistants(threads - 1) as at_work:
        latest = _work(pk, deadline, help_others, at_work)
        if latest and help_others and (follow_up := latest.pinned.get(FOLLOW_UP)):
            with suppress(Request.DoesNotExist):  # Retention has removed it.
                _work(follow_up, deadline, help_others, at_work)
    wake_request(pk)
    return latest or _latest(pk)


def _work(pk: int, deadline: float, help_others: bool, at_work: Callable[[int], None]) -> Request | None:
    while time.monotonic() < deadline:
        with _outages_waited_out():
            request = _latest(pk)
            if request.stage == Stage.DONE or request.parked:
                return request
            if not any(
                perform(t.kind, t.pk, through=math.inf) for t in _tasks(request, help_others, at_work)
            ):
                time.sleep(_POLL_SECONDS)
    return None


@contextmanager
def _assistants(count: int) -> Iterator[Callable[[int], None]]:
    """Threads that take the ready Lines of the Request last named to them, and otherwise sleep."""
    named: list[SimpleQueue[int | None]] = [SimpleQueue() for _ in range(count)]
    stop = threading.Event()

    def assist(requests: SimpleQueue[int | None]) -> None:
        try:
            while (request := requests.get()) and not stop.is_set():
                with _outages_waited_out():
                    while not stop.is_set() and any(perform("line", task.pk) for task in _lines(request)):
                        pass
        finally:
            connections.close_all()

    def at_work(request: int) -> None:
        for requests in named:
            if requests.empty():
                requests.put(request)

    threads = [threading.Thread(target=assist, args=[each], name="worker", daemon=True) for each in named]
    for thread in threads:
        thread.start()
    try:
        yield at_work
    finally:
        stop.set()
        for requests in named:
            requests.put(None)
    for thread in threads:
        thread.join()


@contextmanager
def _outages_waited_out() -> Iterator[None]:
    try:
        yield
    except Error as error:
        if not is_outage(error):
            raise
        logger.warning("Waiting for the database: %s", explain(error))
        drop_broken_connections()
        time.sleep(1)


def _lines(request: int) -> list[Task]:
    return list(tasks("line", readiness.ready_lines_of(request)))


def _tasks(request: Request, help_others: bool, at_work: Callable[[int], None]) -> Iterator[Task]:
    """What may be ready. `perform` has the last word."""
    if request.stage == Stage.APPLY:
        if len(lines := _lines(request.pk)) > 1:
            at_work(request.pk)
        yield from lines
    yield Task("request", request.pk, short=True)
    if request.stage in (Stage.APPLY, Stage.DELIVER) and request.process.has_output:
        outputs = readiness.ready_outputs()
        yield from tasks("output", outputs if help_others else outputs.filter(request=request))
    if request.stage in (Stage.READ, Stage.WAIT) and help_others:
        first = request
        while earlier := first.ahead():
            first = _latest(earlier)
        if first is not request:
            yield from _tasks(first, False, at_work)


def _latest(pk: int) -> Request:
    return Request.objects.select_related("process").get(pk=pk)
