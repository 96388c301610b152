"""Heartbeats in the database, by which any process knows whether workers and beat are alive."""

import os
import socket
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings
from django.db import Error, connection
from django.db.models.functions import Now

from edl.engine.wakeups import BATCH_QUEUE, SHORT_QUEUE, SWEEP_QUEUE
from edl.models import Pulse

#: A worker's roles are the queues that it reads.
QUEUES = (SWEEP_QUEUE, SHORT_QUEUE, BATCH_QUEUE)
BEAT, SWEEP, WATCHER = "beat", "sweep", "watcher"
#: A role that has missed this many heartbeats is gone.
_MISSED = 6
_next: dict[str, float] = {}


def pulse(roles: Iterable[str]) -> None:
    holder = f"{socket.gethostname()}, process {os.getpid()}"
    with suppress(Error):
        Pulse.objects.bulk_create(
            [Pulse(role=role, at=Now(), holder=holder) for role in sorted(roles)],
            update_conflicts=True,
            unique_fields=["role"],
            update_fields=["at", "holder"],
        )


def pulse_if_due(role: str) -> None:
    if time.monotonic() >= _next.get(role, 0):
        _next[role] = time.monotonic() + settings.LOADBAY_PULSE_SECONDS
        pulse([role])


def keep_pulsing(roles: Iterable[str], stop: threading.Event) -> None:
    """For a thread of its own, so that a long item silences no worker."""
    while not stop.is_set():
        pulse(roles)
        connection.close()  # A worker's next fork must not inherit it.
        stop.wait(settings.LOADBAY_PULSE_SECONDS)


@dataclass(frozen=True)
class Pulses:
    #: By role, the seconds since its last heartbeat, and who gave it.
    seen: dict[str, tuple[float, str]]

    @classmethod
    def read(cls) -> "Pulses":
        rows = Pulse.objects.annotate(now=Now()).values_list("role", "at", "now", "holder")
        return cls({role: (max((now - at).total_seconds(), 0), holder) for role, at, now, holder in rows})

    def alive(self, role: str) -> bool:
        return role in self.seen and self.seen[role][0] <= _MISSED * settings.LOADBAY_PULSE_SECONDS

    @property
    def stoppage(self) -> str:
        """Why work is not being done, or "". It names no machine, so anyone may read it."""
        unread = [queue for queue in QUEUES if not self.alive(queue)]
        if len(unread) == len(QUEUES):
            return "No worker is running."
        if unread:
            return f"No worker reads the queue {' or '.join(unread)}."
        if not self.alive(BEAT):
            return "Beat is not running, so nothing is scheduled or tried again."
        return (
            "" if self.alive(SWEEP) else "The sweep does not run: the broker is down, or its worker is busy."
        )
