"""Files on a web server, fetched by their exact names."""

import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import IO, NoReturn
from urllib.parse import quote

from django import forms

from datasources.storages.errors import MissingFile, network_failure
from datasources.storages.files import RemoteFile
from datasources.storages.types import StorageType
from edl.errors import LoadbayError, Refused
from edl.http import AddressField, CallRefused, CredentialsRefused, HttpOptions, Reply
from edl.options import SecretField
from edl.registry import register

#: Compression would change the size and, on many servers, the ETag.
AS_STORED = {"Accept-Encoding": "identity"}


class HttpsOptions(HttpOptions):
    field_order = ["url", "query"]

    url = AddressField(
        label="URL", help_text="The address that all paths start from: https://example.com/feeds"
    )
    query = SecretField(
        required=False, help_text="What follows the ? in each file's address, such as key=abc."
    )

    def clean_url(self) -> str:
        url = self.cleaned_data["url"]
        if not url.lower().startswith("https://"):
            raise forms.ValidationError("The address must start with https://.")
        if "?" in url or "#" in url:
            raise forms.ValidationError("End the address before the ? or #. A query has its own option.")
        return url


@register("https")
class Https(StorageType):
    label = "HTTPS"
    Options = HttpsOptions
    can_list = can_write = False

    @property
    def place(self) -> str:
        return self.options["url"].rstrip("/")

    def connect(self, resources: ExitStack) -> None:
        self.client = HttpOptions.client(self.options)

    def explain(self, error: Exception, path: str) -> LoadbayError | None:
        return network_failure(self.place, error) if isinstance(error, OSError) else None

    def test(self) -> str:
        try:
            self.client.request("HEAD", self._url("/"))
        except (CallRefused, CredentialsRefused) as error:
            if error.reply.status == 401:
                raise
            # Many servers show no page for a folder, though they serve the files in it.
            return f"Connected to {self.place}, which answers {error.reply.status} there. Try a file's name."
        return f"Connected to {self.place}."

    def scan(self, folder: str) -> Iterator[RemoteFile]:
        raise Refused("A web server cannot list its files. Give the exact file name, without a wildcard.")

    def describe(self, path: str) -> RemoteFile:
        with suppress(LoadbayError):
            reply = replace(self.client, attempts=1).request("HEAD", self._url(path), headers=AS_STORED)
            return _described(path, reply)
        # Signed links and generated feeds often answer nothing but GET.
        with _missing_if_gone(path), tempfile.TemporaryFile() as ignored:
            headers = AS_STORED | {"Range": "bytes=0-0"}
            return _described(path, self.client.download(self._url(path), ignored, headers=headers))

    def fetch(self, file: RemoteFile, sink: IO[bytes]) -> RemoteFile:
        with _missing_if_gone(file.path):
            return _described(file.path, self.client.download(self._url(file.path), sink, headers=AS_STORED))

    def upload(self, path: str, stream: IO[bytes]) -> None:
        self._refuse_change()

    def move(self, path: str, to: str, *, replace: bool = False) -> None:
        self._refuse_change()

    def _refuse_change(self) -> NoReturn:
        raise Refused(
            f"{self.place} can only be read. Choose another type of storage to write or move files."
        )

    def _url(self, path: str) -> str:
        query = (self.options["query"] or "").strip().removeprefix("?")
        return self.place + quote(path) + (f"?{query}" if query else "")


@contextmanager
def _missing_if_gone(path: str) -> Iterator[None]:
    try:
        yield
    except CallRefused as error:
        if error.reply.status in (404, 410):
            raise MissingFile(path) from None
        raise


def _described(path: str, reply: Reply) -> RemoteFile:
    headers = reply.headers
    modified, now = _time(headers.get("last-modified", "")), _time(headers.get("date", ""))
    # A feed that is generated for each call is always "modified now", which tells no two versions apart.
    settled = modified and (now or datetime.now(UTC)) - modified > timedelta(seconds=1)
    version = headers.get("etag", "").removeprefix("W/").strip('"') or (str(modified) if settled else "")
    length = headers.get("content-range" if reply.status == 206 else "content-length", "").rpartition("/")[2]
    is_exact = version and length.isdecimal() and headers.get("content-encoding", "identity") == "identity"
    # Some servers answer every HEAD with a length of 0.
    size = int(length) or None if is_exact else None
    return RemoteFile(path, posixpath.basename(path), size, modified, version)


def _time(header: str) -> datetime | None:
    try:
        time = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
    return time.replace(tzinfo=time.tzinfo or UTC)
