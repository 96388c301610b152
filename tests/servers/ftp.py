"""pyftpdlib, in a process of its own because it changes the working folder."""

import os
import socket
import sys
from pathlib import Path

from tests.servers.certificates import self_signed
from tests.servers.process import HOST, ROOT, Server


class Ftp(Server):
    """A `manner` of "tls" demands TLS. "old" lacks MLSD, and never renames onto a file.

    "curt" is "tls", but never answers the end of TLS on an upload, and waits for the connection to close.
    "capped" says that it has cut each listing short.
    """

    user, password = "partner", "ftp-pass-4711"

    def __init__(self, manner="plain"):
        super().__init__()
        self.manner = manner
        self.popen_options = {"env": os.environ | {"PYTHONPATH": str(ROOT)}}

    def prepare(self):
        self.files = self.folder / "files"
        self.files.mkdir()
        self.certificate = self_signed(self.folder / "key.pem")

    def command(self):
        return [sys.executable, "-m", __name__, self.manner, str(self.port)]


def _serve(manner, port):
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
    from pyftpdlib.servers import FTPServer

    class Tls(TLS_FTPHandler):
        certfile = str(Path("key.pem").resolve())
        tls_control_required = tls_data_required = True

    class Old(FTPHandler):
        proto_cmds = {name: rule for name, rule in FTPHandler.proto_cmds.items() if "MLS" not in name}

        def ftp_RNTO(self, path):
            return self.respond("550 File exists.") if Path(path).exists() else super().ftp_RNTO(path)

    class Curt(Tls):
        class dtp_handler(Tls.dtp_handler):
            def _do_ssl_shutdown(self):
                self.socket._socket.setblocking(True)
                while self.receive and socket.socket.recv(self.socket._socket, 1):
                    pass
                self._ssl_established = False
                self.close()

    class Capped(FTPHandler):
        def respond(self, line, **options):
            super().respond(
                "226 Output truncated to 2 matches" if line.startswith("226") else line, **options
            )

    handler = {"capped": Capped, "plain": FTPHandler, "tls": Tls, "curt": Curt, "old": Old}[manner]
    handler.auth_failed_timeout = 0.001
    handler.authorizer = DummyAuthorizer()
    handler.authorizer.add_user(Ftp.user, Ftp.password, "files", perm="elradfmw")
    FTPServer((HOST, int(port)), handler).serve_forever()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
