"""A database as seen from outside the product: results are read from its tables by SQL."""

import sqlite3
from functools import cached_property
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.feeds import Feed
from benchmarks.timing import expect

POSTGRESQL, SQLITE = KINDS = ("PostgreSQL", "SQLite")


class Database:
    def __init__(self, folder: Path, url: str) -> None:
        """Without a URL, it is the SQLite file in the home folder."""
        self.folder, self.url, self.home = folder, url, folder / "home"
        self.env = {"LOADBAY_HOME": str(self.home), "DATABASE_URL": url}
        self.env["LOADBAY_ENCRYPTION_KEYS"] = "the-key-under-which-the-benchmarks-encrypt-secrets"

    @cached_property
    def connection(self) -> Any:
        if self.url:
            return psycopg.connect(self.url, autocommit=True)
        return sqlite3.connect(self.home / "loadbay.sqlite3", timeout=60)

    def rows(self, query: str) -> list[tuple]:
        return self.connection.execute(query).fetchall()

    def value(self, query: str) -> Any:
        return next((row[0] for row in self.rows(query)), None)

    def checkpoint(self) -> None:
        """Write out what earlier work left, so that the next timing does not pay for it."""
        self.connection.execute("CHECKPOINT" if self.url else "PRAGMA wal_checkpoint(TRUNCATE)").close()

    def check(self, table: str, feed: Feed) -> None:
        """The table holds the feed's good rows, and no others."""
        (found,) = self.rows(f"SELECT {', '.join(feed.totals)} FROM {table}")
        totals = {total: int(value or 0) for total, value in zip(feed.totals, found, strict=True)}
        expect(f"{table} after {feed.path.name}", totals, feed.totals)

    def close(self) -> None:
        if "connection" in vars(self):
            self.connection.close()
