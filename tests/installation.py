"""The real `loadbay` command, run as a subprocess."""

import os
import signal
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from tests.servers.process import HOST, ROOT, free_port
from tests.waiting import until

LOADBAY = Path(sys.executable).with_name("loadbay")
# Without cached bytecode, every command would take three times as long to start.
NOT_INHERITED = ("DJANGO_SETTINGS_MODULE", "PYTHONDONTWRITEBYTECODE")


class Installation:
    """Change `env` before a command to give it other settings."""

    def __init__(self, env, folder):
        inherited = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
        self.env = inherited | {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"} | env
        self.home = Path(self.env["LOADBAY_HOME"])
        self.folder = folder
        self.server = None
        self._logs = {}

    def run(self, *args, **options):
        """Run a command to its end, and capture its output as text."""
        defaults = {"capture_output": True, "text": True, "timeout": 120, "check": False}
        return subprocess.run(**self._invocation(args) | defaults | options)

    def start(self, *args, program=LOADBAY, **options):
        """Start a command in a process group of its own. `output` returns what it has printed."""
        log = self.folder / f"loadbay-{len(self._logs)}.log"
        with log.open("wb") as stream:
            defaults = {"stdout": stream, "stderr": stream, "text": True, "start_new_session": True}
            process = subprocess.Popen(**self._invocation(args, program) | defaults | options)
        self._logs[process] = log
        return process

    def output(self, process):
        return self._logs[process].read_text(errors="replace")

    def serve(self, *args, command="serve"):
        """Start the server, keep its process in `server`, and return its base URL once it answers."""
        port = free_port()
        url = f"http://{HOST}:{port}"
        self.server = self.start(command, "--port", port, *args)
        self.wait_for(self.server, url)
        return url

    def wait_for(self, server, url):
        until(lambda: server.poll() is not None or _answers(f"{url}/healthz"), timeout=90, interval=0.1)
        assert server.poll() is None, f"The server ended:\n{self.output(server)}"

    def close(self):
        for process in self._logs:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            print(self.output(process))  # pytest shows it if the test failed.

    def _invocation(self, args, program=LOADBAY):
        return {"args": [program, *map(str, args)], "env": self.env, "cwd": self.folder}


def _answers(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5):
            return True
    except OSError:
        return False


def _installed(env, folder):
    installation = Installation(env, folder)
    yield installation
    installation.close()


@pytest.fixture
def installation(db, tmp_path):
    """On SQLite, unless the test asks for another database. The test's own queries see the same data."""
    yield from _installed(db.env, tmp_path)


@pytest.fixture
def each_installation(database, installation):
    """Once on SQLite and once on PostgreSQL."""
    return installation


@pytest.fixture
def new_installation(tmp_path):
    """Before its first command: no home folder and no database."""
    yield from _installed({"LOADBAY_HOME": str(tmp_path / "home")}, tmp_path)
