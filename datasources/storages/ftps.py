"""FTP with explicit TLS, on the commands and on the data."""

import ftplib
import socket
import ssl
from contextlib import ExitStack, suppress
from typing import Any

from datasources.storages.errors import detail
from datasources.storages.ftp import Client, Ftp, FtpOptions
from datasources.storages.options import certificate_field
from edl.errors import Refused
from edl.registry import register

FAREWELL_SECONDS = 2


class FtpsOptions(FtpOptions):
    ca_certificate = certificate_field()


class _BriefSocket(ssl.SSLSocket):
    def unwrap(self) -> socket.socket:
        """Microsoft's server never answers the end of TLS. The reply to the command says if all arrived."""
        self.settimeout(FAREWELL_SECONDS)
        with suppress(OSError):
            super().unwrap()
        return self


class _ResumingClient(Client, ftplib.FTP_TLS):
    """Resumes the commands' TLS session for the data, which many servers demand and ftplib does not do."""

    def ntransfercmd(self, cmd: str, rest: Any = None) -> tuple[socket.socket, int | None]:
        assert isinstance(self.sock, ssl.SSLSocket)
        data, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        return self.context.wrap_socket(data, server_hostname=self.host, session=self.sock.session), size


@register("ftps")
class Ftps(Ftp):
    label = "FTPS"
    Options = FtpsOptions
    ftp: _ResumingClient

    def new_client(self) -> ftplib.FTP:
        context = ssl.create_default_context(cadata=self.options["ca_certificate"] or None)
        context.sslsocket_class = _BriefSocket
        return _ResumingClient(context=context)

    def secure(self) -> None:
        try:
            self.ftp.auth()
        except ftplib.error_perm as error:
            raise Refused(f"{self.place} offers no TLS: {detail(error)}. No password was sent.") from None

    def connect(self, resources: ExitStack) -> None:
        super().connect(resources)
        self.ftp.prot_p()
