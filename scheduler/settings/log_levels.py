"""Log levels that change without a restart. A process looks for changes whenever it has work."""

import logging
import threading
import time
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import Error, connection

from edl.models.tenants import DEFAULT
from scheduler.models import AccountSettings

_LOGGER = logging.getLogger("loadbay")


class Levels(logging.Filter):
    """The logger lets through the lowest level that anyone wants, and this drops what is not wanted."""

    def __init__(self) -> None:
        super().__init__()
        self.at_start = self.general = _LOGGER.getEffectiveLevel()
        self.by_organization: dict[int | None, int] = {}
        self.thread = threading.local()
        self.next_look = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        level = self.by_organization.get(getattr(self.thread, "organization", None), self.general)
        return record.levelno >= level or record.name.partition(".")[0] != _LOGGER.name

    def load(self) -> None:
        rows = AccountSettings.objects.exclude(log_level="").values_list(
            "organization", "organization__client__key", "organization__key", "log_level"
        )
        general = self.at_start
        found: dict[int | None, int] = {}
        for organization, client, key, name in rows:
            found[organization] = logging.getLevelNamesMapping()[name]
            if client == key == DEFAULT:
                general = found[organization]
        self.general, self.by_organization = general, found
        _LOGGER.setLevel(min([general, *found.values()]))
        # Celery and gunicorn bring handlers of their own, some time after the start.
        for handler in (*logging.root.handlers, *_LOGGER.handlers):
            handler.addFilter(self)


levels = Levels()


def refresh_log_levels(**_: Any) -> None:
    every = settings.LOADBAY_LOG_LEVEL_SECONDS
    if every and time.monotonic() >= levels.next_look and not connection.in_atomic_block:
        levels.next_look = time.monotonic() + every
        with suppress(Error):
            levels.load()


def on_call(environ: dict[str, Any] | None = None, **_: Any) -> None:
    """Liveness and static files must not wait for the database."""
    if not (environ or {}).get("PATH_INFO", "").startswith(("/healthz", "/static/")):
        refresh_log_levels()


def on_work(organization: int | None, **_: Any) -> None:
    levels.thread.organization = organization
    if organization:
        refresh_log_levels()
