"""Amazon S3, and any provider that speaks its protocol."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cache
from typing import IO, Any

from django import forms

from datasources.storages.errors import FileChanged, detail, http_failure, network_failure
from datasources.storages.files import RemoteFile
from datasources.storages.objects import ObjectStore
from datasources.storages.options import certificate_field, prefix_field, timeout_field
from datasources.storages.types import CHUNK
from edl.errors import LoadbayError, Refused
from edl.extras import import_extra
from edl.http import AddressField
from edl.options import Flag, OptionsForm, SecretField
from edl.registry import register

PAGE_SIZE = 1000
#: botocore's settings that lead to the machine's own profiles, each with the environment cut off.
WITHOUT_PROFILES = {
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}


class S3Options(OptionsForm):
    harmless = ("root", "timeout")
    privileged = ("machine_credentials",)

    bucket = forms.RegexField(r"\A[\w.-]{1,255}\Z", strip=True, help_text="The bucket's name alone.")
    root = prefix_field()
    endpoint = AddressField(required=False, help_text="Another provider's address. Empty means Amazon.")
    region = forms.SlugField(initial="us-east-1", required=False, help_text="Such as eu-central-1.")
    access_key_id = forms.CharField(
        label="Access key ID", required=False, help_text="Empty for a public bucket."
    )
    secret_access_key = SecretField(required=False, help_text="The secret that belongs to the access key.")
    machine_credentials = Flag(help_text="Use the AWS profile or role of the machine that Loadbay runs on.")
    addressing = forms.ChoiceField(
        choices=[("auto", "Automatic"), ("path", "In the path"), ("virtual", "In the host's name")],
        initial="auto",
        required=False,
        help_text="Where the provider wants the bucket's name.",
    )
    ca_certificate = certificate_field()
    timeout = timeout_field()

    def clean(self) -> None:
        given = {name for name, value in self.cleaned_data.items() if value} | set(self.errors)
        if ("access_key_id" in given) != ("secret_access_key" in given):
            raise forms.ValidationError("Set both access_key_id and secret_access_key, or neither.")
        if {"machine_credentials", "access_key_id"} <= given:
            raise forms.ValidationError("Set an access key or machine_credentials, not both.")


@register("s3")
class S3(ObjectStore):
    label = "S3"
    Options = S3Options

    @property
    def place(self) -> str:
        return f"s3://{self.options['bucket']}"

    def connect(self, resources: ExitStack) -> None:
        boto3 = import_extra("boto3", "s3")
        import botocore.config
        import botocore.session
        from boto3.s3.transfer import TransferConfig

        options, ambient = self.options, self.options["machine_credentials"]
        keys = {}
        if options["access_key_id"]:
            keys = {
                "aws_access_key_id": options["access_key_id"],
                "aws_secret_access_key": (options["secret_access_key"] or "").strip(),
            }
        core = botocore.session.Session(None if ambient else WITHOUT_PROFILES)
        core.register_component("data_loader", _descriptions())
        config = botocore.config.Config(
            signature_version="s3v4" if keys or ambient else botocore.UNSIGNED,
            region_name=options["region"] or "us-east-1",
            s3={"addressing_style": options["addressing"] or "auto"},
            connect_timeout=options["timeout"],
            read_timeout=options["timeout"],
            retries={"mode": "standard", "total_max_attempts": 2},
            defaults_mode="legacy",  # "auto" would ask the metadata service for the region.
            ignore_configured_endpoint_urls=True,
            # Many providers reject the checksums that boto3 otherwise adds.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        verify = self.trusted_authorities(resources)
        client = boto3.Session(botocore_session=core).client(
            "s3", endpoint_url=self.endpoint(), verify=verify, config=config, **keys
        )
        self.client = resources.enter_context(closing(client))
        self.transfer = TransferConfig(max_concurrency=4, preferred_transfer_client="classic")
        self.transfer.max_in_memory_upload_chunks = 4

    def explain(self, error: Exception, path: str) -> LoadbayError | None:
        from botocore import exceptions
        from urllib3.exceptions import HTTPError

        if isinstance(error, exceptions.ClientError):
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            code = error.response["Error"].get("Code", "")
            return http_failure(
                self.place, path, status, error.response["Error"]["Message"] if code.isdigit() else code
            )
        broken = exceptions.ConnectionError | exceptions.HTTPClientError | exceptions.IncompleteReadError
        if isinstance(error, broken | HTTPError | OSError):
            return network_failure(self.place, error)
        if type(error).__module__.startswith("botocore"):
            return Refused(f"{self.place} cannot be used: {detail(error)}. Check the storage's options.")
        return None

    def scan(self, folder: str) -> Iterator[RemoteFile]:
        prefix = self.prefix(folder)
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.options["bucket"], Prefix=prefix, Delimiter="/", MaxKeys=PAGE_SIZE
        )
        for page in pages:
            if "IsTruncated" not in page and "Name" not in page:
                raise Refused(f"The endpoint of {self.place} does not answer as S3 does. Check its address.")
            for entry in page.get("Contents", ()):
                if path := self.listed_path(folder, entry["Key"].removeprefix(prefix)):
                    yield _described(path, entry["Size"], entry)

    def describe(self, path: str) -> RemoteFile:
        reply = self.client.head_object(**self._address(path))
        return _described(path, reply.get("ContentLength"), reply)

    def fetch(self, file: RemoteFile, sink: IO[bytes]) -> RemoteFile:
        reply = self.client.get_object(**self._address(file.path))
        with closing(reply["Body"]) as body:
            sink.writelines(body.iter_chunks(CHUNK))
        return _described(file.path, reply.get("ContentLength"), reply)

    def write(self, path: str, stream: IO[bytes]) -> None:
        self.client.upload_fileobj(stream, **self._address(path), Config=self.transfer)

    def rename(self, path: str, to: str) -> None:
        version = self.describe(path).version
        self.client.copy(self._address(path), **self._address(to), Config=self.transfer)
        # Not every provider can make the deletion itself depend on the version.
        if self.describe(path).version != version:
            raise FileChanged(path)
        self.client.delete_object(**self._address(path))

    def _address(self, path: str) -> dict[str, str]:
        return {"Bucket": self.options["bucket"], "Key": self.key(path)}


def _described(path: str, size: int | None, entry: dict[str, Any]) -> RemoteFile:
    modified = entry.get("LastModified")  # A listing may give fractions of a second, which a header lacks.
    return RemoteFile.at(path, size, modified and modified.replace(microsecond=0), entry.get("ETag", ""))


@cache
def _descriptions() -> Any:
    """All sessions share botocore's parsed descriptions of its services, which are slow to read."""
    from botocore.loaders import Loader

    return Loader()
