"""Keeping this process's readers in step with the listeners in the database."""

import logging
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import Error
from django.forms import model_to_dict

from edl.engine.failures import explain
from edl.engine.worker import drop_broken_connections
from edl.errors import LoadbayError, Refused
from scheduler.listeners.failures import retry_due
from scheduler.listeners.leases import ReadingLease, report_unread
from scheduler.listeners.pool import unfinished
from scheduler.listeners.purging import purge
from scheduler.listeners.reader import Reader
from scheduler.listeners.readiness import mode_faults, queue_of, switched_off
from scheduler.models import Listener, ListenerState, Setup
from scheduler.settings.log_levels import refresh_log_levels

logger = logging.getLogger("loadbay.listeners")

_PURGE_SECONDS = 10


class Supervisor:
    """Takes the lease of each listener that no other process reads. With `only`, of those ids alone."""

    def __init__(self, only: Collection[str] = ()) -> None:
        self.only = only
        self.readers: dict[int, Reader] = {}
        #: The readers that have been told to stop, each with the time at which it is given up.
        self.leaving: dict[Reader, float] = {}
        self._said: set[str] = set()
        self._purged = 0.0

    def run(self, stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                try:
                    self.look()
                except Error as error:
                    logger.warning("The listeners wait for the database: %s", explain(error))
                    drop_broken_connections()
                stop.wait(settings.LOADBAY_SWEEP_SECONDS)
        finally:
            for pk in list(self.readers):
                self._dismiss(pk)
            while self.leaving:
                self._see_off()
                time.sleep(0.05)

    def look(self) -> None:
        refresh_log_levels()
        # Most installations have no listener. The first look still reports the modes.
        if self._purged and not (self.readers or self.leaving or Listener.objects.exists()):
            return
        setup, listeners = Setup.current(), Listener.objects.select_related("organization__client").in_bulk()
        faults = mode_faults(setup)
        for pk, reader in list(self.readers.items()):
            now = listeners.get(pk)
            changed = not now or switched_off(now, setup) or _settings(now) != _settings(reader.listener)
            if changed or not reader.is_alive() or not reader.lease.renew():
                self._dismiss(pk)
        self._see_off()
        for pk, listener in listeners.items():
            try:
                if pk not in self.readers and (not self.only or listener.key in self.only):
                    self._start(listener, setup)
                if pk in self.readers and (retry_due(listener) or unfinished(listener).exists()):
                    self.readers[pk].pool.stir()
            except LoadbayError as error:
                faults.append(f"Listener {listener}: {error}")
        for fault in faults:
            if fault not in self._said:
                logger.error("%s", fault)
        self._said = set(faults)
        if time.monotonic() - self._purged > _PURGE_SECONDS:
            self._purged = time.monotonic()
            for listener in listeners.values():
                purge(listener)

    def _start(self, listener: Listener, setup: Setup) -> None:
        if reason := switched_off(listener, setup):
            return report_unread(listener, ListenerState.STOPPED, reason)
        try:
            queue = queue_of(listener)
        except Refused as error:
            report_unread(listener, ListenerState.FAILED, str(error))
            raise
        if (lease := ReadingLease(listener)).take():
            self.readers[listener.pk] = Reader(listener, queue, lease)
            self.readers[listener.pk].start()

    def _dismiss(self, pk: int) -> None:
        reader = self.readers.pop(pk)
        reader.stopping.set()
        reader.pool.close()
        self.leaving[reader] = time.monotonic() + reader.listener.shutdown_timeout

    def _see_off(self) -> None:
        """A successor may read as soon as this one has stored its last burst. The turns keep the order."""
        for reader, deadline in list(self.leaving.items()):
            reader.join(0.6 if reader.lease.held_here else 0)
            late = time.monotonic() > deadline
            if reader.lease.held_here and (reader.empty_handed or late):
                with suppress(Error):
                    reader.lease.release()
            if late and reader.pool.running:
                logger.warning(
                    "Listener %s: its shutdown-timeout has passed with work in hand.", reader.listener
                )
                reader.pool.abandoned = True
            if late or (reader.empty_handed and not reader.pool.running):
                del self.leaving[reader]


def _settings(listener: Listener) -> dict[str, Any]:
    return model_to_dict(listener) | {"account": listener.organization.client.key}
