"""Finding the older errors that new rejects may repeat. They are marked here, and judged in the inbox."""

from collections.abc import Sequence

import polars as pl
from django.db import connection
from django.db.models import Q

from edl import sql
from edl.data.batches import Batch
from edl.data.columns import cells_of, json_objects
from edl.data.names import folded
from edl.models import Request
from edl.states import Status


def identities(items: Batch, keys: pl.Series, fields: Sequence[str], key: Sequence[str]) -> pl.Series:
    """For each item a text that, with its key, is equal exactly for items about the same records.

    It spells the identifying fields that are not in the key. An item that lacks any, or has no usable key,
    may be about any record, and is the same only as an item with all the same cells.
    """
    further = {field: cells_of(items, field) for field in sorted(fields) if field not in key}
    named = keys.is_not_null() if key else pl.repeat(bool(further), len(items), eager=True)
    for cells in further.values():
        named = named & (cells.text.str.strip_chars() != "").fill_null(False)
    text = json_objects(further, len(items))
    if named.all():
        return text
    whole = {folded(field): cells_of(items, field) for field in sorted(items.fields, key=folded)}
    return text.zip_with(named, json_objects(whole, len(items)) + items.problems.fill_null(""))


def fingerprints(items: Batch, keys: pl.Series, fields: Sequence[str], key: Sequence[str]) -> pl.Series:
    """What an index finds the items without a key by. A hash may change with polars, and then finds less."""
    if not keys.has_nulls():
        return pl.repeat(None, len(items), dtype=pl.Int64, eager=True)
    return identities(items, keys, fields, key).hash().reinterpret(signed=True).set(keys.is_not_null(), None)


def same_process(request: Request) -> Q:
    """Another Process may make something else of the same row."""
    return Q(process=request.process_id, organization=request.organization_id)


def mark_repeated(request: Request, rejects: pl.DataFrame) -> None:
    """Mark the older Error lines that have the `field`, and the `key` or `fingerprint`, of a new reject."""
    types = {"key": "text", "fingerprint": "bigint", "field": "text"}
    for column in ("key", "fingerprint"):
        if (sought := rejects.select(column, "field").drop_nulls().unique()).is_empty():
            continue
        given = sql.Rows(connection, sought, types)
        with connection.cursor() as cursor:
            cursor.execute(
                f"UPDATE edl_line SET marked = TRUE WHERE id IN (SELECT t.id FROM {given.source}"
                " CROSS JOIN edl_line t JOIN edl_request r ON r.id = t.request_id"
                f" WHERE t.target_id = %s AND {given.match(sought.columns)} AND t.status = %s"
                " AND r.process_id = %s AND (r.arrival, r.id) < (%s, %s))",
                [
                    *given.parameters,
                    request.target_id,
                    Status.ERROR,
                    request.process_id,
                    request.arrival,
                    request.pk,
                ],
            )
