"""Taking away what a dry run made, once its file has left the wizard without being imported."""

from contextlib import suppress

from django.db import transaction
from django.db.models import ProtectedError, Q

from connectors.lifecycle import delete_connector
from connectors.models import Connector, Draft
from datasources.datasets.records import has_records
from datasources.datasets.schema import drop_dataset
from datasources.datasets.uses import uses_of
from datasources.models import Dataset, Source
from edl.errors import Refused
from edl.models import Configuration, Request


def take_away(draft: Draft) -> None:
    """What someone has begun to use in the meantime stays."""
    with suppress(Refused, ProtectedError), transaction.atomic():
        if (connector := draft.own_connector) and _is_idle(connector):
            delete_connector(connector)
        if (dataset := draft.own_dataset) and _is_untouched(dataset):
            drop_dataset(dataset)


def _is_idle(connector: Connector) -> bool:
    runs = Request.objects.filter(process=connector.process_id)
    edited = not runs.filter(requested_at__gte=connector.revision.created_at).exists()
    fed = runs.filter(dry_run=False).exists() or Source.objects.filter(process=connector.process_id).exists()
    return not (edited or fed)


def _is_untouched(dataset: Dataset) -> bool:
    named = Q(options__dataset=dataset.key) | Q(process__options__dataset=dataset.key)
    return not (
        has_records(dataset)
        or Request.objects.filter(target__name=dataset.target).exists()
        or Configuration.objects.filter(named, client=dataset.client_id).exists()
        or any(uses_of(dataset, name) for name in dataset.key_fields)
    )
