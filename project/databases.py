"""The settings of Loadbay's own database, and of those that it loads tables in."""

import sqlite3
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from project.environment import Environment

_OTHER = "LOADBAY_DATABASE_URL_"
_SQLITE, _POSTGRESQL = "django.db.backends.sqlite3", "django.db.backends.postgresql"
_KEPT = {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
#: Without these, a server that has vanished would hold a worker for hours.
_TIMEOUTS = {"connect_timeout": 10, "keepalives_idle": 15, "keepalives_interval": 5, "keepalives_count": 3}
#: RETURNING and DROP COLUMN came with 3.35.0, and the latter could corrupt a table until this release.
OLDEST_SQLITE = (3, 35, 5)


def databases(env: Environment, home: Path) -> dict[str, dict[str, Any]]:
    others = {
        name.removeprefix(_OTHER).lower(): _other(env, name)
        for name in env.ENVIRON
        if name.startswith(_OTHER) and env.str(name, "")
    }
    others.pop("default", None)
    return {"default": _own(env, home), **others}


def _own(env: Environment, home: Path) -> dict[str, Any]:
    embedded = {"ENGINE": _SQLITE, "NAME": home / "loadbay.sqlite3", **_KEPT}
    database = _named_by(env, "DATABASE_URL") if env.str("DATABASE_URL", "") else embedded
    if database["ENGINE"] == _SQLITE:
        require_recent_sqlite()
        database["OPTIONS"] = {
            # A deferred transaction fails at once, without waiting, when another writer got in first.
            "transaction_mode": "IMMEDIATE",
            "timeout": 120,
            "init_command": "PRAGMA page_size=16384; PRAGMA journal_mode=WAL; PRAGMA cache_size=-32768;"
            " PRAGMA wal_autocheckpoint=16384; PRAGMA journal_size_limit=67108864",
        }
    return database


def _other(env: Environment, variable: str) -> dict[str, Any]:
    database = _named_by(env, variable)
    if database["ENGINE"] == _SQLITE:
        # In this mode a missing file is an outage, where SQLite would make an empty one.
        database["NAME"] = f"{Path(database['NAME']).resolve().as_uri()}?mode=rw"
        database["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 10}
    return database


def _named_by(env: Environment, variable: str) -> dict[str, Any]:
    """No message repeats the address, which may hold a password."""
    scheme = env.str(variable).partition("://")[0]
    if env.DB_SCHEMES.get(scheme) not in (_SQLITE, _POSTGRESQL):
        raise ImproperlyConfigured(f"{variable} must begin with postgresql:// or sqlite://.")
    try:
        database = env.db_url(variable) | _KEPT
    except ValueError:
        raise ImproperlyConfigured(
            f"{variable} is not an address. In a password, write signs such as / # [ as %2F %23 %5B."
        ) from None
    if database["ENGINE"] == _POSTGRESQL:
        database["OPTIONS"] = _TIMEOUTS | database.get("OPTIONS", {})
    return database


def require_recent_sqlite() -> None:
    """Django itself refuses a PostgreSQL before 14, the oldest that has what Loadbay's SQL needs."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        oldest, found = (".".join(map(str, parts)) for parts in (OLDEST_SQLITE, sqlite3.sqlite_version_info))
        raise ImproperlyConfigured(
            f"Loadbay needs SQLite {oldest} or later, and this Python has {found}."
            " Use a Python with a newer one, or set DATABASE_URL to a PostgreSQL database."
        )
