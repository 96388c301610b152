from django.apps import AppConfig
from django.db.models.signals import post_migrate


class EdlConfig(AppConfig):
    name = "edl"
    verbose_name = "External Data Loading"
    api_urls = "edl.api.urls"

    def ready(self) -> None:
        from edl.roles import update_groups

        post_migrate.connect(update_groups, sender=self)
