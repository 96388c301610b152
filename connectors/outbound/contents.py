"""A stream's calls as Output Content. A refused one is void, since its items are retried, and not it."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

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

_TYPES = {"request_id": "int8", "line_id": "int8", "executed_at": "timestamptz", "idempotency_key": "uuid"}
_TYPES |= dict.fromkeys(("status", "content", "reply", "error"), "text")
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
    same = {"request_id": line.request_id, "line_id": line.pk, "executed_at": timezone.now()}
    rows = [
        same
        | {
            "status": (Status.SUCCESS if exchange.receipt else Status.VOIDED).value,
            "idempotency_key": uuid.UUID(exchange.call.idempotency_key),
            "content": exchange.call.content,
            "reply": kept_of(_reply(exchange)),
            "error": explain(exchange.error) if exchange.error else "",
        }
        for exchange in exchanges
    ]
    if connection.vendor == "postgresql":
        _copy(rows)
    else:
        OutputContent.objects.bulk_create(OutputContent(**row) for row in rows)
    stored = own.filter(pk__gt=before).order_by("pk").values_list("pk", flat=True)
    for exchange, pk in zip(exchanges, stored, strict=True):
        for message in exchange.call.messages:
            message.output = pk


def _copy(rows: Sequence[Mapping[str, Any]]) -> None:
    """In binary. As text, every quote of a content is escaped and read back, at twice the cost."""
    columns = ", ".join(map(sql.quote, _TYPES))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(_COMPRESS_FAST)
        with cursor.cursor.copy(f"COPY {OutputContent._meta.db_table} ({columns}) FROM STDIN BINARY") as copy:
            copy.set_types(list(_TYPES.values()))
            for row in rows:
                copy.write_row([row[name] for name in _TYPES])


def _reply(exchange: Exchange) -> str:
    if exchange.receipt:
        return exchange.receipt.reply
    return exchange.error.reply.text if isinstance(exchange.error, CallRefused | Busy) else ""
