"""Azure Blob Storage."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any

from django import forms

from datasources.storages.errors import http_failure, network_failure
from datasources.storages.files import RemoteFile
from datasources.storages.objects import ObjectStore
from datasources.storages.options import certificate_field, prefix_field, timeout_field
from edl.errors import LoadbayError, Refused, Unavailable
from edl.extras import import_extra
from edl.http import AddressField
from edl.options import OptionsForm, SecretField
from edl.registry import register

PAGE_SIZE = 5000
BLOCK = 8 * 1024 * 1024
LONGEST_COPY_SECONDS = 600

# The client logs every request at the level INFO.
_requests_log = logging.getLogger(f"{__name__}.requests")
_requests_log.setLevel(logging.WARNING)


class AzureOptions(OptionsForm):
    harmless = ("root", "timeout")

    account = forms.RegexField(r"\A[a-z0-9]{3,24}\Z", strip=True, help_text="The storage account's name.")
    container = forms.RegexField(r"\A\$?[a-z0-9-]{3,63}\Z", strip=True, help_text="The container's name.")
    root = prefix_field()
    account_key = SecretField(required=False, help_text="One of the account's access keys.")
    sas_token = SecretField(
        label="SAS token", required=False, help_text="In place of a key. A public container needs neither."
    )
    endpoint = AddressField(required=False, help_text="Empty means https://ACCOUNT.blob.core.windows.net.")
    ca_certificate = certificate_field()
    timeout = timeout_field()

    def clean(self) -> None:
        if self.cleaned_data.get("account_key") and self.cleaned_data.get("sas_token"):
            raise forms.ValidationError("Set account_key or sas_token, not both.")
        if "?" in self.cleaned_data.get("endpoint", ""):
            self.add_error("endpoint", "Put what follows the question mark into sas_token.")


@register("azure")
class Azure(ObjectStore):
    label = "Azure Blob Storage"
    Options = AzureOptions

    @property
    def place(self) -> str:
        return f"azure://{self.options['account']}/{self.options['container']}"

    def connect(self, resources: ExitStack) -> None:
        blob = import_extra("azure.storage.blob", "azure")
        import requests

        options = self.options
        credential = (options["sas_token"] or "").strip() or None
        if key := options["account_key"]:
            credential = {"account_name": options["account"], "account_key": key.strip()}
        session = resources.enter_context(requests.Session())
        session.auth = lambda request: request  # Otherwise requests adds what it finds in ~/.netrc.
        self.container = blob.ContainerClient(
            self.endpoint() or f"https://{options['account']}.blob.core.windows.net",
            options["container"],
            credential,
            session=session,
            connection_verify=self.trusted_authorities(resources),
            connection_timeout=options["timeout"],
            read_timeout=options["timeout"],
            retry_policy=blob.LinearRetry(backoff=0.2, random_jitter_range=0, retry_total=1),
            permit_redirects=False,
            logger=_requests_log,
            max_single_put_size=BLOCK,
            max_block_size=BLOCK,
            max_single_get_size=BLOCK,
            max_chunk_get_size=BLOCK,
        )

    def explain(self, error: Exception, path: str) -> LoadbayError | None:
        from azure.core import exceptions

        if isinstance(error, exceptions.HttpResponseError) and (error.status_code or 0) >= 300:
            code = getattr(error, "error_code", None) or "no reason given"
            return http_failure(self.place, path, error.status_code or 0, getattr(code, "value", code))
        if isinstance(error, exceptions.DeserializationError | exceptions.DecodeError):
            return Refused(f"The endpoint of {self.place} does not answer as Azure does. Check its address.")
        if type(error).__name__ == "AzureSigningError":
            return Refused("The account key is not one that Azure issues. Copy it again from the account.")
        return (
            network_failure(self.place, error) if isinstance(error, exceptions.AzureError | OSError) else None
        )

    def scan(self, folder: str) -> Iterator[RemoteFile]:
        prefix = self.prefix(folder)
        for entry in self.container.walk_blobs(prefix or None, delimiter="/", results_per_page=PAGE_SIZE):
            is_folder = entry.name.endswith("/")
            if not is_folder and (path := self.listed_path(folder, entry.name.removeprefix(prefix))):
                yield _described(path, entry)

    def describe(self, path: str) -> RemoteFile:
        return _described(path, self._blob(path).get_blob_properties())

    def fetch(self, file: RemoteFile, sink: IO[bytes]) -> RemoteFile:
        # The client itself asks for each later block on condition that the blob is unchanged.
        download = self._blob(file.path).download_blob(decompress=False)
        download.readinto(sink)
        return _described(file.path, download.properties)

    def write(self, path: str, stream: IO[bytes]) -> None:
        self._blob(path).upload_blob(iter(lambda: stream.read(BLOCK), b""), overwrite=True)

    def rename(self, path: str, to: str) -> None:
        from azure.core import MatchConditions

        source, target = self._blob(path), self._blob(to)
        etag = source.get_blob_properties().etag
        status = target.start_copy_from_url(source.url)["copy_status"]
        deadline = time.monotonic() + LONGEST_COPY_SECONDS
        while status == "pending" and time.monotonic() < deadline:
            time.sleep(0.5)
            status = target.get_blob_properties().copy.status
        if status != "success":
            raise Unavailable(f'{self.place} has not copied "{path}" to "{to}" ({status}), so it stays.')
        source.delete_blob(etag=etag, match_condition=MatchConditions.IfNotModified)

    def _blob(self, path: str) -> Any:
        return self.container.get_blob_client(self.key(path))


def _described(path: str, properties: Any) -> RemoteFile:
    return RemoteFile.at(path, properties.size, properties.last_modified, properties.etag)
