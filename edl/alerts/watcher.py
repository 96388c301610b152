"""The threads that look for incidents and send alerts.

They need neither a worker nor the broker, since they must tell when those are gone. Beat and every web
process run them, and the database lets one act at a time.
"""

import logging
import threading
from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.db import Error, connection

from edl.background import keep_running

logger = logging.getLogger("loadbay.alerts")


def start_watcher(stop: threading.Event) -> list[threading.Thread]:
    """Two threads, so that a slow channel does not delay the looking."""
    from edl.alerts.incidents import look
    from edl.alerts.sending import send_owed

    return [
        keep_running(f"alerts-{step.__name__}", partial(_repeat, step), stop) for step in (look, send_owed)
    ]


def _repeat(step: Callable[[], object], stop: threading.Event) -> None:
    while not stop.wait(settings.LOADBAY_PULSE_SECONDS):
        try:
            step()
        except Error as error:
            logger.warning("Alerts wait for the database (%s).", type(error).__name__)
        finally:
            connection.close()
