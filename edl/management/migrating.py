"""Bringing the database up to date, so that no command needs a set-up step."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

_ADVISORY_LOCK = 0x6C6F6164626179


def pending_migrations() -> set[tuple[str, str]]:
    # Comparing names takes a millisecond, where loading the migrations takes a tenth of a second.
    on_disk = {
        (app.label, path.stem)
        for app in apps.get_app_configs()
        for path in Path(app.path, "migrations").glob("[0-9]*.py")
    }
    return on_disk - set(MigrationRecorder(connection).applied_migrations())


def migrate_if_needed() -> None:
    if pending_migrations():
        with _alone():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def _alone() -> Iterator[None]:
    """Keep processes that start together from migrating at the same time."""
    if connection.vendor == "sqlite":
        from filelock import FileLock

        with FileLock(f"{connection.settings_dict['NAME']}.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_ADVISORY_LOCK])
