"""The failures that Loadbay explains to its users. Each message is shown as it is."""

import errno
from collections.abc import Callable, Sequence
from typing import NamedTuple


class LoadbayError(Exception):
    """Something could not be done, for a reason that the message gives in the user's terms."""


class Refused(LoadbayError):
    """What was asked is not allowed, and nothing has changed."""


class NotFound(Refused):
    """The named thing does not exist, or belongs to someone else."""


class Hold(NamedTuple):
    guard: str
    reason: str
    evidence: list[str]


class Held(Refused):
    """Raised by a validation to keep a suspicious Request in Error until someone releases or discards it."""

    def __init__(self, holds: Sequence[Hold]) -> None:
        super().__init__(" ".join(hold.reason for hold in holds))
        self.holds = holds


class BadInput(LoadbayError):
    """The input as a whole cannot be used, so none of it is applied."""


class Reject(LoadbayError):
    """One item cannot be processed. It becomes an Error line, and the others go on."""

    def __init__(self, message: str, *, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class Unavailable(LoadbayError):
    """Something that every item needs is down. The work pauses and is tried again."""

    def __init__(self, message: str, *, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Waiting(Unavailable):
    """Nothing is wrong: the work needs other work to end first, and gives up its worker until `hurry`.

    `over` is asked once the worker has let go, since a `hurry` before that moment finds nothing to end.
    """

    def __init__(self, message: str, *, over: Callable[[], bool], retry_after: float = 15) -> None:
        super().__init__(message, retry_after=retry_after)
        self.over = over


def lacks_room(error: BaseException) -> bool:
    """Whether a write met a full disk, a quota or a limit on file sizes. No input is to blame for that."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_panic(error: BaseException) -> bool:
    """Whether a Rust library, such as polars, gave up. Each has its own class, which is no Exception."""
    return type(error).__name__ == "PanicException"


def is_failure(error: BaseException) -> bool:
    """False for what must pass through every handler, such as Ctrl-C."""
    return isinstance(error, Exception) or is_panic(error)
