"""The storage for inputs, from the one setting that names it."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from edl.extras import missing_extra

#: A download past this size goes to a temporary file.
_IN_MEMORY = 8 << 20


def attachment_storage(place: str, azure_connection: str) -> dict[str, Any]:
    """`place` is a folder, s3://BUCKET/PREFIX or azure://CONTAINER/PREFIX."""
    if "://" not in place:
        return {
            "BACKEND": "django.core.files.storage.FileSystemStorage",
            "OPTIONS": {"location": Path(place).resolve()},
        }
    url = urlsplit(place)
    options = {"location": url.path.strip("/"), "max_memory_size": _IN_MEMORY}
    if url.scheme == "s3" and url.netloc:
        _require("boto3", extra="s3")
        return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options | {"bucket_name": url.netloc}}
    if url.scheme == "azure" and url.netloc:
        _require("azure", extra="azure")
        if not azure_connection:
            raise ImproperlyConfigured("Attachments in Azure need AZURE_STORAGE_CONNECTION_STRING.")
        options |= {"azure_container": url.netloc, "connection_string": azure_connection}
        return {"BACKEND": "storages.backends.azure_storage.AzureStorage", "OPTIONS": options}
    raise ImproperlyConfigured(
        "LOADBAY_ATTACHMENTS must be a folder, s3://BUCKET/PREFIX or azure://CONTAINER/PREFIX."
    )


def _require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise ImproperlyConfigured(missing_extra(extra, "LOADBAY_ATTACHMENTS"))
