"""The places that files are fetched from and written to. Importing this package imports no client library."""

from datasources.storages import azure, folder, ftp, ftps, https, s3, sftp  # noqa: F401
from datasources.storages.errors import AlreadyExists, FileChanged, MissingFile, UnconfirmedHostKey
from datasources.storages.files import RemoteFile, clean_path
from datasources.storages.types import StorageType, storage_types

__all__ = [
    "AlreadyExists",
    "FileChanged",
    "MissingFile",
    "RemoteFile",
    "StorageType",
    "UnconfirmedHostKey",
    "clean_path",
    "storage_types",
]
