"""Reads inputs at and past the default limits, and at two sizes, each in a process with capped resources.

Usage: python -m benchmarks.limits [WORD], where WORD picks the cases whose names hold it.
"""

import gzip
import os
import resource
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import django

from benchmarks import limit_files

MB = 1 << 20
CPU_SECONDS, MEMORY = 30, 2048 * MB


def read(path: Path) -> str:
    from edl.config.documents import read_document
    from edl.data.formats import read_input
    from edl.data.types import Input, Reading

    if path.suffix == ".yaml":
        return f"{len(read_document(path))} sections"
    return f"{sum(map(len, read_input(Input(path, path.name), Reading(size=10_000)))):,} items"


def wide(fields: int) -> str:
    return ",".join(f"c{n}" for n in range(fields)) + "\n" + ",".join("1" * fields) + "\n"


def packed(megabytes: int) -> bytes:
    return gzip.compress(b"a,b\n") + gzip.compress((b"1," + b"x" * 1021 + b"\n") * 1024) * megabytes


def xml(record: str, times: int = 2) -> str:
    return f"<all>{f'<item><id>1</id>{record}</item>' * times}</all>"


#: A file's name, what makes it, an amount that must be read, and one that must be refused.
LIMITS: list[tuple[str, Callable, int, int]] = [
    ("fields.csv", wide, 5_000, 5_001),
    ("fields.json", lambda n: "{" + ",".join(f'"c{i}":1' for i in range(n)) + "}", 5_000, 500_000),
    ("depth.json", lambda n: '{"a":' * n + "1" + "}" * n, 99, 1_000_000),
    ("depth.xml", lambda n: xml("<a>" * n + "1" + "</a>" * n), 98, 100_000),
    ("item.csv", lambda n: "a,b\n1," + "x" * n * MB + "\n", 31, 48),
    ("item.json", lambda n: '[{"a":"' + "x" * n * MB + '"}]', 31, 48),
    ("text.xml", lambda n: xml(f"<a>{'x' * n * MB}</a>"), 9, 11),
    ("expansion.csv.gz", packed, 199, 201),
    ("depth.yaml", lambda n: "a: " + "[" * n + "]" * n, 49, 100_000),
    ("size.yaml", lambda n: "a: " + "x" * n * MB, 9, 11),
    *limit_files.LIMITS,
]
#: The same, with an amount that is also read ten times over.
SIZES: list[tuple[str, Callable, int]] = [
    ("rows.csv", lambda n: "id,name,price\n" + "A1,A saw with a wooden handle,10.50\n" * n, 300_000),
    ("rows.jsonl", lambda n: '{"id":"A1","name":"A saw with a wooden handle","price":10.50}\n' * n, 50_000),
    ("rows.xml", partial(xml, "<name>A saw with a wooden handle</name><price>10.50</price>"), 10_000),
]


def attempt(name: str, make: Callable, amount: int, readable: bool) -> bool:
    from edl.errors import LoadbayError

    with tempfile.TemporaryDirectory() as folder:
        content, path = make(amount), Path(folder, name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        del content
        if not (child := os.fork()):
            resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
            try:
                result, right = read(path), readable
            except LoadbayError as error:
                result, right = str(error), not readable
            except BaseException as error:
                result, right = repr(error), False
            print(f"{name} {amount:,}: {result[:80]}", end="", flush=True)
            os._exit(not right)
        _, status, used = os.wait4(child, 0)
    verdict = f"  WRONG: {name}" if status else ""
    print(f" [{used.ru_utime + used.ru_stime:.2f} CPU s, {used.ru_maxrss // 1024} MB]{verdict}", flush=True)
    return not status


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(DJANGO_SETTINGS_MODULE="project.settings", LOADBAY_HOME=home)
        django.setup()
        import edl.data.formats  # noqa: F401

        cases = [(name, make, n, n == below) for name, make, below, past in LIMITS for n in (below, past)]
        cases += [(name, make, n, True) for name, make, size in SIZES for n in (size, 10 * size)]
        right = [attempt(*case) for case in cases if "".join(sys.argv[1:]) in case[0]]
    sys.exit(not all(right))


if __name__ == "__main__":
    main()
