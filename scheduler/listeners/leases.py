"""The lease under which one process reads a listener's queue."""

import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from edl.engine.leases import LeaseLost, in_seconds
from edl.engine.transactions import brief_transaction
from scheduler.models import Listener, ListenerLease, ListenerState


def _free(listener: Listener) -> QuerySet[ListenerLease]:
    ListenerLease.objects.get_or_create(listener=listener)
    return ListenerLease.objects.filter(Q(until=None) | Q(until__lt=Now()), listener=listener)


def report_unread(listener: Listener, state: ListenerState, detail: str) -> None:
    """Say why this process does not read, unless another does."""
    outdated = _free(listener).exclude(state=state, detail=detail)
    if outdated.exists():
        outdated.update(state=state, detail=detail, holder="", until=None)


class ReadingLease:
    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.holder = f"{socket.gethostname()[:150]}:{os.getpid()} {uuid.uuid4().hex[:12]}"
        self.held_here = True

    @property
    def row(self) -> QuerySet[ListenerLease]:
        return ListenerLease.objects.filter(listener=self.listener, holder=self.holder)

    def take(self) -> bool:
        free = _free(self.listener)
        until = in_seconds(settings.LOADBAY_LEASE_SECONDS)
        return free.exists() and bool(
            free.update(holder=self.holder, until=until, state=ListenerState.CONNECTING, detail="")
        )

    def renew(self) -> bool:
        return bool(self.row.update(until=in_seconds(settings.LOADBAY_LEASE_SECONDS)))

    def release(self) -> None:
        self.held_here = False
        self.row.update(holder="", until=None, state=ListenerState.STOPPED, detail="")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Runs only while the lease is ours, and no successor starts before it has ended."""
        with brief_transaction():
            if not self.renew():
                raise LeaseLost
            yield
