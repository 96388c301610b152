"""Taking away what a dry run made, once its file has left the wizard without being imported."""

import hashlib
from contextlib import suppress

from django.db import transaction
from django.db.models import ProtectedError, Q

from connectors.lifecycle import delete_connector
from connectors.models import Connector, Draft, Layout
from datasources.datasets.records import has_records
from datasources.datasets.schema import drop_dataset
from datasources.datasets.uses import uses_of
from datasources.models import Dataset, Field, Source
from edl.errors import Refused
from edl.models import ApiKey, Configuration, ConfigurationOutput, Process, Request


def digest_of_own(draft: Draft) -> str:
    """It changes with any edit of the draft's own dataset or connector."""
    dataset, process = draft.own_dataset_id or 0, draft.own_connector.process_id if draft.own_connector else 0
    parts = (
        Dataset.objects.filter(pk=dataset),
        Field.objects.filter(dataset=dataset),
        Connector.objects.filter(process=process),
        Process.objects.filter(pk=process),
        Configuration.objects.filter(process=process),
        ConfigurationOutput.objects.filter(configuration__process=process),
    )
    return hashlib.sha256(repr([list(rows.order_by("pk").values()) for rows in parts]).encode()).hexdigest()


def take_away(draft: Draft) -> None:
    """What someone has edited or begun to use in the meantime stays."""
    if draft.own_digest != digest_of_own(draft):
        return
    with suppress(Refused, ProtectedError), transaction.atomic():
        if (connector := draft.own_connector) and not _connector_is_used(connector, draft):
            delete_connector(connector)
        if (dataset := draft.own_dataset) and not _dataset_is_used(dataset):
            drop_dataset(dataset)


def _connector_is_used(connector: Connector, draft: Draft) -> bool:
    not_the_wizards = Q(dry_run=False) | Q(pk__gt=draft.dry_run_id or 0)
    return (
        Request.objects.filter(not_the_wizards, process=connector.process_id).exists()
        or Layout.objects.filter(connector=connector).exists()
        or Source.objects.filter(process=connector.process_id).exists()
        or _is_in_an_api_key(connector, "processes")
    )


def _dataset_is_used(dataset: Dataset) -> bool:
    named = Q(options__dataset=dataset.key) | Q(process__options__dataset=dataset.key)
    return (
        has_records(dataset)
        or Request.objects.filter(target__name=dataset.target).exists()
        or Configuration.objects.filter(named, client=dataset.client_id).exists()
        or any(uses_of(dataset, name) for name in dataset.key_fields)
        or _is_in_an_api_key(dataset, "datasets")
    )


def _is_in_an_api_key(row: Connector | Dataset, limit: str) -> bool:
    limits = ApiKey.objects.filter(client=row.client_id).values_list(limit, flat=True)
    return any(row.key in keys for keys in limits)
