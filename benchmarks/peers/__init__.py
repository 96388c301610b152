"""The peers. Each is a script, run in a virtual environment of their own, and checked like the product."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.feeds import WORK, Feed, feed
from benchmarks.timing import Pair, Run, expect, timed
from tests.servers.process import ROOT, find_program

_HERE = Path(__file__).parent
_ENV = {"RUNTIME__DLTHUB_TELEMETRY": "false"}
_TABLES = {"dlt": "shop.products", "django": "products"}


@cache
def python() -> Path:
    folder, requirements = WORK / "peers", _HERE / "requirements.txt"
    installed = folder / "installed.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        uv = find_program("uv", install="make install", also_in=[ROOT / ".tools/uv/bin"])
        subprocess.run([uv, "venv", "--quiet", "--clear", "--python", sys.executable, folder], check=True)
        install = [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", folder]
        subprocess.run([*install, "--requirements", requirements], check=True)
        installed.write_text(requirements.read_text())
    return folder / "bin/python"


def loads(bench: Bench, peer: str, set_up: str, *feeds: Feed) -> list[Run]:
    """Load the feeds into one new database, with `with_<peer>.py`."""
    _warm_up(bench, peer, set_up, feeds[0].path.suffix[1:])
    return _loads(bench, peer, set_up, *feeds)


@cache
def _warm_up(bench: Bench, peer: str, set_up: str, format: str) -> None:
    """Bring its libraries into the page cache, as setting up a site does for Loadbay's."""
    _loads(bench, peer, set_up, feed(100, format))


def _loads(bench: Bench, peer: str, set_up: str, *feeds: Feed) -> list[Run]:
    command, runs = [python(), _HERE / f"with_{peer}.py", set_up], []
    with bench.database() as database:
        # dlt insists on a password, which the server ignores.
        url = database.url.replace("@", ":unused@")
        database.checkpoint()
        for rows in feeds:
            arguments = [rows.cached(), url, database.folder]
            runs.append(timed([*command, *arguments], env=os.environ | _ENV, cwd=database.folder))
            database.check(_TABLES[peer], rows)
    return runs


def pair(bench: Bench, peer: str, set_up: str, feeds: tuple[Feed, Feed]) -> Pair:
    return Pair(feeds[0].rows, *loads(bench, peer, set_up, *feeds))


def copy(bench: Bench, feed: Feed) -> Run:
    """`psql \\copy` into an empty, typed table with a primary key."""
    types = {"datetime": "timestamptz", "integer": "bigint"}
    columns = ", ".join(f"{name} {types.get(type, type)}" for name, type in feed.fields.items())
    with bench.database() as database:
        keyed = columns.replace("text", 'text COLLATE "C" PRIMARY KEY', 1)
        database.connection.execute(f"CREATE TABLE products ({keyed})")
        database.checkpoint()
        command = f"\\copy products FROM '{feed.cached().name}' CSV HEADER"
        run = timed([bench.postgres.bin / "psql", "-X", "-c", command, database.url], cwd=feed.path.parent)
        database.check("products", feed)
    return run


def iterparse(feed: Feed) -> Run:
    run = timed([python(), _HERE / "with_lxml.py", feed.cached()])
    expect("The products that lxml saw", int(run.output), feed.rows)
    return run
