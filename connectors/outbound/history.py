"""The log of deliveries: what each item's destination holds, and how it came to."""

import io
from collections import namedtuple
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

import polars as pl
from django.conf import settings
from django.db import connection
from django.db.models import Exists, Min, OuterRef, QuerySet

from connectors.models import Delivery, InFlight, Stream, StreamState
from connectors.outbound import clock
from connectors.outbound.messages import DELIVERED, UNCONFIRMED, Message
from datasources.models import Dataset
from edl import sql
from edl.models import Line, OutputContent

_TABLE = Delivery._meta.db_table
#: The columns that a Message has under the same names.
_SCHEMA = (
    dict.fromkeys(("key", "answer", "reply", "info", "ticket"), pl.String)
    | dict.fromkeys(("number", "digest", "version", "changed", "epoch", "doubt_until"), pl.Int64)
    | {"deleted": pl.Boolean}
)
_LAST = [*_SCHEMA, "line", "at"]
_Last = namedtuple("_Last", _LAST)  # type: ignore[misc]
_KEY = {"stream_id": "bigint", "key": "text", "number": "integer"}
_PURGED_AT_ONCE = 5000


def deliveries_of(subject: Dataset | Stream, key: str, limit: int = 200) -> list[Delivery]:
    """A record's deliveries, the newest first: by one stream, or by all that watch its dataset.

    Each one's `call` is its Output Content, with the whole `reply`, or None where there is none.
    """
    streams = [subject] if isinstance(subject, Stream) else list(subject.streams.all())
    rows: QuerySet[Any] = Delivery.objects.filter(stream__in=streams, key=key).select_related("stream")
    found = list(rows.order_by("-at", "-number")[:limit])
    calls = OutputContent.objects.defer("content").in_bulk({row.output_id for row in found} - {None})
    for row in found:
        row.call = calls.get(row.output_id)
    return found


def latest(stream: Stream, keys: pl.Series) -> dict[str, Any]:
    given = sql.Rows(connection, keys.to_frame("key"), {"key": "text"})
    own = (
        f"FROM {_TABLE} t WHERE t.stream_id = {stream.pk:d} AND {given.match(['key'])} ORDER BY t.number DESC"
    )
    if connection.vendor == "sqlite":
        rows = f"CROSS JOIN {_TABLE} d WHERE d.rowid = (SELECT t.rowid {own} LIMIT 1)"
    else:
        rows = f"CROSS JOIN LATERAL (SELECT * {own} LIMIT 1) d"
    columns = ", ".join(f"d.{sql.quote(name)}" for name in _LAST)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {columns} FROM {given.source} {rows}", given.parameters)
        return {row[0]: _Last._make(row) for row in cursor.fetchall()}


def held_after(state: StreamState, limit: int) -> list[str]:
    """The next keys, after the comparison's last, that the destination may hold a record for."""
    last = Delivery.objects.filter(~Exists(_later()), stream=state.stream_id)
    last = last if state.copy_after is None else last.filter(key__gt=state.copy_after)
    held = last.exclude(deleted=True, answer=DELIVERED, epoch=state.epoch)
    return list(held.order_by("key").values_list("key", flat=True)[:limit])


def spare_successors(stream: Stream, messages: Sequence[Message]) -> None:
    """Settle without a call each deletion whose info now identifies another record, which it would delete."""
    if not (deletions := [message for message in messages if message.deleted and message.info]):
        return
    held = Delivery.objects.filter(
        ~Exists(_later()), stream=stream, deleted=False, info__in=[message.info for message in deletions]
    )
    keys = {message.key for message in messages}
    taken = {info for key, info in held.values_list("key", "info") if key not in keys}
    taken |= {message.info for message in messages if not message.deleted}
    for message in deletions:
        if message.info in taken:
            message.answer, message.reply = DELIVERED, "Not sent, since another record has taken its place."


def after_doubtful_calls(stream: Stream, messages: Sequence[Message]) -> list[Message]:
    """Those whose content is not that of the item's last call which was given up."""
    doubtful = Delivery.objects.filter(stream=stream, key__in=[m.key for m in messages], doubt_until__gt=0)
    # The time is handed on to each later delivery, so the first version that has it is the doubtful one.
    firsts = doubtful.values_list("key", "doubt_until").annotate(Min("version"))
    versions = {(key, until): version for key, until, version in firsts}
    return [m for m in messages if m.version > versions.get((m.key, m.doubt_until), m.version)]


def announce(stream: Stream, line: Line, messages: Sequence[Message]) -> None:
    """Note what is about to be sent, in case this worker does not live to say how it went."""
    _rows(stream, line, messages).write_ipc(stored := io.BytesIO(), compression="zstd")
    InFlight.objects.create(stream=stream, deliveries=stored.getvalue())


def recover(stream: Stream, doubt_until: int) -> None:
    """Record as unconfirmed whatever an interrupted worker had announced."""
    for announced in InFlight.objects.filter(stream=stream):
        said = "The sending was interrupted. This may or may not have arrived."
        rows = pl.read_ipc(bytes(announced.deliveries))
        _store(rows.with_columns(answer=pl.lit(UNCONFIRMED), reply=pl.lit(said), doubt_until=doubt_until))
        announced.delete()


def record(stream: Stream, line: Line, messages: Sequence[Message]) -> None:
    InFlight.objects.filter(stream=stream).delete()
    _store(_rows(stream, line, messages))


def purge_steps() -> Iterator[int]:
    """Purge old deliveries, but never an item's last, which says what the destination holds."""
    limits = (settings.LOADBAY_KEEP_HISTORY_DAYS, settings.LOADBAY_KEEP_REQUEST_DAYS)
    if not (days := min((limit for limit in limits if limit > 0), default=0)):
        return
    old = Delivery.objects.filter(Exists(_later()), at__lt=clock.now() - days * 86_400_000)
    for stream in list(Stream.objects.values_list("pk", flat=True)):
        rows, start = old.filter(stream=stream).order_by("key").values_list(*_KEY), ""
        while some := list(rows.filter(key__gte=start)[:_PURGED_AT_ONCE]):
            sql.delete(connection, _TABLE, pl.DataFrame(some, list(_KEY), orient="row"), _KEY)
            start = some[-1][1]
            yield len(some)


def _later() -> QuerySet[Delivery]:
    return Delivery.objects.filter(
        stream=OuterRef("stream"), key=OuterRef("key"), number__gt=OuterRef("number")
    )


def _rows(stream: Stream, line: Line, messages: Sequence[Message]) -> pl.DataFrame:
    columns = [
        pl.Series(name, list(map(attrgetter(name), messages)), dtype=type)
        for name, type in (_SCHEMA | {"output": pl.Int64, "replaces": pl.Boolean}).items()
    ]
    same = {"stream_id": stream.pk, "request_id": line.request_id, "line": line.pk, "at": clock.now()}
    return pl.DataFrame(columns).rename({"output": "output_id"}).with_columns(**same)


def _store(rows: pl.DataFrame) -> None:
    """A row replaces the unconfirmed one that has its number."""
    if rows.is_empty():
        return
    unconfirmed = rows.filter("replaces")
    sql.delete(connection, _TABLE, unconfirmed.select(list(_KEY)), _KEY)
    sql.insert(connection, _TABLE, rows.drop("replaces"))
