"""How the triggers on datasets' tables hear of Loadbay's own deletions, and of migrations."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models.signals import pre_migrate
from django.dispatch import receiver

from edl.signals import deleting_rows


@receiver(deleting_rows)
def mark_own_deletion(alias: str, table: str, **_: Any) -> AbstractContextManager[None]:
    from datasources.datasets.outside_changes import own_deletion

    return own_deletion() if alias == DEFAULT_DB_ALIAS and table.startswith("data_") else nullcontext()


@receiver(pre_migrate)
def lift_triggers(sender: Any, using: str, plan: Any = (), **_: Any) -> None:
    """SQLite changes a table by making it anew, which it refuses while a trigger names the table."""
    if sender.label == "datasources" and using == DEFAULT_DB_ALIAS and plan and connection.vendor == "sqlite":
        from datasources.datasets import outside_changes

        outside_changes.lift_triggers()
