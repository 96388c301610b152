"""Whole processes, timed from their start to their exit, and calls timed one by one."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.report import RATE, Figure

#: No single step may take longer, so that one which hangs fails its suite.
PATIENCE = 900


class WrongResult(Exception):
    """What was timed did not do its job, so its time says nothing."""


def expect(what: str, found: Any, wanted: Any) -> None:
    if found != wanted:
        raise WrongResult(f"{what}: expected {wanted!r}, found {found!r}.")


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    output: str = ""


@dataclass(frozen=True)
class Pair:
    """A first load, and a reload of as many rows."""

    rows: int
    first: Run
    reload: Run

    @property
    def seconds(self) -> float:
        return self.first.seconds + self.reload.seconds

    @property
    def peak_mb(self) -> float:
        return max(self.first.peak_mb, self.reload.peak_mb)

    @property
    def rate(self) -> float:
        return 2 * self.rows / self.seconds

    def figure(self, name: str, *, as_rate: bool = False) -> Figure:
        measure = f"{name}: first load and reload of {self.rows:,} rows"
        note = f"{self.first.seconds:.1f} s + {self.reload.seconds:.1f} s"
        note += f", {self.peak_mb:,.0f} MB" if self.peak_mb else ""
        return Figure(measure, *((self.rate, RATE) if as_rate else (self.seconds, "s")), note=note)


def timed(command: Sequence[Any], *, status: int = 0, **options: Any) -> Run:
    """Run a program that has to end with this exit status."""
    with tempfile.NamedTemporaryFile("r") as result:
        stopwatch = [sys.executable, "-IS", Path(__file__).with_name("stopwatch.py"), result.name]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        arguments = [*stopwatch, *map(str, command)]
        with subprocess.Popen(arguments, text=True, start_new_session=True, **streams, **options) as process:
            try:
                output, messages = process.communicate(timeout=PATIENCE)
            except BaseException:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        if process.returncode != status:
            said = f"{output[-1000:]}{messages[-2000:]}"
            raise WrongResult(f"{' '.join(map(str, command))} ended with {process.returncode}:\n{said}")
        seconds, peak_mb = map(float, result.read().split())
        return Run(seconds, peak_mb, output)


def clocked(call: Callable, *args: Any, **kwargs: Any) -> tuple[float, Any]:
    """The seconds that a call takes, and what it returns."""
    start = time.perf_counter()
    result = call(*args, **kwargs)
    return time.perf_counter() - start, result
