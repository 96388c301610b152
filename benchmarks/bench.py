"""What the suites of one run share: the scale, PostgreSQL, and migrated databases to copy."""

import compileall
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.databases import POSTGRESQL, Database
from benchmarks.feeds import WORK, Feed, feed
from benchmarks.sites import Site
from benchmarks.timing import Pair
from benchmarks.workload import changed
from tests.servers.postgres import Postgres
from tests.servers.process import ROOT

_PACKAGES = ("edl", "datasources", "connectors", "scheduler", "project", "benchmarks/probe")


class Bench(ExitStack):
    def __init__(self, scale: float) -> None:
        super().__init__()
        self.scale, self.round = scale, 0
        self._templates: dict[str, Database] = {}
        self._baselines: dict[int, Pair] = {}
        WORK.mkdir(exist_ok=True)
        self.log = self.enter_context((WORK / "servers.log").open("w"))
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=WORK)))
        for package in _PACKAGES:
            compileall.compile_dir(ROOT / package, quiet=1)

    def size(self, full: int, least: int = 100) -> int:
        return max(round(full * self.scale), least)

    @cached_property
    def postgres(self) -> Postgres:
        return self.enter_context(Postgres(durable=True))

    def postgres_version(self) -> str:
        with self.database() as database:
            return database.value("SHOW server_version").split()[0]

    @contextmanager
    def database(self, kind: str = POSTGRESQL, template: Database | None = None) -> Iterator[Database]:
        """An empty database or a copy, with a folder. Both go afterwards, so that no vacuum runs on."""
        with ExitStack() as stack:
            folder, url = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=self.folder))), ""
            if template:
                shutil.copytree(template.home, folder / "home")
            if kind == POSTGRESQL:
                url = self.postgres.new_database(template and template.url)
                stack.callback(self.postgres.drop_database, url)
            database = Database(folder, url)
            stack.callback(database.close)
            yield database

    @contextmanager
    def site(self, kind: str = POSTGRESQL, *, probe: bool = False, **sections: Any) -> Iterator[Site]:
        """A new installation with this YAML configuration, and with `benchmarks.probe` if asked."""
        with self.database(kind, self._template(kind)) as database:
            site = Site(database, self.postgres, {"LOADBAY_APPS": "benchmarks.probe"} if probe else {})
            try:
                if sections:
                    site.apply(sections)
                yield site
            finally:
                with redirect_stdout(self.log):
                    site.close()

    def catalogues(self, rows: int = 1_000_000, format: str = "csv") -> tuple[Feed, Feed]:
        """The headline's two files. In the second, one row in ten has changed."""
        return feed(self.size(rows), format), feed(self.size(rows), format, change=changed)

    def pair(self, feeds: tuple[Feed, Feed], kind: str = POSTGRESQL) -> Pair:
        """`loadbay load --into` of both feeds, on a new installation."""
        with self.site(kind, datasets=[feeds[0].dataset()]) as site:
            return site.pair(feeds)

    def baseline(self) -> Pair:
        """The headline's pair, measured once a round for all the suites that compare with it."""
        if self.round not in self._baselines:
            self._baselines[self.round] = self.pair(self.catalogues())
        return self._baselines[self.round]

    def _template(self, kind: str) -> Database:
        if kind not in self._templates:
            database = self.enter_context(self.database(kind))
            Site(database, self.postgres, {}).run("migrate")
            self._templates[kind] = database
        return self._templates[kind]
