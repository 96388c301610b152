import atexit
from typing import Any

from django.apps import AppConfig
from django.db import DEFAULT_DB_ALIAS
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate


class EdlConfig(AppConfig):
    name = "edl"
    verbose_name = "External Data Loading"
    api_urls = "edl.api.urls"

    def ready(self) -> None:
        from edl.engine.checkpoints import checkpoint_own_file
        from edl.roles import update_groups

        post_migrate.connect(update_groups, sender=self)
        connection_created.connect(_without_jit)
        atexit.register(checkpoint_own_file)


def _without_jit(connection: Any, **_: Any) -> None:
    """PostgreSQL overrates the engine's subqueries, and would compile for 200 ms what runs for 10."""
    if connection.alias == DEFAULT_DB_ALIAS and connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET jit = off")
