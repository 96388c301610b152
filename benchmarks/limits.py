"""Reads inputs at and past the default limits, and at two sizes, each in a process with capped resources.

Usage: python -m benchmarks.limits [WORD], where WORD picks the cases whose names hold it.
"""

import gzip
import os
import resource
import subprocess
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


def parquet(rows: int, varied: bool = True) -> bytes:
    """Made in a process of its own: the threads of polars and Arrow would not survive this one's forks."""
    column = f"pl.int_range({rows}).hash().cast(pl.String)" if varied else f"pl.repeat(1, {rows})"
    write = f"write_parquet(sys.stdout.buffer, row_group_size={rows})"
    code = f"import sys, polars as pl; pl.select(a={column}).{write}"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout


def pricat(segments: str, times: int = 1) -> str:
    count = segments.count("'") * times + 2
    return f"UNB+UNOC:3+A+B+260101:1200+1'UNH+1+PRICAT:D:96A:UN'{segments * times}UNT+{count}+1'UNZ+1+1'"


def html(cells: str, times: int = 1) -> str:
    return f"<table><tr><th>id<th>name{f'<tr><td>A1<td>{cells}' * times}</table>"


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
    ("expansion.parquet", partial(parquet, varied=False), 5_000_000, 220_000_000),
    ("line.prn", lambda n: "id  name\nA1  " + "x" * n + "\n", 9_000, 50 * MB),
    ("segment.edi", lambda n: pricat(f"LIN+1'IMD+F++:::{'x' * n}'"), 60_000, 50 * MB),
    ("segments.edi", lambda n: pricat("LIN+1'" + "MEA+PD'" * n), 10_000, 5_000_000),
    ("item.html", lambda n: html("x" * n * MB), 31, 48),
    ("tables.html", lambda n: html("Saw") * n, 10_000, 1_000_000),
    ("depth.yaml", lambda n: "a: " + "[" * n + "]" * n, 49, 100_000),
    ("size.yaml", lambda n: "a: " + "x" * n * MB, 9, 11),
    *limit_files.LIMITS,
]
#: The same, with an amount that is also read ten times over.
SIZES: list[tuple[str, Callable, int]] = [
    ("rows.csv", lambda n: "id,name,price\n" + "A1,A saw with a wooden handle,10.50\n" * n, 300_000),
    ("rows.jsonl", lambda n: '{"id":"A1","name":"A saw with a wooden handle","price":10.50}\n' * n, 50_000),
    ("rows.parquet", parquet, 1_000_000),
    ("rows.prn", lambda n: "id  name  price\n" + "A1  Saw   10.50\n" * n, 300_000),
    ("rows.edi", partial(pricat, "LIN+1+1+4006381333931:EN'IMD+F++:::A saw'PRI+AAA:10.50'"), 10_000),
    ("rows.html", partial(html, "A saw with a wooden handle"), 50_000),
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
