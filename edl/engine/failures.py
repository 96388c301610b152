"""Telling failures apart: an outage that will pass, a fault in the set-up, or one bad item."""

import re
import sqlite3
from hashlib import sha256

from django.core.exceptions import ValidationError
from django.db import DatabaseError, InterfaceError, OperationalError, ProgrammingError

from edl.errors import LoadbayError, Reject, Unavailable, is_failure, lacks_room
from edl.logs import log_traceback
from edl.secrets import scrub

_SQLITE_OUTAGES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_CANTOPEN,
)
_PROGRAM_LIMIT_EXCEEDED = "54"
_READ_ONLY = "25006"  # what a former primary answers after a failover
_IDLE_TOO_LONG = "25P03"  # what a brief transaction hears when its process wakes
#: What differs from one input to the next: quotations, and words with a digit, a slash or an inner point.
_PARTICULARS = re.compile(r""""[^"]*"|(?<!\w)'[^']*'|(?<!\S)\S*(?:[\d/]|\w\.\w)\S*""")
HELD, REJECTED = "held", "rejected"


def failure_of(message: str, *, held: bool = False) -> str:
    """A name that failures with one cause share. With no message, only items were rejected."""
    if held or not message:
        return HELD if held else REJECTED
    return sha256(" ".join(_PARTICULARS.sub(" ", message).split()[:12]).encode()).hexdigest()[:16]


def is_outage(error: BaseException) -> bool:
    """Whether the same work may succeed later, with nothing changed."""
    if isinstance(error, Unavailable | InterfaceError | ConnectionError | TimeoutError) or lacks_room(error):
        return True
    if isinstance(error, DatabaseError) and (code := getattr(error.__cause__, "sqlite_errorcode", 0)):
        return code & 0xFF in _SQLITE_OUTAGES
    return _state(error) in (_READ_ONLY, _IDLE_TOO_LONG) or (
        isinstance(error, OperationalError) and not _past_limit(error)
    )


def hits_every_item(error: BaseException) -> bool:
    """Whether it is no use looking for a bad item: the database or the Process is at fault."""
    if isinstance(error, Reject) or _past_limit(error):
        return False
    set_up = LoadbayError | ProgrammingError | OperationalError | NotImplementedError
    return is_outage(error) or isinstance(error, set_up) or not is_failure(error)


def explain(error: BaseException) -> str:
    """A failure as a message that is safe to store and to show."""
    if isinstance(error, LoadbayError):
        message = str(error)
    elif isinstance(error, ValidationError):
        message = " ".join(error.messages)
    else:
        if not is_outage(error):
            log_traceback(error)
        # PostgreSQL's context names a line of the COPY data, which means nothing to a user.
        message = f"{type(error).__name__}: {' '.join(str(error).split('CONTEXT:')[0].split())}"
    return scrub(message)[:2000].replace("\0", "␀").encode(errors="replace").decode()


def _state(error: BaseException) -> str:
    return getattr(error.__cause__, "sqlstate", None) or ""


def _past_limit(error: BaseException) -> bool:
    return _state(error).startswith(_PROGRAM_LIMIT_EXCEEDED)
