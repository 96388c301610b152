"""What a call comes back with, and how it fails for good. A passing failure is `Unavailable`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.message import Message
from email.utils import parsedate_to_datetime
from typing import Any

from edl.errors import LoadbayError, Unavailable
from edl.secrets import scrub

LONGEST_RETRY_AFTER = 24 * 3600


@dataclass(frozen=True)
class Reply:
    status: int
    #: Names match in any case.
    headers: Mapping[str, str] = field(repr=False)
    content: bytes = field(repr=False)
    #: The address that answered, without its query, which may hold a key.
    url: str = ""

    @property
    def text(self) -> str:
        header = Message()
        header["content-type"] = self.headers.get("content-type", "")
        try:
            return self.content.decode(header.get_content_charset("utf-8"), "replace")
        except (LookupError, UnicodeError):
            return self.content.decode("utf-8", "replace")

    def json(self, **options: Any) -> Any:
        try:
            return json.loads(self.content, **options)
        except (ValueError, RecursionError):
            raise CallFailed(f"The reply is not JSON. {self.describe()}") from None

    @property
    def retry_after(self) -> float:
        """The seconds for which the server asks to be left alone, or 0."""
        value = self.headers.get("retry-after", "").strip()
        try:
            if value.isdecimal():
                seconds = float(value)
            else:
                due = parsedate_to_datetime(value)
                seconds = (due.replace(tzinfo=due.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
        except (ValueError, OverflowError):
            return 0
        return min(max(seconds, 0), LONGEST_RETRY_AFTER)

    def describe(self) -> str:
        excerpt = " ".join(scrub(self.text).replace("\0", " ")[:2000].split())[:300]
        return f"{self.url} answered {self.status}" + (f": {excerpt}" if excerpt else ".")


class Busy(Unavailable):
    """The server answered with a status that may pass: 5xx, 408, 425 or 429."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply.describe(), retry_after=reply.retry_after)
        self.reply = reply


class CallFailed(LoadbayError):
    """The call cannot succeed as it is, so repeating it is of no use."""

    def __init__(self, message: str) -> None:
        super().__init__(scrub(message))


class CallRefused(CallFailed):
    """The server answered with a 4xx status that is about this call: its address or its content."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply.describe())
        self.reply = reply


class CredentialsRefused(CallFailed):
    """The server answered 401 or 403, or gave no token. Every other call would fail as well."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(f"The credentials were refused. {reply.describe()}")
        self.reply = reply
