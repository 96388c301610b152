"""What S3 and Azure have in common: keys instead of folders, an endpoint, and files that appear whole."""

import socket
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from datasources.storages.files import clean_path, under
from datasources.storages.types import StorageType
from edl.http.addresses import check_address, origin_of


class ObjectStore(StorageType):
    atomic_write = True

    def key(self, path: str) -> str:
        return under(clean_path(self.options["root"] or ""), path).lstrip("/")

    def prefix(self, folder: str) -> str:
        return f"{self.key(folder)}/".lstrip("/")

    def endpoint(self) -> str | None:
        """Return the endpoint that was set, if it is an address that Loadbay may call."""
        if not (url := self.options["endpoint"]):
            return None
        _, host, port = origin_of(url)
        with suppress(socket.gaierror, UnicodeError):  # Only a proxy may know the name.
            for *_, address in socket.getaddrinfo(host, port):
                check_address(str(address[0]))
        return url

    def trusted_authorities(self, resources: ExitStack) -> str | bool:
        """Return `verify` as both clients take it: a file of certificates, or True for the public ones."""
        if not self.options["ca_certificate"]:
            return True
        file = Path(resources.enter_context(tempfile.TemporaryDirectory())) / "authority.pem"
        file.write_text(self.options["ca_certificate"])
        return str(file)
