"""A stream's calls as Output Content. A refused one is void, since its items are retried, and not it."""

import uuid
from collections.abc import Sequence

import polars as pl
from django.db import connection
from django.db.models import Max
from django.utils import timezone

from connectors.outbound.calls import Exchange
from edl import sql
from edl.engine.deliveries import kept_of
from edl.engine.failures import explain
from edl.http import CallRefused
from edl.http.replies import Busy
from edl.models import Line, OutputContent
from edl.states import Status

#: For this transaction, where the server has lz4. Its default takes a fifth of a stream's time.
_COMPRESS_FAST = (
    "SELECT set_config(name, 'lz4', true) FROM pg_settings"
    " WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
)


def keep_calls(line: Line, exchanges: Sequence[Exchange]) -> None:
    """Store them, and tell each message which was its last."""
    if not exchanges:
        return
    own = OutputContent.objects.filter(request=line.request_id)
    before = own.aggregate(last=Max("pk", default=0))["last"]
    rows = {
        "status": [(Status.SUCCESS if exchange.receipt else Status.VOIDED).value for exchange in exchanges],
        "idempotency_key": [uuid.UUID(exchange.call.idempotency_key).hex for exchange in exchanges],
        "content": [exchange.call.content for exchange in exchanges],
        "reply": [kept_of(_reply(exchange)) for exchange in exchanges],
        "error": [explain(exchange.error) if exchange.error else "" for exchange in exchanges],
    }
    same = {"request_id": line.request_id, "line_id": line.pk, "executed_at": timezone.now()}
    if connection.vendor == "postgresql":
        connection.cursor().execute(_COMPRESS_FAST)
    # On PostgreSQL, bulk_create escapes the contents in Python, which takes longer than all the rest.
    sql.insert(connection, OutputContent._meta.db_table, pl.DataFrame(rows).with_columns(**same))
    stored = own.filter(pk__gt=before).order_by("pk").values_list("pk", flat=True)
    for exchange, pk in zip(exchanges, stored, strict=True):
        for message in exchange.call.messages:
            message.output = pk


def _reply(exchange: Exchange) -> str:
    if exchange.receipt:
        return exchange.receipt.reply
    return exchange.error.reply.text if isinstance(exchange.error, CallRefused | Busy) else ""
