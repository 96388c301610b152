"""Holding a worker at a known point, in any process, so that a test can strike just there."""

import os
from pathlib import Path

from tests.waiting import until


class Gate:
    """It holds the first worker that comes, until it is opened. Later ones pass."""

    def __init__(self, path):
        self.path = Path(path)

    def pass_through(self):
        try:
            self.path.symlink_to(str(os.getpid()))
        except FileExistsError:
            return
        until(self.path.with_suffix(".open").exists, timeout=150)

    def holds(self):
        """Wait for the worker, and return its process id."""
        until(self.path.is_symlink, timeout=60)
        return int(self.path.readlink().name)

    def open(self):
        self.path.with_suffix(".open").touch()
