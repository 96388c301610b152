"""Items that a Request has ended without delivering. None is forgotten, whatever becomes of that Request."""

import io

import msgspec
import polars as pl
from django.db import connection
from django.db.models import QuerySet

from connectors.models import Stream, Undelivered
from connectors.outbound import backlog, clock
from edl import sql
from edl.inputs.locations import storage_locations
from edl.models import Line, Request
from edl.states import Status

_TABLE = Undelivered._meta.db_table
_ITEM = {"key": pl.String, "since": pl.Int64, "before": pl.String}
#: Pinned to a Request whose failed items have been noted, so that giving it up loses none.
_NOTED = "noted"


def account_for(request: Request, stream: Stream) -> None:
    """At a Request's end: note the items that failed, or put those of a cancelled one back in the backlog."""
    if request.status == Status.ERROR:
        items = _items_of(request)
        failed = list(request.lines.filter(status=Status.ERROR).values_list("key", "single"))
        if failed and all(single and key is not None for key, single in failed) and not request.pending:
            items = items.filter(pl.col("key").is_in([key for key, _ in failed]))
        forget(stream, items["key"])
        sql.insert(connection, _TABLE, items.select("key", "before", stream_id=stream.pk))
        request.pinned[_NOTED] = True
        Request.objects.filter(pk=request.pk).update(pinned=request.pinned)
    elif request.status == Status.VOIDED and not request.pinned.get(_NOTED):
        now = clock.now()
        backlog.add(stream, backlog.due_now(_items_of(request), now), now)


def forget(stream: Stream, keys: pl.Series) -> None:
    """These items have been settled, or wait in the backlog again."""
    if Undelivered.objects.filter(stream=stream).exists():
        rows = keys.to_frame("key").with_columns(stream_id=stream.pk)
        sql.delete(connection, _TABLE, rows, {"key": "text", "stream_id": "bigint"})


def send_again(stream: Stream, since: int, now: int, but: QuerySet[Line] | None = None) -> int:
    """Put them in the backlog, but for those that have one of these Lines. Return how many went there."""
    rows = Undelivered.objects.filter(stream=stream)
    if but is not None:
        rows = rows.exclude(key__in=but.exclude(key=None).values("key"))
    items = pl.DataFrame(
        list(rows.values_list("key", "before")), dict.fromkeys(("key", "before"), pl.String), orient="row"
    )
    backlog.add(stream, backlog.due_now(items.with_columns(since=since), now), now)
    return items.height


def _items_of(request: Request) -> pl.DataFrame:
    storage_locations[request.storage_location]().fetch(request.input_reference, stored := io.BytesIO())
    return pl.DataFrame(msgspec.json.decode(stored.getvalue()), _ITEM)
