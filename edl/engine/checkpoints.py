"""Moving SQLite's write-ahead log into the database file, so that the file alone holds everything.

This file also runs as a script, `python checkpoints.py DATABASE STATUS`, in which case only the
standard library can be imported.
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path


def own_file() -> Path | None:
    """The file of Loadbay's own database, if that is SQLite."""
    from django.conf import settings

    database = settings.DATABASES["default"]
    return Path(str(database["NAME"])).resolve() if str(database["ENGINE"]).endswith("sqlite3") else None


def checkpoint_own_file() -> None:
    """For the end of a process. SQLite does this itself only if every thread has closed its connection."""
    if database := own_file():
        checkpoint(database)


def has_log(database: Path) -> bool:
    try:
        return Path(f"{database}-wal").stat().st_size > 0
    except OSError:
        return False


def checkpoint(database: Path) -> None:
    """It waits for no lock. A process that holds one is still running, and does the same at its own end."""
    if not has_log(database):
        return
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=rw", uri=True, timeout=0)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.Error as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY and database.exists():
            sys.stderr.write(f"The latest changes are still in {database}-wal, so keep that file: {error}.\n")


if __name__ == "__main__":
    checkpoint(Path(sys.argv[1]))
    sys.exit(int(sys.argv[2]))
