"""FTP, without encryption."""

import ftplib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from typing import IO

from django import forms

from datasources.storages.errors import MissingFile, denied, detail, network_failure
from datasources.storages.files import RemoteFile, folders_above, under
from datasources.storages.options import LoginOptions
from datasources.storages.types import CHUNK, StorageType
from edl.errors import LoadbayError, Refused, Unavailable
from edl.registry import register

UNKNOWN_COMMAND = ("500", "502")


class FtpOptions(LoginOptions):
    harmless = ("encoding",)

    encoding = forms.ChoiceField(
        choices=[("utf-8", "UTF-8"), ("latin-1", "ISO 8859-1"), ("cp1252", "Windows-1252")],
        initial="utf-8",
        required=False,
        help_text="The character set of the server's file names.",
    )


class Client(ftplib.FTP):
    def retrlines(self, cmd: str, callback: Callable[[str], object] | None = None) -> str:
        """Pure-FTPd ends a long listing early, and reports success. The newest file could be missing."""
        if "output truncated" in (reply := super().retrlines(cmd, callback)).lower():
            raise Refused(
                f"The FTP server lists only part of the folder: {detail(reply)}."
                " Move old files to another folder, or have the server's limit raised."
            )
        return reply


@register("ftp")
class Ftp(StorageType):
    label = "FTP (not encrypted)"
    Options = FtpOptions

    @property
    def place(self) -> str:
        return f"{self.search_key}://{self.options['host']}:{self.options['port']}"

    def new_client(self) -> ftplib.FTP:
        return Client()

    def secure(self) -> None:
        """Runs before the login."""

    def connect(self, resources: ExitStack) -> None:
        self.ftp = self.new_client()
        self.ftp.encoding = self.options["encoding"] or "utf-8"
        resources.callback(self.ftp.close)
        self.ftp.connect(self.options["host"], self.options["port"], self.options["timeout"])
        self.secure()
        self._log_in()
        if root := self.options["root"]:
            try:
                self.ftp.cwd(root)
            except ftplib.error_perm:
                raise Refused(f'{self.place} has no folder "{root}" for this user. Check the root.') from None
        self.root = self.ftp.pwd()

    def _log_in(self) -> None:
        user, password = self.options["user"], self.options["password"] or ""
        if {"\r", "\n"} & set(user + password):
            raise Refused("An FTP user or password cannot hold a line break. Enter it again.")
        try:
            self.ftp.login(user, password)
        except ftplib.error_perm as error:
            raise Refused(
                f"{self.place} refused the login: {detail(error)}. Check the user and the password."
            ) from None
        if self.ftp.encoding == "utf-8":
            with suppress(ftplib.error_perm):
                self.ftp.sendcmd("OPTS UTF8 ON")

    def explain(self, error: Exception, path: str) -> LoadbayError | None:
        if isinstance(error, ftplib.error_perm):
            return denied(self.place, path, error)
        if isinstance(error, ftplib.error_temp):
            return Unavailable(f'{self.place} cannot serve "{path}" for now: {detail(error)}.')
        if isinstance(error, UnicodeError):
            return Refused(
                f'A name in "{path}" on {self.place} is not {self.ftp.encoding}. Set the encoding.'
            )
        if isinstance(error, ftplib.Error):
            return Refused(f"{self.place} does not answer as an FTP server: {detail(error)}. Check the port.")
        return network_failure(self.place, error) if isinstance(error, OSError | EOFError) else None

    def scan(self, folder: str) -> Iterator[RemoteFile]:
        # Listing the current folder gives the server no argument to take for a pattern or an option.
        try:
            self.ftp.cwd(under(self.root, folder))
        except ftplib.error_perm:
            raise MissingFile(folder) from None
        for name, facts in self._entries():
            kind = facts.get("type", "").lower()
            if kind in ("dir", "cdir", "pdir") or not (path := self.listed_path(folder, name)):
                continue
            if kind == "file" and "size" in facts and "modify" in facts:
                yield self._described(path, facts["size"], facts["modify"])
            else:
                with suppress(MissingFile):
                    yield self.describe(path)

    def _entries(self) -> list[tuple[str, dict[str, str]]]:
        try:
            return list(self.ftp.mlsd())
        except ftplib.error_perm as error:
            if not str(error).startswith(UNKNOWN_COMMAND):
                raise
        # Such a server's LIST gives no seconds and no time zone, so each file is asked about.
        try:
            return [(name.removeprefix("./"), {}) for name in self.ftp.nlst()]
        except (ftplib.error_perm, ftplib.error_temp) as error:
            if "no files" not in str(error).lower():
                raise
            return []

    def describe(self, path: str) -> RemoteFile:
        self.ftp.voidcmd("TYPE I")
        try:
            size, modified = (
                self.ftp.sendcmd(f"{ask} {under(self.root, path)}")[4:] for ask in ("SIZE", "MDTM")
            )
        except ftplib.error_perm as error:
            if str(error).startswith("550"):
                raise MissingFile(path) from None
            raise
        return self._described(path, size, modified)

    def _described(self, path: str, size: str, modified: str) -> RemoteFile:
        try:
            # Fractions of a second are dropped: a server may give them in one command and not in another.
            time = datetime.strptime(modified.strip()[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
            return RemoteFile.at(path, int(size), time)
        except ValueError:
            raise Refused(f'{self.place} gives no readable size and time for "{path}".') from None

    def fetch(self, file: RemoteFile, sink: IO[bytes]) -> None:
        self.ftp.retrbinary(f"RETR {under(self.root, file.path)}", sink.write, CHUNK)

    def make_folders_for(self, path: str) -> None:
        for folder in folders_above(path):
            with suppress(ftplib.error_perm):  # It exists, or else the next command fails and says why.
                self.ftp.mkd(under(self.root, folder))

    def write(self, path: str, stream: IO[bytes]) -> None:
        failures = []

        class Guarded:
            """Ends the transfer in order when the stream fails, so that replies stay in step."""

            def read(self, size: int = -1) -> bytes:
                try:
                    return stream.read(size)
                except Exception as error:
                    failures.append(error)
                    return b""

        self.ftp.storbinary(f"STOR {under(self.root, path)}", Guarded(), CHUNK)
        if failures:
            raise failures[0]

    def rename(self, path: str, to: str) -> None:
        self.ftp.rename(under(self.root, path), under(self.root, to))

    def remove(self, path: str) -> None:
        self.ftp.delete(under(self.root, path))
