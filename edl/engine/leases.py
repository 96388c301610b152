"""Leases: one worker at a time, and only the current one's writes count.

Every transaction of a worker ends with `Lease.update`, which finds the row only while the attempt is
still current. So a worker that was frozen, cut off or cancelled rolls back, whatever it has done.
"""

import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Expression, F
from django.db.models.functions import Now

from edl.engine.heartbeat import heartbeat
from edl.engine.rows import update_row
from edl.errors import is_failure
from edl.logs import log_traceback
from edl.models.work import Work, WorkQuerySet

#: SQLite lets waiting writers sleep and try again. Threads of one process can hand over faster.
_sqlite_writer = threading.RLock()

#: A new attempt with no lease: whoever is at work on the row can commit nothing more.
FENCE = {"attempt": F("attempt") + 1, "lease_until": None, "due_at": None, "woken_at": None}
FRESH = FENCE | {"crashes": 0, "pauses": 0}


class LeaseLost(BaseException):
    """Another worker has the work now, or it was cancelled. No processor may swallow this."""


def in_seconds(seconds: float) -> Expression:
    return Now() + timedelta(seconds=seconds)


class Lease:
    def __init__(self, model: type[Work], pk: int, attempt: int) -> None:
        self.model, self.pk, self.attempt = model, pk, attempt
        self.released = False

    @property
    def row(self) -> WorkQuerySet:
        return self.model.objects.filter(pk=self.pk, attempt=self.attempt)

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """A transaction that a successor can end.

        One that need not be `durable` does not wait for the disk. A crash of the database then undoes
        all of it, and the work is done again; any later durable commit takes it along.
        """
        sqlite = connection.vendor == "sqlite"
        released, committed = self.released, []
        queue: AbstractContextManager = _sqlite_writer if sqlite else nullcontext()
        try:
            with queue, transaction.atomic():
                transaction.on_commit(lambda: committed.append(True))
                if not sqlite:
                    lazy = "" if durable else "; SET LOCAL synchronous_commit = off"
                    with connection.cursor() as cursor:
                        cursor.execute(f"SET LOCAL application_name = '{self._tag()}'{lazy}")
                yield
        except BaseException as error:
            if committed and is_failure(error):
                # From a processor's `on_commit`. The work is done, and must not be taken for rolled back.
                return log_traceback(error)
            self.released = released
            raise

    def update(self, **changes: Any) -> None:
        """Change the leased row and renew the lease, or raise LeaseLost."""
        if not self.write(changes):
            raise LeaseLost

    def write(self, changes: Mapping[str, Any], also: Mapping[str, Any] | None = None) -> bool:
        changes = {"lease_until": in_seconds(settings.LOADBAY_LEASE_SECONDS), **changes}
        return update_row(self.model, {"id": self.pk, "attempt": self.attempt, **(also or {})}, changes)

    def release(self, **changes: Any) -> None:
        self.update(**{"due_at": None, "crashes": 0, "pauses": 0, "error": "", **changes}, lease_until=None)
        self.released = True

    def renew(self) -> None:
        self.row.exclude(lease_until=None).update(lease_until=in_seconds(settings.LOADBAY_LEASE_SECONDS))

    def end_transactions(self) -> None:
        """End what this lease's holder has left open. A frozen process would keep its locks for ever."""
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                    " WHERE application_name = %s AND datname = current_database()",
                    [self._tag()],
                )

    def _tag(self) -> str:
        return f"loadbay {self.model._meta.model_name} {self.pk:d} attempt {self.attempt:d}"


def claim(work: Work, **changes: Any) -> Lease | None:
    """Take the lease on work that was found ready, unless a claim or cancel has raised its attempt since."""
    model = type(work)
    if work.lease_until is not None:
        if heartbeat.holds(model, work.pk):
            return None
        Lease(model, work.pk, work.attempt).end_transactions()
        work.crashes += 1
    changes |= {"attempt": work.attempt + 1, "crashes": work.crashes, "woken_at": None}
    if not Lease(model, work.pk, work.attempt).write(changes, also={"lease_until": work.lease_until}):
        return None
    for name, value in changes.items():
        setattr(work, name, value)
    return Lease(model, work.pk, work.attempt)
