"""Finding a key in datasets, open errors and deliveries. Every look-up goes by an index."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import polars as pl
from django.db import connection

from datasources.datasets.records import page_of
from datasources.datasets.table import DatasetTable
from datasources.models import Change, Dataset
from datasources.trail.parts import trail_parts
from datasources.trail.trails import open_errors, sent_documents, spelt_key
from edl import sql, values
from edl.errors import Refused
from edl.models import Line, Organization, Target
from edl.values import Convention

MOST_IN_A_DATASET = 50


def find_key(organizations: Sequence[int], text: str) -> dict[str, Any]:
    """Of a key of several fields, the first field's value is enough to find the records that are there."""
    text = text.replace("\0", "")
    datasets = Dataset.objects.filter(organization__in=organizations).exclude(table="").order_by("key")
    clients = Organization.objects.filter(pk__in=organizations).values("client")
    targets = list(Target.objects.filter(client__in=clients).values_list("pk", flat=True))
    lines = Line.objects.filter(target__in=targets, request__organization__in=organizations)
    return {
        "records": [
            {"dataset": dataset.key, "dataset_id": dataset.pk, "key": key, "deleted": deleted}
            for dataset in datasets
            for key, deleted in _records(DatasetTable(dataset), text)
        ],
        "errors": open_errors(lines, text),
        "deliveries": sent_documents(
            each for part in trail_parts for each in part().last_deliveries(organizations, text)
        ),
    }


def _records(table: DatasetTable, text: str) -> Iterator[tuple[str, bool]]:
    with suppress(Refused):
        if len(page_of(table, 1, key=(key := spelt_key(table, text)), fields=())):
            yield key, False
        elif Change.objects.filter(dataset=table.dataset, key=key).exists():
            yield key, True
    if len(table.key) > 1:
        yield from ((key, False) for key in _starting_with(table, text))


def _starting_with(table: DatasetTable, text: str) -> pl.Series:
    first = table.columns[table.key[0]]
    wanted = values.parse(pl.Series([text]), None, first.type, Convention(decimal_mark=".")).values
    given = sql.Rows(connection, wanted.to_frame(first.name), table.sql_types)
    rest = (
        f"FROM {sql.table_name(table.name)} t"
        f" WHERE t.{sql.quote(first.name)} = (SELECT {given[first.name]} FROM {given.source})"
        f" ORDER BY {', '.join(map(sql.quote, table.key_columns))} LIMIT {MOST_IN_A_DATASET}"
    )
    found = sql.select(connection, table.selection(table.key), rest, given.parameters)
    return table.key_texts(table.unpack(found, table.key))
