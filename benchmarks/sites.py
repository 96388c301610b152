"""An installation of the product, driven as its users drive it: by command, API and admin."""

import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any

import httpx
import yaml
from celery import Celery

from benchmarks.databases import Database
from benchmarks.feeds import Feed
from benchmarks.timing import PATIENCE, Pair, Run, clocked, expect, timed
from tests.cluster.stack import Stack
from tests.installation import LOADBAY, Installation
from tests.servers.postgres import Postgres
from tests.servers.redis import Redis
from tests.waiting import until

_COUNTS = ("created", "updated", "unchanged", "deleted", "processed", "skipped", "rejected", "removed")
_CALLERS = 4
#: The processor of `benchmarks.probe`, for the `processes` of a configuration.
NOTHING = {"key": "nothing", "processor": "nothing"}


def loader(dataset: str = "products", key: str = "", **options: Any) -> dict[str, Any]:
    """A Process that loads the dataset, for the `processes` of a configuration."""
    return {"key": key or dataset, "processor": "load-dataset", "options": {"dataset": dataset, **options}}


class Site(ExitStack):
    def __init__(self, database: Database, postgres: Postgres, env: dict[str, str]) -> None:
        super().__init__()
        self.database, self._postgres, self._env, self.url = database, postgres, env, ""
        self.installation = Installation(database.env | env, database.folder)
        self.callback(self.installation.close)

    def run(self, *arguments: Any, status: int = 0) -> Run:
        return timed(
            [LOADBAY, *arguments], status=status, env=self.installation.env, cwd=self.database.folder
        )

    def shell(self, code: str) -> Run:
        return self.run("shell", "--no-imports", "--command", code)

    def apply(self, sections: dict[str, Any]) -> None:
        (self.database.folder / "loadbay.yml").write_text(yaml.safe_dump(sections, sort_keys=False))
        self.run("apply", "loadbay.yml")

    def serve(self, command: str = "serve") -> None:
        self.url = self.installation.serve(command=command)

    def start_workers(self, processes: int = 3) -> None:
        """Instead of `serve`: gunicorn, Redis, beat and prefork Celery workers, with default timing."""
        (folder := self.database.folder / "stack").mkdir()
        workers = {"sweep": ("loadbay.sweep", 1), "work": ("loadbay.short,loadbay.batches", processes)}
        stack = Stack(self._postgres, self.enter_context(Redis()), self.database, folder, self._env, workers)
        self.callback(stack.close)
        stack.start()
        self.pids = [program.pid for program in stack.programs.values()]
        with Celery(broker=stack.redis.url, set_as_current=False) as celery:
            until(lambda: len(celery.control.ping(limit=len(workers))) == len(workers), 90)
        self.url, self.api = stack.url, stack.api
        self.api.timeout = PATIENCE

    @cached_property
    def api(self) -> httpx.Client:
        key = self.run("api-key", "benchmark").output.strip()
        api = self._client(f"{self.url}/api/v1", Authorization=f"Token {key}")
        api.get("/requests").raise_for_status()
        return api

    @cached_property
    def admin(self) -> httpx.Client:
        """Logged in with the password that `serve` printed."""
        admin, printed = self._client(self.url), self.installation.output(self.installation.server)
        admin.get("/admin/login/").raise_for_status()
        form = {"username": "admin", "password": re.findall(r"Password: (\S+)", printed)[0]}
        reply = admin.post("/admin/login/", data=form, headers={"X-CSRFToken": admin.cookies["csrftoken"]})
        expect("The answer to the login", reply.status_code, 302)
        admin.headers["X-CSRFToken"] = admin.cookies["csrftoken"]
        return admin

    def load(self, feed: Feed, dataset: str = "products", process: str = "", **counts: int) -> Run:
        """By the command. Like the next two, it checks the table and the counts: all new, unless given."""
        where = ("--process", process) if process else ("--into", dataset)
        run = self.run("load", feed.cached(), *where, "--json", status=1 if feed.bad else 0)
        self.check(json.loads(run.output)["id"], feed, dataset, **counts)
        return run

    def post(self, feed: Feed, dataset: str = "products", process: str = "", **counts: int) -> Run:
        """By the API, from the first byte sent to the Request's end."""
        api, address = self.api, f"/processes/{process or dataset}/requests"
        with feed.cached().open("rb") as file:
            sent, reply = clocked(api.post, address, params={"filename": feed.path.name}, content=file)
        return self._followed(sent, reply.raise_for_status().json()["id"], feed, dataset, **counts)

    def upload(self, feed: Feed, dataset: str = "products", **counts: int) -> Run:
        """By the admin's form."""
        admin, form = self.admin, {"into": "dataset", "dataset": self.dataset_id(dataset)}
        with feed.cached().open("rb") as file:
            sent, reply = clocked(admin.post, "/admin/submit/", data=form, files={"file": file})
        expect("The answer to the upload", reply.status_code, 302)
        request = int(re.findall(r"\d+", reply.headers["Location"])[-1])
        return self._followed(sent, request, feed, dataset, **counts)

    def submit(self, process: str, item: bytes, status: int = 202) -> None:
        headers = {"Content-Type": "application/json"}
        reply = self.api.post(f"/processes/{process}/requests", content=item, headers=headers)
        expect(f"The status of {reply.text[:300]}", reply.status_code, status)

    def submit_each(self, items: Feed, dataset: str = "products") -> tuple[float, float]:
        """A Request for each item. Return the seconds until all were accepted, and until all had ended."""
        waiting = "SELECT 1 FROM edl_request WHERE stage IN ('READ', 'WAIT', 'APPLY', 'DELIVER') LIMIT 1"
        with ThreadPoolExecutor(_CALLERS) as callers:
            calls = partial(callers.map, partial(self.submit, dataset), items.path.read_bytes().splitlines())
            accepted, _ = clocked(lambda: list(calls()))
        waited, _ = clocked(until, lambda: not self.database.value(waiting), PATIENCE, 0.1)
        self.database.check(self.table(dataset), items)
        return accepted, accepted + waited

    def pair(self, feeds: tuple[Feed, Feed], load: Callable = load, **where: str) -> Pair:
        first, second = feeds
        self.database.checkpoint()
        created = load(self, first, **where)
        return Pair(first.rows, created, load(self, second, **where, **second.reload_counts))

    def wait(self, request: int) -> None:
        ended = f"SELECT stage = 'DONE' OR held FROM edl_request WHERE id = {request}"
        until(lambda: self.database.value(ended), PATIENCE)

    def check(self, request: int, feed: Feed, dataset: str = "products", **counts: int) -> None:
        self.check_counts(request, **counts or feed.first_counts)
        self.database.check(self.table(dataset), feed)

    def check_counts(self, request: int, **counts: int) -> None:
        """Any count that is not given is 0."""
        query = f"SELECT response, {', '.join(_COUNTS)} FROM edl_request WHERE id = {request}"
        ((response, *found),) = self.database.rows(query)
        wanted = dict.fromkeys(_COUNTS, 0) | counts
        expect(f"Request {request} ({response})", dict(zip(_COUNTS, found, strict=True)), wanted)

    def total(self, count: str) -> int:
        """One count, summed over all Requests."""
        return int(self.database.value(f"SELECT sum({count}) FROM edl_request") or 0)

    def table(self, dataset: str = "products") -> str:
        name = self.database.value(f"""SELECT "table" FROM datasources_dataset WHERE key = '{dataset}'""")
        return f'"{name}"'

    def dataset_id(self, dataset: str = "products") -> int:
        return self.database.value(f"SELECT id FROM datasources_dataset WHERE key = '{dataset}'")

    def _followed(self, sent: float, request: int, feed: Feed, dataset: str, **counts: int) -> Run:
        waited, _ = clocked(self.wait, request)
        self.check(request, feed, dataset, **counts)
        return Run(sent + waited, 0)

    def _client(self, url: str, **headers: str) -> httpx.Client:
        return self.enter_context(
            httpx.Client(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False)
        )
