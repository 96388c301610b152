"""One call from start to end: its credentials, redirects and retries."""

import random
import re
import ssl
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import IO
from urllib.parse import urljoin

import httpx

from edl.errors import Unavailable
from edl.http.addresses import origin_of, shown
from edl.http.auth import Auth
from edl.http.client import HttpClient
from edl.http.replies import Busy, CallFailed, CallRefused, CredentialsRefused, Reply
from edl.http.transport import body_of, exchange
from edl.secrets import scrub

FIRST_WAIT = 0.2
#: A longer wait is left to the engine, so that it holds no worker.
LONGEST_WAIT = 2.0
MOST_REDIRECTS = 5
LARGEST_ERROR_BODY = 1024 * 1024
OWN_HEADERS = {"User-Agent": "Loadbay", "Accept": "*/*", "Accept-Encoding": "gzip"}
CONDITIONS = ("if-none-match", "if-modified-since")
#: Any other header might be a credential, and stays with the origin that it was meant for.
HEADERS_FOR_ANYONE = ("user-agent", "accept", "accept-encoding", *CONDITIONS)
HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")


class Call:
    def __init__(
        self,
        client: HttpClient,
        method: str,
        url: str,
        headers: Sequence[Mapping[str, str]],
        body: bytes | None,
    ) -> None:
        self.client, self.method, self.url, self.headers, self.body = client, method, url, headers, body
        self.deadline = time.monotonic() + client.deadline

    def run(self, sink: IO[bytes]) -> Reply:
        """Write a successful reply's body to `sink`, and return the reply without it."""
        start, attempt, renewed = sink.tell(), 1, False
        while True:
            sink.seek(start)
            sink.truncate()
            try:
                reply = self._follow(sink)
            except httpx.ConnectTimeout:
                raise Unavailable(f"{shown(self.url)} took no connection in time.") from None
            except httpx.TimeoutException:
                raise self._too_slow() from None
            except (httpx.InvalidURL, httpx.LocalProtocolError, httpx.DecodingError, UnicodeError) as error:
                raise CallFailed(f"The call to {shown(self.url)} failed: {error}") from None
            except httpx.TransportError as error:
                failure: Unavailable = self._unreachable(error)
            else:
                if 200 <= reply.status < 300 or reply.status == 304:
                    return reply
                if reply.status == 401 and not renewed and (renewed := self.client.auth.renew()):
                    continue
                if reply.status in (401, 403):
                    raise CredentialsRefused(reply)
                if reply.status < 500 and reply.status not in (408, 425, 429):
                    raise CallRefused(reply)
                failure = Busy(reply)
            wait = failure.retry_after or min(
                FIRST_WAIT * 2**attempt * random.uniform(0.25, 0.5), LONGEST_WAIT
            )
            if attempt >= self.client.attempts or wait > min(LONGEST_WAIT, self.deadline - time.monotonic()):
                raise failure
            time.sleep(wait)
            attempt += 1

    @property
    def _only_reads(self) -> bool:
        return self.method in ("GET", "HEAD") and not self.body

    def _too_slow(self) -> Unavailable:
        if time.monotonic() >= self.deadline:
            limit = f"a whole call may take {self.client.deadline:,.4g} seconds"
        else:
            limit = f"it may be silent for {self.client.timeout:g} seconds"
        return Unavailable(f"{shown(self.url)} did not answer in time: {limit}.")

    def _unreachable(self, error: httpx.TransportError) -> Unavailable:
        cause: BaseException | None = error
        while cause:
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise CallFailed(
                    f"The certificate of {shown(self.url)} is not trusted: {cause.verify_message}. "
                    "If a private authority issued it, set ca_certificate."
                ) from None
            cause = cause.__cause__ or cause.__context__
        return Unavailable(scrub(f"{shown(self.url)} cannot be reached: {error}"))

    def _follow(self, sink: IO[bytes]) -> Reply:
        url, origin = self.url, origin_of(self.url)
        headers = _merge(OWN_HEADERS, *self.headers, self.client.auth.headers(self._post_form))
        for _ in range(MOST_REDIRECTS + 1):
            reply = self._exchange(url, headers, sink)
            if reply.status == 304 and not (self._only_reads and _is_conditional(headers)):
                raise CallFailed(f"{reply.url} answered 304, so it did not take the {self.method}.")
            if not 300 <= reply.status < 400 or reply.status == 304:
                return reply
            url = self._redirect(url, reply)
            if origin_of(url) != origin:
                headers = {
                    name: value for name, value in headers.items() if name.lower() in HEADERS_FOR_ANYONE
                }
        raise CallFailed(f"{shown(self.url)} redirects more than {MOST_REDIRECTS} times.")

    def _redirect(self, url: str, reply: Reply) -> str:
        try:
            target = urljoin(url, reply.headers["location"])
        except (KeyError, ValueError):
            raise CallFailed(f"{reply.url} answered {reply.status} and gave no address to go to.") from None
        source, destination = origin_of(url), origin_of(target)
        if (source[0], destination[0]) == ("https", "http"):
            raise CallFailed(f"{reply.url} redirects to {shown(target)}, which is not encrypted.")
        # A body may hold credentials too, and only 307 and 308 ask for it to be sent again.
        if not self._only_reads and (destination != source or reply.status not in (307, 308)):
            raise CallFailed(
                f"{reply.url} redirects the {self.method} ({reply.status}) to {shown(target)}, "
                "which was not followed. If that is the right address, set it."
            )
        return target

    def _exchange(self, url: str, headers: dict[str, str], sink: IO[bytes]) -> Reply:
        timeouts = {"timeout": httpx.Timeout(self.client.timeout).as_dict()}
        request = httpx.Request(self.method, url, headers=headers, content=self.body, extensions=timeouts)
        size, error_body = 0, bytearray()
        with exchange(request, self.client.ca_certificate, self.deadline) as response:
            announced = response.headers.get("content-length", "")
            if response.is_success and self.method != "HEAD" and announced.isdecimal():
                self._check_size(url, int(announced))
            for piece in body_of(response):
                size += len(piece)
                if response.is_success:
                    self._check_size(url, size)
                    sink.write(piece)
                else:
                    error_body += piece
                    if size > LARGEST_ERROR_BODY:
                        break
        return Reply(response.status_code, response.headers, bytes(error_body), shown(url))

    def _check_size(self, url: str, size: int) -> None:
        if size > (most := self.client.max_reply_size):
            raise CallFailed(f"The reply of {shown(url)} has more than the limit of {most:,} bytes.")

    def _post_form(self, url: str, form: dict[str, str], headers: dict[str, str]) -> Reply:
        left = self.deadline - time.monotonic()
        plain = replace(
            self.client, auth=Auth(), headers={}, deadline=left, max_reply_size=LARGEST_ERROR_BODY
        )
        return plain.post(url, form=form, headers=headers)


def _is_conditional(headers: Mapping[str, str]) -> bool:
    return any(name.lower() in CONDITIONS for name in headers)


def _merge(*layers: Mapping[str, str]) -> dict[str, str]:
    """Later layers win, whatever the case of a name."""
    merged = {}
    for name, value in (header for layer in layers for header in layer.items()):
        if not (HEADER_NAME.fullmatch(name) and HEADER_VALUE.fullmatch(value)):
            raise CallFailed(f"The header {name!r} may hold only printable ASCII characters, on one line.")
        merged[name.lower()] = (name, value.strip())
    return dict(merged.values())
