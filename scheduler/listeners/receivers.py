"""Connects listeners and log levels to the engine. Every process imports this, so it loads little."""

from typing import Any

from django.core.signals import request_started
from django.dispatch import receiver

from connectors.models import Connector
from connectors.signals import connector_changing
from edl.errors import Refused
from edl.models import Request
from edl.signals import request_ended, swept, working_for
from scheduler.models import Listener
from scheduler.settings import log_levels

request_started.connect(log_levels.on_call)
working_for.connect(log_levels.on_work)
swept.connect(log_levels.refresh_log_levels)


@receiver(request_ended)
def follow_messages(request: Request, **_: Any) -> None:
    if request.origin.startswith("listener:"):
        from scheduler.listeners.failures import follow_request

        follow_request(request)


@receiver(connector_changing)
def keep_connector(connector: Connector, descriptor: Any, **_: Any) -> None:
    feeding = Listener.objects.filter(organization__client=connector.client_id, props__process=connector.key)
    if descriptor is None and (listener := feeding.first()):
        raise Refused(
            f'The listener "{listener.key}" feeds this connector. Change or delete the listener first.'
        )
