"""Stores the sample as this version makes it: python -m tests.stored NAME. A stored one is never changed."""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.installation import Installation
from tests.stored.opening import FOLDER, KEYS, in_shell

with tempfile.TemporaryDirectory() as scratch:
    home, kept = Path(scratch, "home"), FOLDER / sys.argv[1]
    installation = Installation({"LOADBAY_HOME": str(home)} | KEYS, Path(scratch))
    installation.run("migrate", check=True)
    in_shell(installation, "build")
    shutil.copytree(home / "attachments", kept / "attachments")
    with closing(sqlite3.connect(home / "loadbay.sqlite3")) as database:
        (kept / "database.sql").write_text("\n".join(database.iterdump()) + "\n")
