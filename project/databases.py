"""What Loadbay's SQL needs of SQLite. Django itself refuses a PostgreSQL before 14, the oldest that does."""

import sqlite3

from django.core.exceptions import ImproperlyConfigured

#: RETURNING and DROP COLUMN came with 3.35.0, and the latter could corrupt a table until this release.
OLDEST_SQLITE = (3, 35, 5)


def require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        oldest, found = (".".join(map(str, parts)) for parts in (OLDEST_SQLITE, sqlite3.sqlite_version_info))
        raise ImproperlyConfigured(
            f"Loadbay needs SQLite {oldest} or later, and this Python has {found}."
            " Use a Python with a newer one, or set DATABASE_URL to a PostgreSQL database."
        )
