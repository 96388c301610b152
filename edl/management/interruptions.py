"""Ctrl-C ends a command, and not its Requests. The person is told how to stop each, and how to go on."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.core.management.base import OutputWrapper
from django.db import Error
from django.db.models.signals import post_save

from edl.engine.stopping import stop_process
from edl.management.command_lines import command_line
from edl.models import Request
from edl.states import UNFINISHED


class Interrupted(KeyboardInterrupt):
    """Ctrl-C came while the command was working on this Request."""

    def __init__(self, request: Request) -> None:
        self.request = request


@contextmanager
def explained(stderr: OutputWrapper) -> Iterator[None]:
    """On Ctrl-C, name the unfinished Requests that the command submitted or followed, and end the process."""
    own: dict[int, Request] = {}

    def note(instance: Request, created: bool, **_: Any) -> None:
        # Workers in this process submit Requests too, such as a stream's. Those are not the person's.
        if created and instance.submitted_by.startswith("loadbay "):
            own[instance.pk] = instance

    post_save.connect(note, sender=Request)
    try:
        yield
    except KeyboardInterrupt as interruption:
        if isinstance(interruption, Interrupted):
            own[interruption.request.pk] = interruption.request
        if not own:
            raise
        try:
            stderr.write("\n".join(["Interrupted.", *_advice(own)]))
        finally:
            stop_process(130)
    finally:
        post_save.disconnect(note, sender=Request)


def _advice(own: dict[int, Request]) -> Iterator[str]:
    unfinished = sorted(own)
    # The interruption may have left the connection in the middle of a statement.
    with suppress(Error):
        found = Request.objects.filter(pk__in=own, status__in=UNFINISHED).order_by("pk")
        unfinished = list(found.values_list("pk", flat=True))
    for request in map(own.__getitem__, unfinished):
        yield (
            f"{request} is not cancelled, and what it has applied stays."
            " A running server finishes it, and so does the next command that has to wait for it."
        )
        yield f"To stop it: {command_line('cancel', request)}"
        yield f"To go on with it: {command_line('load --resume', request)}"
