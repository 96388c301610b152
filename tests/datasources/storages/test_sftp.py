"""OpenSSH takes passwords only for the system's own accounts, so paramiko's server stands in for those."""

import random
import socket
import stat
import sys
import threading
from contextlib import suppress

import paramiko
import pytest
from cryptography.hazmat.primitives import serialization as keys
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from datasources.storages import UnconfirmedHostKey
from datasources.storages.ssh import read_private_key
from edl.errors import Refused, Unavailable
from tests.remotes import Remote
from tests.servers.process import HOST


class Accounts(paramiko.ServerInterface):
    def __init__(self):
        self.offered = []

    def check_auth_password(self, username, password):
        self.offered.append(password)
        return paramiko.AUTH_SUCCESSFUL if password == "right-4711" else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED


class OddFiles(paramiko.SFTPServerInterface):
    def stat(self, path, name="", mode=stat.S_IFDIR):
        entry = paramiko.SFTPAttributes()
        entry.filename, entry.st_mode, entry.st_size, entry.st_atime, entry.st_mtime = name, mode, 1, 0, 0
        return entry

    def list_folder(self, path):
        return [self.stat(path, name, stat.S_IFREG) for name in ("../up.csv", "/etc/x", "a\nb", "a.csv")]


@pytest.fixture
def by_password():
    """A server that takes one connection."""
    key, accounts, transports = paramiko.ECDSAKey.generate(), Accounts(), []

    def serve():
        transports.append(transport := paramiko.Transport(listener.accept()[0]))
        transport.add_server_key(key)
        transport.set_subsystem_handler("sftp", paramiko.SFTPServer, OddFiles)
        with suppress(EOFError, OSError, paramiko.SSHException):
            transport.start_server(server=accounts)

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        login = {"user": "partner", "password": "right-4711", "host_key": key.fingerprint}
        yield Remote("sftp", accounts, host=HOST, port=listener.getsockname()[1], **login)
    for transport in transports:
        transport.close()


def test_a_password_logs_in_and_names_with_paths_in_them_are_left_out(by_password):
    with by_password.storage() as storage:
        assert [file.path for file in storage.list("/")] == ["/a.csv"]


@pytest.mark.parametrize(("pinned", "changed"), [("", False), ("SHA256:" + "A" * 43, True)])
def test_no_credential_goes_to_an_unconfirmed_host(by_password, pinned, changed):
    with pytest.raises(UnconfirmedHostKey) as raised, by_password.storage(host_key=pinned):
        pass

    assert raised.value.changed == changed
    assert by_password.server.offered == []


def test_a_server_that_falls_silent_after_the_login_times_out(by_password):
    over = threading.Event()
    by_password.server.check_channel_subsystem_request = lambda *args: over.wait(20)

    with pytest.raises(Unavailable, match="did not answer in time"), by_password.storage(timeout=0.5):
        pass
    over.set()


def test_the_fingerprint_to_confirm_is_the_one_that_ssh_keygen_prints(new_remote):
    remote = new_remote("sftp")

    with pytest.raises(UnconfirmedHostKey, match="not confirmed") as raised, remote.storage(host_key=""):
        pass

    assert raised.value.fingerprint == remote.server.fingerprint
    with remote.storage(host_key=f"SHA256:{'A' * 43} {raised.value.fingerprint}") as storage:
        assert storage.test().endswith("0 files.")


def test_a_lost_connection_is_a_passing_failure(new_remote):
    with new_remote("sftp").storage() as storage:
        storage.sftp.get_channel().get_transport().sock.shutdown(socket.SHUT_RDWR)
        with pytest.raises(Unavailable):
            storage.test()


@pytest.mark.parametrize(
    ("generate", "form", "passphrase"),
    [
        (ed25519.Ed25519PrivateKey.generate, keys.PrivateFormat.OpenSSH, ""),
        (ed25519.Ed25519PrivateKey.generate, keys.PrivateFormat.PKCS8, "phrase"),
        (lambda: ec.generate_private_key(ec.SECP256R1()), keys.PrivateFormat.OpenSSH, "phrase"),
        (lambda: rsa.generate_private_key(65537, 1024), keys.PrivateFormat.TraditionalOpenSSL, ""),
    ],
)
def test_a_private_key_is_read_with_or_without_its_line_breaks(generate, form, passphrase):
    key = generate()
    lock = keys.BestAvailableEncryption(passphrase.encode()) if passphrase else keys.NoEncryption()
    text = key.private_bytes(keys.Encoding.PEM, form, lock).decode()
    public = key.public_key().public_bytes(keys.Encoding.OpenSSH, keys.PublicFormat.OpenSSH).split()[1]

    for line_break in ("\r\n", " ", ""):
        assert read_private_key(text.replace("\n", line_break), passphrase).get_base64() == public.decode()


def test_a_missing_extra_is_named(new_remote, monkeypatch):
    for kind, module in {"sftp": "paramiko", "s3": "boto3", "azure": "azure.storage.blob"}.items():
        storage = new_remote(kind).storage()
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(Refused, match=f'"{kind}" extra'), storage:
            pass


def test_a_download_has_no_more_reads_under_way_than_openssh_would(new_remote, tmp_path, monkeypatch):
    remote, content, asked = new_remote("sftp"), random.Random(1).randbytes(5_000_000), []
    remote.put("/a.csv", content)
    start = paramiko.SFTPFile._start_prefetch
    monkeypatch.setattr(
        paramiko.SFTPFile, "_start_prefetch", lambda *args: (asked.append(len(args[1])), start(*args))
    )

    with remote.storage() as storage:
        storage.download(storage.stat("/a.csv"), tmp_path / "copy")

    assert ((tmp_path / "copy").read_bytes() == content, asked) == (True, [64, 64, 25])
