"""The embedded server's connections, which take in a large body only if the application wants it.

Waitress stores a whole body before it calls the application, and has no setting to change that. So a call
with a large body is first tried on its headers alone. If the application answers without reading, as it
does for a wrong key, that is the answer. Otherwise the body is taken in, and the call is made as usual.
"""

import io
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from waitress.channel import HTTPChannel
from waitress.task import ErrorTask, WSGITask

from project.middleware import SMALL_BODY_BYTES

#: The application may wait for the database, which the thread that serves every socket must not.
_trying = ThreadPoolExecutor(4, "headers")


class _BodyWanted(BaseException):
    """Ends a try on the headers. Django would turn an ordinary exception into an answer."""


class _AbsentBody(io.RawIOBase):
    def readinto(self, buffer: Any) -> int:
        raise _BodyWanted


@dataclass
class _Answer:
    status: str
    headers: list[tuple[str, str]]
    body: bytes = b""

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], bytes]:
        return self.status, [pair for pair in self.headers if pair[0].lower() != "content-length"], self.body


def _answer_to_headers(application: Any, environ: dict[str, Any]) -> _Answer | None:
    """None if the application reads the body."""
    answer = _Answer("", [])

    def start_response(status: str, headers: list[tuple[str, str]], *_: Any) -> None:
        answer.status, answer.headers = status, headers

    # A chunked body has no length yet, and may be large.
    environ = {"CONTENT_LENGTH": str(SMALL_BODY_BYTES + 1)} | environ | {"wsgi.input": _AbsentBody()}
    try:
        with closing(application(environ, start_response)) as parts:
            answer.body = b"".join(parts)
    except _BodyWanted:
        return None
    return answer


class _Refusal(ErrorTask):
    """What the server refuses by itself gets the shape of the API's other errors."""

    def execute(self) -> None:
        from edl.api.errors import ApiError

        request: Any = self.request
        error = request.error
        if getattr(request, "path", "").startswith("/api/") and not isinstance(error, _Answer):
            most = f"The body is larger than {settings.LOADBAY_MAX_BODY_MB:,} MB, the most that a call takes."
            detail = most if error.code == 413 else f"{error.reason}: {error.body}"
            body = ApiError(error.code, detail).response().content
            headers = [("Content-Type", "application/json")]
            request.error = _Answer(f"{error.code} {error.reason}", headers, body)
        super().execute()


class Channel(HTTPChannel):
    error_task_class = _Refusal
    request: Any
    server: Any
    _try: Future[_Answer | None] | None = None
    #: The call whose body the application has asked for.
    _admitted: Any = None

    def readable(self) -> bool:
        """Asked before each read from the socket. It is false while the headers are being tried."""
        if super().readable() and self._awaits_admission():
            if self._try is None:
                environ = WSGITask(self, self.request).get_environment()
                self._try = _trying.submit(_answer_to_headers, self.server.application, environ)
                self._try.add_done_callback(lambda _: self.server.pull_trigger())
            if not self._try.done():
                return False
            self._follow(self._try)
        return super().readable()

    def send_continue(self, *args: Any, **kwargs: Any) -> None:
        if not self._awaits_admission():
            super().send_continue(*args, **kwargs)

    def _awaits_admission(self) -> bool:
        request = self.request
        if request is None or request is self._admitted or not request.headers_finished or request.completed:
            return False
        return request.chunked or request.content_length > SMALL_BODY_BYTES

    def _follow(self, tried: Future[_Answer | None]) -> None:
        self._try = None
        if tried.exception():
            self.will_close = True
        elif answer := tried.result():
            self.request.error, self.request.completed = answer, True
            # Waitress looks at a call only when bytes arrive. It answers an error and closes the connection.
            self.received(b" ")
        else:
            self._admitted = self.request
            if self.request.expect_continue:
                self.send_continue()
