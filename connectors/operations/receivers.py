"""What follows for Operation sources when a connector changes, or a run ends."""

from typing import Any

from django.dispatch import receiver

from connectors.running import PINNED
from connectors.signals import connector_changing
from edl.models import Request
from edl.signals import request_ended


@receiver(connector_changing)
def protect_readers(connector: Any, descriptor: Any, **_: Any) -> None:
    from connectors.operations.links import check_connector

    check_connector(connector, descriptor)


@receiver(request_ended)
def import_new_results(request: Request, **_: Any) -> None:
    """The import is queued in the transaction that ends the run, so no crash can lose it."""
    if PINNED not in request.pinned:
        return
    from connectors.operations.links import readers_of
    from datasources.sources.importing import start_import

    for source in readers_of(request.organization_id, request.process.key).order_by("pk"):
        if source.options.get("automatic"):
            start_import(source, context={"run": request.pk}, submitted_by=f"The end of {request}")
