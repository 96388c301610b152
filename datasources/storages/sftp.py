"""SFTP, with a pinned host key."""

import errno
import posixpath
import stat
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import IO, Any

from django import forms

from datasources.storages.errors import MissingFile, OutsideRoot, denied, network_failure
from datasources.storages.files import RemoteFile, folders_above, under
from datasources.storages.options import LoginOptions, port_field
from datasources.storages.types import StorageType
from edl.errors import LoadbayError, Refused
from edl.extras import import_extra
from edl.options import SecretField
from edl.registry import register

#: 64 reads of 32 KB, as many as OpenSSH's client has under way. Some servers stall or hang up on more.
READ_AHEAD = 2 << 20


class SftpOptions(LoginOptions):
    port = port_field(22)
    private_key = SecretField(required=False, help_text="The text of an Ed25519, ECDSA or RSA private key.")
    passphrase = SecretField(required=False, help_text="If the private key has one.")
    host_key = forms.RegexField(
        r"\A(SHA256:[A-Za-z0-9+/]{43}(\s+|\Z))+\Z",
        strip=True,
        required=False,
        error_messages={"invalid": "Give the fingerprint as SHA256: followed by 43 characters."},
        help_text="The server's SHA256 fingerprint, or several with spaces between. Testing shows it.",
    )


@register("sftp")
class Sftp(StorageType):
    label = "SFTP"
    Options = SftpOptions
    sftp: Any = None

    @property
    def place(self) -> str:
        return f"sftp://{self.options['host']}:{self.options['port']}"

    def connect(self, resources: ExitStack) -> None:
        self.paramiko = import_extra("paramiko", "sftp")
        from datasources.storages.ssh import open_sftp

        self.sftp = None
        self.sftp = open_sftp(self.place, self.options, resources)
        root = self.options["root"] or "."
        with suppress(FileNotFoundError):
            self.root = self.sftp.normalize(root)
            if stat.S_ISDIR(self.sftp.stat(self.root).st_mode or stat.S_IFDIR):
                return
        raise Refused(f'{self.place} has no folder "{root}" for this user. Check the root.')

    def explain(self, error: Exception, path: str) -> LoadbayError | None:
        if isinstance(error, UnicodeError):
            return Refused(f'A name in "{path}" on {self.place} is not UTF-8. Have that file renamed.')
        if self.sftp and isinstance(error, OSError) and not isinstance(error, TimeoutError):
            if error.errno == errno.ENOENT:
                return MissingFile(path)
            if error.errno == errno.EACCES or not self.sftp.get_channel().closed:
                return denied(self.place, path, error)
        if isinstance(error, OSError | EOFError | self.paramiko.SSHException | self.paramiko.SFTPError):
            return network_failure(self.place, error)
        return None

    def scan(self, folder: str) -> Iterator[RemoteFile]:
        # listdir_iter would garble any other request that the caller makes between two files.
        for entry in self.sftp.listdir_attr(self._real(folder)):
            if path := self.listed_path(folder, entry.filename):
                with suppress(MissingFile, OutsideRoot, FileNotFoundError, PermissionError):
                    is_link = stat.S_ISLNK(entry.st_mode or 0)
                    yield self.describe(path) if is_link else self._described(path, entry)

    def describe(self, path: str) -> RemoteFile:
        return self._described(path, self.sftp.stat(self._real(path)))

    def _described(self, path: str, entry: Any) -> RemoteFile:
        if stat.S_IFMT(entry.st_mode or 0) not in (0, stat.S_IFREG):
            raise MissingFile(path)
        return RemoteFile.at(path, entry.st_size, entry.st_mtime)

    def fetch(self, file: RemoteFile, sink: IO[bytes]) -> None:
        # getfo asks for the whole file at once, and its own limit makes it crawl.
        size = self.sftp.stat(real := self._real(file.path)).st_size
        with self.sftp.open(real, "rb") as source:
            for start in range(0, size or 0, READ_AHEAD):
                sink.writelines(source.readv([(start, min(READ_AHEAD, size - start))]))
            sink.writelines(iter(lambda: source.read(READ_AHEAD), b""))

    def make_folders_for(self, path: str) -> None:
        for folder in folders_above(path):
            try:
                self.sftp.stat(entry := self._entry(folder))
            except FileNotFoundError:
                try:
                    self.sftp.mkdir(entry)
                except OSError:
                    with suppress(FileNotFoundError):
                        self.sftp.stat(entry)  # Another worker made it first.
                        continue
                    raise

    def write(self, path: str, stream: IO[bytes]) -> None:
        self.sftp.putfo(stream, self._entry(path))

    def rename(self, path: str, to: str) -> None:
        entries = self._entry(path), self._entry(to)
        try:
            self.sftp.posix_rename(*entries)
        except TimeoutError:
            raise
        except OSError:  # That is OpenSSH's own command, which not every server has.
            self.sftp.rename(*entries)

    def remove(self, path: str) -> None:
        self.sftp.remove(self._entry(path))

    def _real(self, path: str) -> str:
        """Have the server resolve every link in the path."""
        real = self.sftp.normalize(under(self.root, path))
        if not f"{real}/".startswith(self.root.rstrip("/") + "/"):
            raise OutsideRoot(path)
        return real

    def _entry(self, path: str) -> str:
        folder, name = posixpath.split(path)
        return posixpath.join(self._real(folder), name)
