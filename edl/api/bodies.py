"""Taking in a call's body. Data goes to disk as it arrives; only a small document is held in memory."""

import gzip
import json
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http import HttpRequest, QueryDict
from django.http.multipartparser import MultiPartParser, MultiPartParserError
from django.utils.http import parse_header_parameters

from edl.api.errors import ApiError
from edl.data import limits
from edl.data.limits import MB
from edl.data.types import Input
from edl.errors import BadInput


class _Wire:
    """The bytes that the caller sends. A body that ends early is an error, and never a shorter input."""

    def __init__(self, request: HttpRequest, most_mb: int) -> None:
        self.most_mb, self.size = most_mb, 0
        self.stream: Any = request
        length = str(request.META.get("CONTENT_LENGTH") or "")
        self.promised = int(length) if length.isdecimal() else 0
        self.check(self.promised)
        if not length and "chunked" in request.META.get("HTTP_TRANSFER_ENCODING", "").lower():
            # Django takes a body without a length for an empty one.
            if not request.META.get("wsgi.input_terminated"):
                raise ApiError(411, "This server takes no chunked body. Send a Content-Length.")
            self.stream = request.META["wsgi.input"]

    def check(self, size: int) -> None:
        if size > self.most_mb * MB:
            raise ApiError(
                413, f"The body is larger than {self.most_mb:,} MB, the most that this call takes."
            )

    def read(self, size: int) -> bytes:
        cut_off = ApiError(400, "The body was cut off, and nothing was stored. Send it again.")
        try:
            chunk = self.stream.read(size)
        except OSError:
            raise cut_off from None
        self.size += len(chunk)
        self.check(self.size)
        if size and not chunk and self.size < self.promised:
            raise cut_off
        return chunk


def _chunks(request: HttpRequest, most_mb: int) -> Iterator[bytes]:
    encoding = request.META.get("HTTP_CONTENT_ENCODING", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise ApiError(415, f'The Content-Encoding "{encoding}" is not supported. Use gzip, or none.')
    wire, size = _Wire(request, most_mb), 0
    stream: Any = gzip.GzipFile(fileobj=wire, mode="rb") if "gzip" in encoding else wire  # type: ignore[call-overload]
    try:
        while chunk := stream.read(MB):
            wire.check(size := size + len(chunk))
            limits.check_expansion(max(wire.size, wire.promised), size, "The body")
            yield chunk
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise ApiError(400, "The body is said to be gzip, but is not, or is damaged or cut off.") from None
    except BadInput as error:
        raise ApiError(413, str(error)) from None


@contextmanager
def received(request: HttpRequest) -> Iterator[tuple[Input | None, QueryDict]]:
    """Give the body, or a form's one file, as a temporary file; and the form's other fields."""
    with tempfile.NamedTemporaryFile(prefix="loadbay-") as spool:
        spool.writelines(_chunks(request, settings.LOADBAY_MAX_BODY_MB))
        spool.flush()
        if not spool.tell():
            yield None, QueryDict()
        elif request.content_type == "multipart/form-data":
            with _form(request, spool) as parts:
                yield parts
        else:
            yield Input(Path(spool.name), _name(request), request.META.get("CONTENT_TYPE", "")), QueryDict()


@contextmanager
def _form(request: HttpRequest, spool: IO[bytes]) -> Iterator[tuple[Input, QueryDict]]:
    headers = {"CONTENT_TYPE": request.META["CONTENT_TYPE"], "CONTENT_LENGTH": spool.tell()}
    spool.seek(max(spool.tell() - 1024, 0))
    closing_boundary = f"--{(request.content_params or {}).get('boundary', '')}--"
    if closing_boundary.encode() not in spool.read():
        raise ApiError(400, "The form lacks its closing boundary, and so may be cut off. Send it again.")
    spool.seek(0)
    try:
        fields, files = MultiPartParser(headers, spool, [TemporaryFileUploadHandler()], "utf-8").parse()
    except MultiPartParserError as error:
        raise ApiError(400, f"The form cannot be read: {error}") from None
    uploads: list[Any] = [upload for _, named in files.lists() for upload in named]
    try:
        if len(uploads) != 1:
            raise ApiError(400, f"The form has {len(uploads)} files. Send one, with a file name.")
        spool.truncate(0)
        yield Input(Path(uploads[0].temporary_file_path()), uploads[0].name, uploads[0].content_type), fields
    finally:
        for upload in uploads:
            upload.close()


def _name(request: HttpRequest) -> str:
    try:
        return parse_header_parameters(header(request, "Content-Disposition"))[1].get("filename", "")
    except (ValueError, LookupError):
        raise ApiError(400, "The header Content-Disposition cannot be read.") from None


def header(request: HttpRequest, name: str) -> str:
    """A header as UTF-8 if it is that. WSGI hands every header over as Latin-1."""
    value = request.META.get("HTTP_" + name.upper().replace("-", "_"), "")
    try:
        return value.encode("latin-1").decode()
    except UnicodeError:
        return value


def body_of(request: HttpRequest, most_mb: int) -> bytes:
    """The whole body in memory, unpacked if it came as gzip."""
    return b"".join(_chunks(request, most_mb))


def document_of(request: HttpRequest) -> Any:
    """The JSON body of a call that carries settings. An empty body is an empty object."""
    body = body_of(request, settings.LOADBAY_API_DOCUMENT_MB)
    return parse_document(body, "The body") if body.strip() else {}


def parse_document(text: str | bytes, subject: str) -> Any:
    """Read JSON that any database can store as it was meant."""

    def exactly(number: str) -> float:
        if (
            len(number) > 400
            or not Decimal(number).is_finite()
            or Decimal(repr(float(number))) != Decimal(number)
        ):
            raise ValueError(f"the number {number[:50]} cannot be kept exactly, so send it as a string")
        return float(number)

    try:
        document = json.loads(text, parse_float=exactly, parse_constant=exactly)
        _check_storable(document, limits.DEPTH.value)
    except RecursionError:
        raise ApiError(400, str(limits.DEPTH.error(subject))) from None
    except (ValueError, ArithmeticError) as error:
        raise ApiError(400, f"{subject} is not usable JSON: {error}.") from None
    return document


def _check_storable(value: Any, depth: int) -> None:
    if isinstance(value, str) and b"\0" in value.encode():
        raise ValueError("it holds a NUL character")
    if isinstance(value, dict | list):
        if not depth:
            raise RecursionError
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_storable(inner, depth - 1)
