"""Measures Loadbay against its targets, and prints a Markdown table for each suite."""

import argparse
import os
import signal
import sys
import time
import traceback
from pkgutil import resolve_name

from benchmarks import report
from benchmarks.bench import Bench
from benchmarks.suites import ONLY_BY_NAME, SUITES

#: With these, the product would run on somebody's own installation, or without its defaults.
_FOREIGN = ("LOADBAY_", "DATABASE_URL", "CELERY_", "DJANGO_", "PYTHONDONTWRITEBYTECODE")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    usual = [name for name in SUITES if name not in ONLY_BY_NAME]
    known = f"{', '.join(usual)}; and only by name: {', '.join(ONLY_BY_NAME)}"
    parser.add_argument("suites", nargs="*", metavar="SUITE", default=usual, help=known)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size, for a quick check")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="report the median of N rounds")
    given = parser.parse_args()
    if unknown := [name for name in given.suites if name not in SUITES]:
        parser.error(f"There is no suite {unknown[0]}. Choose from {known}.")
    if given.scale <= 0 or given.repeat < 1:
        parser.error("--scale and --repeat must be above 0.")
    return given


def _run(name: str, bench: Bench, repeat: int) -> bool:
    """Print the suite's table, with what it had measured even if it fails. Return whether it ran through."""
    figures, failure, start = [], "", time.monotonic()
    try:
        for bench.round in range(repeat):
            for figure in resolve_name(f"benchmarks.suites.{SUITES[name]}")(bench):
                figures.append(figure)
                print(f"  {name}: {figure.measure}: {figure.result}", file=sys.stderr)
    except Exception:
        failure = traceback.format_exc()
    print(f"## {name}\n\n{report.table(figures)}\n")
    if failure:
        print(f"**The suite failed.** The servers' output is in {bench.log.name}.\n\n```\n{failure}```\n")
    print(f"The suite took {time.monotonic() - start:,.0f} s.\n", flush=True)
    return not failure


def main() -> None:
    given = _arguments()
    for name in [name for name in os.environ if name.startswith(_FOREIGN)]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    with Bench(given.scale) as bench:
        print(report.heading(bench.postgres_version(), given.scale, given.repeat), flush=True)
        failed = [name for name in given.suites if not _run(name, bench, given.repeat)]
    sys.exit(f"Failed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main()
