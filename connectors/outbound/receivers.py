"""How streams hear of changed records, of the engine's work, and of migrations."""

import logging
from typing import Any

from django.apps import apps as installed_apps
from django.db import DEFAULT_DB_ALIAS, connection, transaction
from django.db.models.signals import post_migrate, pre_delete, pre_migrate
from django.dispatch import receiver

from connectors.models import Stream, StreamState
from connectors.signals import connector_changing
from datasources.models import Dataset
from datasources.signals import changed_outside, records_changed
from edl.errors import Refused
from edl.models import Request
from edl.signals import request_ended, swept
from edl.states import OPEN, Status

logger = logging.getLogger("loadbay.streams")


@receiver(records_changed)
def capture_changes(dataset: Dataset, keys: Any, deleted: bool, before: Any = None, **_: Any) -> None:
    from connectors.outbound.dataset_records import capture

    capture(dataset, keys, deleted, before or {})


@receiver(changed_outside)
def capture_outside_changes(dataset: Dataset, keys: Any, **_: Any) -> None:
    from connectors.outbound.dataset_records import capture_outside

    capture_outside(dataset, keys)


@receiver(swept)
def wake_busy_streams(**_: Any) -> None:
    from connectors.outbound.dispatch import wake_streams

    wake_streams()


@receiver(request_ended)
def send_on(request: Request, **_: Any) -> None:
    if request.origin.startswith("stream:") and "stream" in request.pinned:
        from connectors.outbound.dispatch import wake_stream
        from connectors.outbound.undelivered import account_for

        if request.status != Status.SUCCESS:
            for stream in Stream.objects.filter(pk=request.pinned["stream"]):
                account_for(request, stream)
        wake_stream(request.pinned["stream"])


@receiver(connector_changing)
def keep_connector(connector: Any, descriptor: Any, **_: Any) -> None:
    if descriptor is None and (stream := Stream.objects.filter(connector=connector).first()):
        raise Refused(f'The stream "{stream.key}" shapes its records with this connector. Change it first.')


@receiver(pre_delete, sender=Stream)
def end_stream(instance: Stream, **_: Any) -> None:
    from connectors.outbound import following, restores, triggers
    from connectors.outbound.setups import Setup
    from edl.engine.steering import cancel_request

    triggers.remove(instance.pk)
    for state in StreamState.objects.filter(stream=instance):
        following.stop_watching(instance, set(Setup(**state.setup).datasets))
        restores.forget(state)
    for request in Request.objects.filter(origin=instance.origin, status__in=OPEN):
        cancel_request(request)


@receiver(pre_migrate)
def lift_triggers(sender: Any, using: str, plan: Any = (), **_: Any) -> None:
    """SQLite changes a table by making it anew, which it refuses while a trigger names the table."""
    if sender.label == "connectors" and using == DEFAULT_DB_ALIAS and plan and connection.vendor == "sqlite":
        from connectors.outbound import triggers

        triggers.remove()


@receiver(post_migrate)
def renew_triggers(sender: Any, using: str, apps: Any = installed_apps, **_: Any) -> None:
    """`apps` has the models as the database now has them."""
    if sender.label != "connectors" or using != DEFAULT_DB_ALIAS:
        return
    if Stream._meta.db_table not in connection.introspection.table_names():
        return
    from connectors.outbound import triggers

    for stream in Stream.objects.exclude(model="").only("key", "model", "filter", "info_expression"):
        try:
            with transaction.atomic():
                triggers.install(stream, apps)
        except Refused as error:
            logger.error('The triggers of the stream "%s" were not renewed: %s', stream.key, error)
