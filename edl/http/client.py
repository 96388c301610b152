"""What callers use: a client that holds credentials and limits, and costs nothing to make."""

import io
import json as jsonlib
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlencode

from django.core.serializers.json import DjangoJSONEncoder

from edl.http.auth import Auth
from edl.http.replies import Reply

MIB = 1024 * 1024


@dataclass(frozen=True)
class HttpClient:
    """Returns a 2xx reply, or raises `Unavailable` (try again later) or a kind of `CallFailed` (do not).

    The credentials go to whatever address is passed in: check one that came in a reply with `origin_of`.
    """

    auth: Auth = field(default_factory=Auth)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    #: A private authority's certificate as PEM text, trusted in place of the public ones.
    ca_certificate: str = field(default="", repr=False)
    #: Seconds of silence after which the server is given up on.
    timeout: float = 30
    #: Seconds for a whole call, with its token, redirects, retries and waits.
    deadline: float = 120
    attempts: int = 3
    #: The most bytes in a reply, after decompression.
    max_reply_size: int = 32 * MIB

    def request(
        self,
        method: str,
        url: str,
        *,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        content: bytes | str | None = None,
        json: Any = None,
        form: Mapping[str, str] | None = None,
        idempotency_key: str = "",
    ) -> Reply:
        """Make a call. Give the same `idempotency_key` whenever the same work is tried again."""
        from edl.http.calls import Call

        method, implied = method.upper(), {}
        if json is not None:
            content = jsonlib.dumps(json, cls=DjangoJSONEncoder, ensure_ascii=False, allow_nan=False)
            implied["Content-Type"] = "application/json"
        elif form is not None:
            content = urlencode(form)
            implied["Content-Type"] = "application/x-www-form-urlencoded"
        if idempotency_key or method in ("POST", "PATCH"):
            implied["Idempotency-Key"] = idempotency_key or str(uuid.uuid4())
        body = content.encode() if isinstance(content, str) else content
        call = Call(self, method, _with_query(url, params), [implied, self.headers, headers or {}], body)
        reply = call.run(sink := io.BytesIO())
        return replace(reply, content=sink.getvalue())

    def get(self, url: str, **arguments: Any) -> Reply:
        return self.request("GET", url, **arguments)

    def post(self, url: str, **arguments: Any) -> Reply:
        return self.request("POST", url, **arguments)

    def download(
        self,
        url: str,
        target: Path | IO[bytes],
        *,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        max_size: int = 10 * 1024 * MIB,
        deadline: float = 3600,
    ) -> Reply:
        """Stream a GET into a file. A path appears only when complete; an open file must be seekable.

        The reply has no content. Its status is 304, and the path untouched, if a conditional GET says so.
        """
        from edl.http.calls import Call

        client = replace(self, max_reply_size=max_size, deadline=deadline)
        call = Call(client, "GET", _with_query(url, params), [self.headers, headers or {}], None)
        if not isinstance(target, Path):
            return call.run(target)
        draft = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with draft.open("wb") as file:
                reply = call.run(file)
            if reply.status != 304:
                draft.replace(target)
            return reply
        finally:
            draft.unlink(missing_ok=True)


def _with_query(url: str, params: Mapping[str, Any] | None) -> str:
    if not params:
        return url
    url = url.partition("#")[0]
    return f"{url}{'&' if '?' in url else '?'}{urlencode(params, doseq=True)}"
