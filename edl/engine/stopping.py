"""Ending a process whose threads may be in the middle of work."""

import os
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from django.db import Error

from edl.engine import checkpoints
from edl.engine.heartbeat import heartbeat

_PATIENCE_SECONDS = 2


def stop_process(status: int) -> NoReturn:
    """Hand back the leases, so that the next worker need not wait them out, and exit without joining.

    Windows that are open roll back. If the database does not answer in time, the leases just run out.
    """
    try:
        handing = threading.Thread(target=_hand_back, name="stopping", daemon=True)
        handing.start()
        handing.join(_PATIENCE_SECONDS)
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        _exit(status)


def _exit(status: int) -> NoReturn:
    """A checkpoint cannot pass other threads' open transactions, so `exec` ends those threads first."""
    if (database := checkpoints.own_file()) and checkpoints.has_log(database):
        with suppress(OSError):
            if os.name == "posix":
                script = [checkpoints.__file__, str(database), str(status)]
                os.execv(sys.executable, [sys.executable, "-I", "-S", *script])
        checkpoints.checkpoint(database)
    os._exit(status)


def _hand_back() -> None:
    for lease in heartbeat.leases():
        with suppress(Error):
            lease.row.exclude(lease_until=None).update(attempt=lease.attempt + 1, lease_until=None)
