from typing import Any

from django.apps import AppConfig

from connectors.running import PINNED
from edl.signals import request_ended, swept


class ConnectorsConfig(AppConfig):
    name = "connectors"
    verbose_name = "Connectors"
    api_urls = "connectors.api.urls"

    def ready(self) -> None:
        import connectors.operations.receivers
        import connectors.outbound.receivers  # noqa: F401

        swept.connect(_settle_parking)
        request_ended.connect(_release_revision)


def _settle_parking(**_: Any) -> None:
    from connectors.lifecycle import settle_parking

    settle_parking()


def _release_revision(sender: Any, request: Any, **_: Any) -> None:
    """Once a run has ended, its next turn is a retry, and takes the current revision."""
    if PINNED in request.pinned:
        request.pinned["ended"] = True
        sender.objects.filter(pk=request.pk).update(pinned=request.pinned)
