"""The parts of the logging set-up that are Loadbay's own."""

import json
import logging
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_tracebacks = logging.getLogger("loadbay.tracebacks")
_logged: dict[tuple, float] = {}
_subject: ContextVar[dict[str, Any] | None] = ContextVar("subject", default=None)


@contextmanager
def about(request: Any) -> Iterator[None]:
    """Whatever this thread logs meanwhile, also from a processor or a library, carries the Request."""
    token = _subject.set(
        {"request": request.pk, "process": request.process.key, "organization": request.organization.key}
    )
    try:
        yield
    finally:
        _subject.reset(token)


def log_traceback(error: BaseException) -> None:
    """Log an unexpected exception. A bug may hit a million items, so each place is logged once a minute."""
    place = (type(error), *((frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)))
    if time.monotonic() >= _logged.get(place, float("-inf")) + 60:
        if len(_logged) > 1000:
            _logged.clear()
        _logged[place] = time.monotonic()
        _tracebacks.error("Unexpected %s", type(error).__name__, exc_info=error)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = self.formatTime(record, "%Y-%m-%dT%H:%M:%S%z")
        message = super().format(record)
        return json.dumps(
            {"time": time, "level": record.levelname, "logger": record.name, "message": message}
            | (_subject.get() or {})
        )


class MessageOnly(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return record.getMessage()


def log_for_a_person() -> None:
    """In a command, show only each record's message, and never a traceback."""
    for handler in logging.getLogger().handlers:
        if handler.name == "stderr":
            handler.setFormatter(MessageOnly())
            handler.setLevel(logging.WARNING)
            handler.addFilter(lambda record: record.name != _tracebacks.name)
