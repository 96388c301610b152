"""Takes the secrets that this process has revealed out of messages and logs."""

import html
import json
import logging
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus

MASK = "********"
#: Hiding anything shorter would wreck ordinary messages, and give the secret away by the gaps.
SHORTEST = 4
#: Access tokens come and go, so the spellings that were revealed longest ago are forgotten.
MOST_SPELLINGS = 10_000

_spellings: dict[str, None] = {}


def remember(secret: str) -> str:
    """Have `scrub` and all logs hide this text from now on, and return it."""
    if len(secret) >= SHORTEST:
        _guard_logs()
        quoted = {quote(secret), quote(secret, safe=""), quote_plus(secret), html.escape(secret)}
        for spelling in {secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], *quoted}:
            _spellings.pop(spelling, None)
            _spellings[spelling] = None
        if len(_spellings) > MOST_SPELLINGS:
            for spelling in list(_spellings)[: MOST_SPELLINGS // 10]:
                _spellings.pop(spelling, None)
    return secret


def scrub(text: str) -> str:
    """Mask every remembered secret. Scrub before shortening a text: half a secret is not recognised."""
    found = [spelling for spelling in list(_spellings) if spelling in text]
    for spelling in sorted(found, key=len, reverse=True):
        text = text.replace(spelling, MASK)
    return text


class ScrubFilter(logging.Filter):
    """Masks secrets in a record's message and traceback."""

    def filter(self, record: logging.LogRecord) -> bool:
        try:
            message = record.getMessage()
        except (TypeError, ValueError, KeyError):
            # Logging would report the mismatch itself, and print the arguments as they are.
            message = record.msg = f"{record.msg} {record.args}"
            record.args = ()
        if (clean := scrub(message)) != message:
            record.msg, record.args = clean, ()
        if record.exc_info:
            trace = logging.Formatter().formatException(record.exc_info)
            if (clean := scrub(trace)) != trace:
                record.exc_info, record.exc_text = None, clean
        return True


@cache
def _guard_logs() -> None:
    # Celery and gunicorn install handlers of their own, so records are filtered where they are made.
    make, scrubber = logging.getLogRecordFactory(), ScrubFilter()

    def make_scrubbed(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make(*args, **kwargs)
        scrubber.filter(record)
        return record

    logging.setLogRecordFactory(make_scrubbed)
