"""Working on a Request for someone at a terminal: its progress, Ctrl-C, and what went wrong."""

import gc
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.core.management.base import OutputWrapper
from django.db import Error, connection, connections

from edl.engine.inline import work_on
from edl.engine.readiness import SHORT_BYTES
from edl.engine.summaries import waiting_for
from edl.inbox.closing import close_superseded
from edl.management.interruptions import Interrupted
from edl.models import Request
from edl.states import Stage, Status

ERRORS_SHOWN = 5
_MOST_THREADS = 4
_LOOK_SECONDS = 0.25
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def follow(request: Request, stderr: OutputWrapper) -> Request:
    """Work until the Request ends or is parked."""
    threads = 1 if request.input_size < SHORT_BYTES else min(max(os.cpu_count() or 1, 2), _MOST_THREADS)
    if connection.vendor == "sqlite":  # It has one writer. A second thread prepares the next window.
        threads = min(threads, 2)
    gc.freeze()  # What has been imported stays, so the collector need not walk through it again and again.
    try:
        with _watched(request.pk, stderr):
            request = work_on(request, threads=threads)
            close_superseded(before=request)  # There may be no server to do it.
            return request
    except KeyboardInterrupt:
        raise Interrupted(request) from None


def report(request: Request, stderr: OutputWrapper) -> None:
    """Show the first few messages of the Lines in Error."""
    errors = request.lines.filter(status=Status.ERROR).order_by("position").values_list("error", flat=True)
    messages = list(errors[: ERRORS_SHOWN + 1])
    for message in messages[:ERRORS_SHOWN]:
        if message not in request.response:
            stderr.write(printable(message))
    if len(messages) > ERRORS_SHOWN:
        stderr.write(f"The admin shows the other {errors.count() - ERRORS_SHOWN:,} under {request}.")


def printable(text: str) -> str:
    """A file's control characters must not drive the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def response_of(request: Request) -> str:
    """For a terminal. It may be a processor's own text or JSON, so it keeps its lines and its letters."""
    text = request.response or f"{request} is parked: {request.parked}"
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


@contextmanager
def _watched(pk: int, stderr: OutputWrapper) -> Iterator[None]:
    done = threading.Event()
    watcher = threading.Thread(target=_watch, args=(pk, stderr, done), name="progress", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join(2)


def _watch(pk: int, stderr: OutputWrapper, done: threading.Event) -> None:
    show = _draw_bar if stderr.isatty() else _name_waits
    try:
        if not done.wait(_LOOK_SECONDS):
            show(_states(pk, done), stderr)
    finally:
        connections.close_all()


def _states(pk: int, done: threading.Event) -> Iterator[Request]:
    while True:
        # The work itself reports a database that is away.
        with suppress(Error):
            yield Request.objects.defer("reading").get(pk=pk)
        if done.wait(_LOOK_SECONDS):
            return


def _wait_of(request: Request) -> str:
    with suppress(Error):
        return waiting_for(request) if request.stage == Stage.WAIT else ""
    return ""


def _name_waits(states: Iterator[Request], stderr: OutputWrapper) -> None:
    said = ""
    for request in states:
        if (wait := _wait_of(request)) and wait != said:
            stderr.write(said := wait, str)


def _draw_bar(states: Iterator[Request], stderr: Any) -> None:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(*columns, console=Console(file=stderr._out), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("", total=None)
        for request in states:
            text, share = _wait_of(request) or request.get_stage_display(), request.read_share
            if request.read:
                settled = request.read - request.pending
                text, share = f"{text} {settled:,} of {request.read:,}", settled / request.read
            # A task that has once been complete keeps its clock stopped.
            bar.update(task, description=text, total=1, completed=min(share, 0.999), refresh=True)
