"""Figures, their targets, and the Markdown in which they are printed."""

import operator
import os
import platform
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_BOUNDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}
RATE = "rows/s"
TIMES = "×"


@dataclass(frozen=True)
class Figure:
    measure: str
    value: float
    unit: str
    #: Such as `("at least", 2)`.
    target: tuple[str, float] | None = None
    note: str = ""

    @property
    def result(self) -> str:
        digits = 0 if self.value >= 100 or isinstance(self.value, int) else 1 if self.value >= 10 else 2
        return self._with_unit(f"{self.value:,.{digits}f}") + (f" ({self.note})" if self.note else "")

    def cells(self) -> list[str]:
        if self.target is None:
            return [self.measure, self.result, "", ""]
        bound, limit = self.target
        verdict = "met" if _BOUNDS[bound](self.value, limit) else "**missed**"
        return [self.measure, self.result, f"{bound} {self._with_unit(f'{limit:,}')}", verdict]

    def _with_unit(self, number: str) -> str:
        return number + self.unit if self.unit in (TIMES, "%", "") else f"{number} {self.unit}"


def table(figures: Iterable[Figure]) -> str:
    """Of a measure's rounds it shows the middle one, or the higher of two."""
    rounds = defaultdict(list)
    for figure in figures:
        rounds[figure.measure].append(figure)
    medians = [sorted(each, key=lambda figure: figure.value)[len(each) // 2] for each in rounds.values()]
    rows = [["Measure", "Result", "Target", "Verdict"], ["---"] * 4, *map(Figure.cells, medians)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def heading(postgres: str, scale: float, repeat: int) -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"# Benchmarks\n\n{_processor()}, {os.cpu_count()} cores, {memory:.0f} GB, {platform.system()},"
        f" load average {os.getloadavg()[0]:.1f} at the start. Python {platform.python_version()},"
        f" PostgreSQL {postgres}, SQLite {sqlite3.sqlite_version}."
        + (f" The median of {repeat} rounds." if repeat > 1 else " One round.")
        + (f" **At scale {scale:g}; the targets are set for scale 1.**\n" if scale != 1 else "\n")
    )


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()
