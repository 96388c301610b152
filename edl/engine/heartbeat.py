"""One thread in each process keeps its leases alive, however long an item takes."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import Error, connection

if TYPE_CHECKING:
    from edl.engine.leases import Lease


class Heartbeat:
    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._renewed: dict[Lease, float] = {}
        self._thread: threading.Thread | None = None

    @contextmanager
    def keeping(self, lease: "Lease") -> Iterator[None]:
        with self._lock:
            self._renewed[lease] = time.monotonic()
            if self._thread is None:
                self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
                self._thread.start()
        try:
            yield
        finally:
            with self._lock:
                del self._renewed[lease]

    def leases(self) -> list["Lease"]:
        with self._lock:
            return list(self._renewed)

    def holds(self, model: type, pk: int) -> bool:
        with self._lock:
            return any(lease.model is model and lease.pk == pk for lease in self._renewed)

    def _beat(self) -> None:
        while True:
            time.sleep(0.1)
            now, third = time.monotonic(), settings.LOADBAY_LEASE_SECONDS / 3
            with self._lock:
                if not self._renewed:
                    self._thread = None
                    return
                due = [lease for lease, renewed in self._renewed.items() if now - renewed >= third]
                self._renewed |= dict.fromkeys(due, now)
            for lease in due:
                # With the database away the lease may run out, which is safe.
                with suppress(Error):
                    lease.renew()
            if due:
                connection.close()


heartbeat = Heartbeat()
