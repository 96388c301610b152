"""The processor time that running programs have used, from Linux's own accounts."""

import os
from contextlib import suppress
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """Of the process and all its descendants, living or ended. It is 0 for a process that has just gone."""
    with suppress(FileNotFoundError, ProcessLookupError):
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for listed in lists for child in listed.read_text().split()]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))
    return 0
