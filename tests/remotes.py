"""An empty root on each kind of real storage server, with a way in that does not use Loadbay's code."""

import hashlib
import os
import uuid
from contextlib import ExitStack
from email.utils import formatdate
from functools import cache
from urllib.parse import quote

import pytest

from tests.servers.azurite import Azurite
from tests.servers.ftp import Ftp
from tests.servers.moto import Moto
from tests.servers.process import HOST
from tests.servers.receiver import Answer
from tests.servers.sshd import Sshd

FTP_MANNERS = {"ftp": "plain", "ftp-old": "old", "ftps": "tls"}
WRITABLE = ["folder", *FTP_MANNERS, "sftp", "s3", "azure"]


class Remote:
    """`type` and `options` set up a storage. `put` and `files` act as the partner would."""

    def __init__(self, type, server, **options):
        self.type, self.server, self.options = type, server, options

    def storage(self, **changes):
        from datasources.storages import storage_types

        storage_type = storage_types[self.type]
        return storage_type(storage_type.Options.check(self.options | changes, trusted=True))


class OnDisk(Remote):
    def __init__(self, type, server, folder, **options):
        super().__init__(type, server, **options)
        self.folder = folder
        folder.mkdir()

    def put(self, path, content, modified=None):
        file = self.folder / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        if modified:
            os.utime(file, (modified.timestamp(), modified.timestamp()))

    def files(self):
        found = [file for file in self.folder.rglob("*") if file.is_file()]
        return {f"/{file.relative_to(self.folder)}": file.read_bytes() for file in found}


class InBucket(Remote):
    def __init__(self, server, bucket):
        keys = {"access_key_id": server.access_key_id, "secret_access_key": server.secret_access_key}
        super().__init__("s3", server, bucket=bucket, root="root", endpoint=server.url, **keys)
        self.client, self.bucket = server.client("s3"), bucket
        self.client.create_bucket(Bucket=bucket)

    def put(self, path, content):
        self.client.put_object(Bucket=self.bucket, Key=f"root{path}", Body=content)

    def files(self):
        keys = [entry["Key"] for entry in self.client.list_objects_v2(Bucket=self.bucket).get("Contents", [])]
        return {
            key.removeprefix("root"): self.client.get_object(Bucket=self.bucket, Key=key)["Body"].read()
            for key in keys
        }


class InContainer(Remote):
    def __init__(self, server, container):
        account = {"account": server.account, "account_key": server.key, "endpoint": server.url}
        super().__init__("azure", server, container=container, root="root", **account)
        self.client = server.container(container)
        self.client.create_container()

    def put(self, path, content):
        self.client.upload_blob(f"root{path}", content, overwrite=True)

    def files(self):
        names = self.client.list_blob_names()
        return {name.removeprefix("root"): self.client.download_blob(name).readall() for name in names}


class OnWeb(Remote):
    def __init__(self, server):
        super().__init__("https", server, url=f"{server.url}/root", ca_certificate=server.certificate)
        server.default = 404

    def put(self, path, content, modified=None):
        headers = {
            "ETag": f'"{hashlib.sha256(content).hexdigest()}"',
            "Last-Modified": formatdate(modified and modified.timestamp(), usegmt=True),
        }
        self.server.routes[quote(f"/root{path}")] = Answer(body=content, headers=headers)


@pytest.fixture(scope="session")
def shared_servers():
    """Call it with a server's class and arguments, to get the one such server of this process."""
    with ExitStack() as stack:
        yield cache(lambda kind, *args: stack.enter_context(kind(*args)))


@pytest.fixture(scope="session")
def moto(shared_servers):
    return shared_servers(Moto)


@pytest.fixture(scope="session")
def azurite(shared_servers):
    return shared_servers(Azurite)


@pytest.fixture
def new_remote(shared_servers, new_receiver, tmp_path):
    """Call it with a type of storage. Give a `server` of your own if the test will stop it."""

    def new(kind, server=None):
        name = uuid.uuid4().hex
        if kind == "folder":
            return OnDisk(kind, None, tmp_path / name, root=str(tmp_path / name))
        if kind == "s3":
            return InBucket(server or shared_servers(Moto), name)
        if kind == "azure":
            return InContainer(server or shared_servers(Azurite), name)
        if kind == "https":
            return OnWeb(new_receiver(tls=True))
        if kind == "sftp":
            server = server or shared_servers(Sshd)
            options = {"private_key": server.private_key, "host_key": server.fingerprint}
            options["root"] = str(server.files / name)
        else:
            server = server or shared_servers(Ftp, FTP_MANNERS[kind])
            options = {"password": server.password, "root": name}
            options |= {"ca_certificate": server.certificate} if kind == "ftps" else {}
        options |= {"host": HOST, "port": server.port, "user": server.user}
        return OnDisk(kind.removesuffix("-old"), server, server.files / name, **options)

    return new


@pytest.fixture(params=[*WRITABLE, "https"])
def remote(request, new_remote):
    return new_remote(request.param)


@pytest.fixture(params=WRITABLE)
def writable_remote(request, new_remote):
    return new_remote(request.param)
