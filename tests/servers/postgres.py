import itertools
import os
import pwd
import signal
import subprocess
from pathlib import Path

import psycopg

from tests.servers.process import HOST, Server, find_program

WITHOUT_DURABILITY = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}


class Postgres(Server):
    """PostgreSQL. With `durable` it runs with its default settings, as a benchmark needs."""

    stop_signal = signal.SIGINT  # SIGTERM would wait for the clients to leave.

    def __init__(self, *, durable=False, settings=None):
        super().__init__()
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
        initdb = find_program("initdb", install="apt-get install postgresql", also_in=debian)
        self.bin = Path(initdb).resolve().parent
        self.settings = ({} if durable else WITHOUT_DURABILITY) | (settings or {})
        self._numbers = itertools.count(1)

    def prepare(self):
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self.popen_options = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        options = ["--auth=trust", "--no-sync", "--username=postgres", "--encoding=UTF8", "--locale=C.UTF-8"]
        subprocess.run(
            [self.bin / "initdb", *options, "data"],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self.popen_options,
        )

    def command(self):
        settings = [f"--{name}={value}" for name, value in self.settings.items()]
        return [self.bin / "postgres", "-D", "data", "-h", HOST, "-p", str(self.port), "-k", "", *settings]

    def is_ready(self):
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True

    def url(self, name="postgres"):
        return f"postgresql://postgres@{HOST}:{self.port}/{name}"

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, template=None):
        """Return the URL of an empty database, or of a copy of the one at the URL `template`."""
        name = f"loadbay_{next(self._numbers)}"
        source = _name_in(template) if template else "template0"
        # Version 15 made a slower way of copying the default.
        strategy = "STRATEGY FILE_COPY" if int((self.folder / "data/PG_VERSION").read_text()) >= 15 else ""
        self.execute(f"CREATE DATABASE {name} TEMPLATE {source} {strategy}")
        return self.url(name)

    def drop_database(self, url):
        name = _name_in(url)
        # FORCE alone would do, but it sleeps for 100 ms whenever it finds a client.
        self.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _name_in(url):
    return url.rpartition("/")[2]
