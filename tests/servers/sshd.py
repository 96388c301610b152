import os
import pwd
import subprocess
from pathlib import Path

from tests.servers.process import HOST, Server, find_program

INSTALL = "apt-get install openssh-server"


class Sshd(Server):
    """OpenSSH, serving SFTP only, to `user` with `private_key`."""

    def __init__(self):
        super().__init__()
        self.program = find_program("sshd", install=INSTALL, also_in=["/usr/sbin"])
        self.keygen = find_program("ssh-keygen", install=INSTALL)

    def prepare(self):
        for name in ("host", "client"):
            self._keygen("-q", "-t", "ed25519", "-N", "", "-f", name)
        self.fingerprint = self._keygen("-l", "-f", "host.pub").split()[1]
        self.private_key = (self.folder / "client").read_text()
        self.files = self.folder / "files"
        self.files.mkdir()
        self.user = pwd.getpwuid(os.geteuid()).pw_name
        if os.geteuid() == 0:  # As root it needs the empty folder that Debian's service would have made.
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)

    def command(self):
        settings = [
            f"ListenAddress {HOST}:{self.port}",
            f"HostKey {self.folder}/host",
            f"AuthorizedKeysFile {self.folder}/client.pub",
            "AuthenticationMethods publickey",
            "Subsystem sftp internal-sftp",
            "ForceCommand internal-sftp",
            "DisableForwarding yes",
            "PidFile none",
            "StrictModes no",  # It would object to the temporary folder's parent.
        ]
        command = [self.program, "-D", "-e", "-f", os.devnull, *(f"-o{setting}" for setting in settings)]
        # Newer versions shut out an address after a few failed logins, and older ones lack the setting.
        lenient = [*command, "-oPerSourcePenalties=no"]
        return command if subprocess.run([*lenient, "-t"], capture_output=True).returncode else lenient

    def _keygen(self, *args):
        return subprocess.check_output([self.keygen, *args], cwd=self.folder, text=True)
