"""One exchange over a kept connection, within a deadline, to an address that is allowed."""

import os
import socket
import ssl
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import httpcore
import httpx

from edl.http.addresses import check_address
from edl.http.replies import CallFailed

CONNECT_SECONDS = 10
CHUNK = 64 * 1024

_deadline: ContextVar[float] = ContextVar("deadline")


@contextmanager
def exchange(request: httpx.Request, ca_certificate: str, deadline: float) -> Iterator[httpx.Response]:
    """Send the request. No cookies are kept and no redirect is followed, so tenants can share connections."""
    outer = _deadline.set(deadline)
    try:
        with closing(_transport(ca_certificate, os.getpid()).handle_request(request)) as response:
            yield response
    finally:
        _deadline.reset(outer)


def body_of(response: httpx.Response) -> Iterator[bytes]:
    """Yield the body in pieces of bounded size, however well it was compressed."""
    encoding = response.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("gzip", "x-gzip", "deflate"):
        if encoding in ("br", "zstd", "compress") or "," in encoding:
            raise httpx.DecodingError(f"it is compressed as {encoding}, and only gzip was asked for")
        yield from response.iter_raw()
        return
    inflater = None
    try:
        for data in response.iter_raw():
            while data:
                if inflater is None or inflater.eof:
                    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
                yield inflater.decompress(data, CHUNK)
                data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    except zlib.error as error:
        raise httpx.DecodingError(str(error)) from None
    if inflater:
        yield inflater.flush()
        if not inflater.eof:
            raise httpx.ReadError("the compressed reply is cut off")


def tls_context(ca_certificate: str) -> ssl.SSLContext:
    """Trust the private authority if one is given, and else the public ones."""
    if not ca_certificate:
        return httpx.create_ssl_context()
    try:
        return ssl.create_default_context(cadata=ca_certificate)
    except (ssl.SSLError, TypeError, ValueError):
        raise CallFailed("The authority's certificate is not in PEM form.") from None


@lru_cache(maxsize=64)
def _transport(ca_certificate: str, process_id: int) -> httpx.HTTPTransport:
    """The process id is in the cache's key so that a forked worker never uses its parent's sockets."""
    return _Transport(tls_context(ca_certificate))


class _Transport(httpx.HTTPTransport):
    def __init__(self, context: ssl.SSLContext) -> None:
        # httpx has no argument for the network back end, so its pool is made here.
        self._pool = httpcore.ConnectionPool(
            ssl_context=context,
            max_connections=None,
            max_keepalive_connections=32,
            keepalive_expiry=30,
            network_backend=_Network(),
        )


def _within_deadline(timeout: float | None) -> float:
    left = _deadline.get() - time.monotonic()
    if left <= 0:
        raise httpcore.ReadTimeout("the deadline has passed")
    return min(left, timeout or left)


class _Network(httpcore.SyncBackend):
    def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> httpcore.NetworkStream:
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise httpcore.ConnectError(f"the name {host} was not found") from None
        # Connecting to the very addresses that were checked leaves a name no chance to change its answer.
        addresses = [str(entry[4][0]) for entry in found]
        for address in addresses:
            check_address(address)
        for address in addresses:
            try:
                return _Stream(super().connect_tcp(address, port, _within_deadline(CONNECT_SECONDS)))
            except (httpcore.ConnectError, httpcore.ConnectTimeout) as error:
                failure = error
        raise failure


class _Stream(httpcore.NetworkStream):
    """Shortens each wait to the time that is left, so that a peer cannot hold a call by trickling."""

    def __init__(self, stream: httpcore.NetworkStream) -> None:
        self._stream = stream

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, _within_deadline(timeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), CHUNK):
            self._stream.write(buffer[start : start + CHUNK], _within_deadline(timeout))

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        return _Stream(self._stream.start_tls(ssl_context, server_hostname, _within_deadline(timeout)))

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
