"""What all servers that run as a program have in common."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.waiting import until

HOST = "127.0.0.1"
ROOT = Path(__file__).resolve().parents[2]


class MissingProgram(Exception):
    """Under pytest this skips the test, or fails it when CI=true."""


def find_program(name, *, install, also_in=()):
    path = os.pathsep.join([*map(str, also_in), os.environ.get("PATH", "")])
    if found := shutil.which(name, path=path):
        return found
    raise MissingProgram(f"{name} is not installed. Install it with: {install}")


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


class Server:
    """A program with a folder and a port of its own. `with` starts it, then removes every trace.

    `stop`, `start` and `restart` keep the port and the data.
    """

    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.folder = None
        self.process = None
        self.popen_options = {}

    def prepare(self):
        """Fill the new folder, before the first start."""

    def command(self):
        raise NotImplementedError

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    @property
    def log(self):
        return (self.folder / "server.log").read_text(errors="replace")

    def start(self):
        if self.folder is None:
            self.folder = Path(tempfile.mkdtemp(prefix=f"loadbay-{type(self).__name__.lower()}-"))
            self.prepare()
        if self.process is None:
            with (self.folder / "server.log").open("ab") as log:
                streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
                self.process = subprocess.Popen(
                    self.command(), cwd=self.folder, **streams, **self.popen_options
                )
            until(lambda: self.process.poll() is not None or self.is_ready(), timeout=90)
            if self.process.poll() is not None:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log}")
        return self

    def stop(self):
        if self.process is not None:
            self.process.send_signal(self.stop_signal)
            try:
                self.process.wait(30)
            except subprocess.TimeoutExpired:
                self.process.kill()
                self.process.wait()
            self.process = None

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.stop()
        if self.folder is not None:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *exception):
        self.close()
