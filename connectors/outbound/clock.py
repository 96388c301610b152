"""The database's clock in milliseconds, which triggers and every machine share."""

from django.db import connection


def now_sql() -> str:
    if connection.vendor == "sqlite":
        return "CAST((julianday('now') - 2440587.5) * 86400000 + 0.5 AS INTEGER)"
    return "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"


def now() -> int:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {now_sql()}")
        return cursor.fetchone()[0]
