"""Working on a Request in this process, beside any other workers: for commands and callers who wait."""

import logging
import math
import threading
import time
from collections.abc import Iterator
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

    With `help_others`, work also on what it waits for, which may have no other worker.
    """
    pk = request.pk if isinstance(request, Request) else request
    deadline = float("inf") if timeout is None else time.monotonic() + timeout
    stop = threading.Event()

    def assist() -> None:
        try:
            _work(pk, deadline, stop, help_others, lines_only=True)
        finally:
            connections.close_all()

    assistants = [threading.Thread(target=assist, name="worker", daemon=True) for _ in range(threads - 1)]
    for assistant in assistants:
        assistant.start()
    try:
        latest = _work(pk, deadline, stop, help_others, lines_only=False)
    finally:
        stop.set()
    for assistant in assistants:
        assistant.join()
    wake_request(pk)
    return latest or Request.objects.select_related("process").get(pk=pk)


def _work(
    pk: int, deadline: float, stop: threading.Event, help_others: bool, lines_only: bool
) -> Request | None:
    while not stop.is_set() and time.monotonic() < deadline:
        try:
            request = Request.objects.select_related("process").get(pk=pk)
            if request.stage == Stage.DONE or request.parked:
                return request
            found = _tasks(request, help_others)
            if not any(
                perform(t.kind, t.pk, through=math.inf) for t in found if t.kind == "line" or not lines_only
            ):
                stop.wait(_POLL_SECONDS)
        except Error as error:
            if not is_outage(error):
                raise
            logger.warning("Waiting for the database: %s", explain(error))
            drop_broken_connections()
            stop.wait(1)
    return None


def _tasks(request: Request, help_others: bool) -> Iterator[Task]:
    """What may be ready. `perform` has the last word."""
    if request.stage == Stage.APPLY:
        yield from tasks("line", readiness.ready_lines_of(request.pk))
    yield Task("request", request.pk, short=True)
    if request.stage in (Stage.APPLY, Stage.DELIVER) and request.process.has_output:
        outputs = readiness.ready_outputs()
        yield from tasks("output", outputs if help_others else outputs.filter(request=request))
    if request.stage in (Stage.READ, Stage.WAIT) and help_others and (first := request.ahead().first()):
        while earlier := first.ahead().first():
            first = earlier
        yield from _tasks(first, help_others=False)
