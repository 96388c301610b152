"""The backlog: captured changes are grouped by item, and wait there until they are due."""

from collections.abc import Iterable
from typing import Any

import msgspec
import polars as pl
from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from connectors.models import Capture, Stream, StreamState, Waiting
from connectors.models.streams import MOST_ITEMS
from connectors.outbound import clock
from connectors.outbound.records import Subject
from edl import sql
from edl.data.cells import to_json

SCHEMA = {"key": pl.String, "before": pl.String} | dict.fromkeys(
    ("changes", "since", "due", "attempts", "forced"), pl.Int64
)
#: What an item of a Request has.
_ITEM = {name: SCHEMA[name] for name in ("key", "since", "attempts", "forced", "before")}
_SQL_TYPES = {name: "text" if type == pl.String else "bigint" for name, type in SCHEMA.items()}
_TABLE = Waiting._meta.db_table


def capture(stream: Stream, keys: pl.Series, before: pl.Series | None = None, **fields: Any) -> None:
    fields.setdefault("at", RawSQL(clock.now_sql(), ()))
    for start in range(0, len(keys), MOST_ITEMS):
        some = slice(start, start + MOST_ITEMS)
        changes = _captured(keys[some], None if before is None else before[some])
        Capture.objects.create(stream=stream, **changes, **fields)


def _captured(keys: pl.Series, before: pl.Series | None) -> dict[str, Any]:
    """The fields of a Capture that hold these changes."""
    remains = None if before is None else f"[{before.str.join(',').item()}]"
    return {"size": len(keys), "keys": to_json(keys.to_list()), "before": remains}


def captures_of(state: StreamState) -> QuerySet[Capture]:
    """The captured changes that the stream may send."""
    rows = Capture.objects.filter(stream=state.stream_id)
    return rows if state.stream.continuous else rows.filter(at__lte=state.send_through)


def due_of(state: StreamState, now: int) -> QuerySet[Waiting]:
    rows = Waiting.objects.filter(stream=state.stream_id, due__lte=now)
    return rows if state.stream.continuous else rows.filter(since__lte=state.send_through)


def due_now(items: pl.DataFrame, now: int) -> pl.DataFrame:
    """Items with a `key`, `since` and `before` as changes that need not wait for others."""
    return items.with_columns(changes=1, due=now, attempts=0, forced=0)


def first_of(captures: QuerySet[Capture]) -> list[int]:
    """The ids of the oldest captures, as many as fill a Request."""
    chosen, total = [], 0
    for pk, size in captures.order_by("pk").values_list("pk", "size")[:MOST_ITEMS]:
        chosen.append(pk)
        if (total := total + size) >= MOST_ITEMS:
            break
    return chosen


def gather(state: StreamState, subject: Subject, now: int) -> pl.DataFrame | None:
    """Take some captured changes, grouped by item."""
    stream = state.stream
    if not (chosen := first_of(captures_of(state).filter(size__gt=0, looked_up=None))):
        return None
    rows = Capture.objects.filter(pk__in=chosen)
    changes = _changes(rows.order_by("pk").values_list("at", "keys", "before"))
    # A surplus stays captured, which costs far less than a row in the backlog for each of its items.
    changes, surplus = changes.head(MOST_ITEMS), changes.slice(MOST_ITEMS)
    if surplus.height:
        before = surplus["before"]
        rows.filter(pk=chosen[-1]).update(**_captured(surplus["key"], None if before.has_nulls() else before))
        rows = rows.exclude(pk=chosen[-1])
    rows.delete()
    grouped = changes.with_columns(key=subject.spelt(changes["key"])).group_by("key")
    groups = grouped.agg(pl.col("since").min(), pl.col("before").drop_nulls().last(), changes=pl.len())
    full = pl.col("changes") >= stream.setting("group_size_max")
    waited = pl.col("since") + stream.setting("grouping_timeout_ms")
    due = pl.when(full | (pl.col("since") <= state.send_through)).then(pl.min_horizontal(waited, now))
    return groups.with_columns(due=due.otherwise(waited), attempts=0, forced=0).sort("since", "key")


def add_or_pass(stream: Stream, items: pl.DataFrame, now: int, wanted: int) -> pl.DataFrame:
    """Add items. If `wanted` of them could leave at once, return those instead, which spares their rows."""
    passing = items.filter(pl.col("due") <= now)
    if passing.height >= wanted and Waiting.objects.filter(stream=stream).exists():
        given = sql.Rows(connection, passing.select("key"), _SQL_TYPES)
        rest = f"FROM {given.source} CROSS JOIN {_TABLE} t WHERE t.stream_id = %s AND {given.match(['key'])}"
        waiting = sql.select(connection, {"key": 't."key"'}, rest, [*given.parameters, stream.pk])
        passing = passing.join(waiting, on="key", how="anti", maintain_order="left")
    passing = passing.head(wanted if passing.height >= wanted else 0)
    add(stream, items.join(passing, on="key", how="anti"), now)
    return passing.select(list(_ITEM)).cast(_ITEM)  # type: ignore[arg-type]


def add(stream: Stream, items: pl.DataFrame, now: int) -> None:
    """Add items, each joined with what already waits under its key. A new change renews its retries."""
    if items.is_empty():
        return
    given = sql.Rows(connection, items.select(list(SCHEMA)).cast(SCHEMA).sort("key"), _SQL_TYPES)  # type: ignore[arg-type]
    least, greatest = ("min", "max") if connection.vendor == "sqlite" else ("least", "greatest")
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT INTO {_TABLE} AS t (stream_id, {", ".join(map(sql.quote, SCHEMA))})
            SELECT {stream.pk:d}, {", ".join(given[name] for name in SCHEMA)} FROM {given.source} WHERE TRUE
            ON CONFLICT (stream_id, "key") DO UPDATE SET
                changes = t.changes + excluded.changes,
                since = {least}(t.since, excluded.since),
                due = {least}(
                    t.due, CASE WHEN t.changes + excluded.changes >= %s THEN %s ELSE excluded.due END
                ),
                attempts = {least}(t.attempts, excluded.attempts),
                forced = {greatest}(t.forced, excluded.forced),
                "before" = coalesce(excluded."before", t."before")""",
            [*given.parameters, stream.setting("group_size_max"), now],
        )


def take(state: StreamState, now: int, most: int) -> pl.DataFrame:
    """Remove the items that have been due longest, and return them."""
    row = "rowid" if connection.vendor == "sqlite" else "ctid"
    allowed = "" if state.stream.continuous else f"AND since <= {state.send_through:d}"
    first = f"SELECT {row} FROM {_TABLE} WHERE stream_id = %s AND due <= %s {allowed} ORDER BY due LIMIT %s"
    among = f"IN ({first})" if connection.vendor == "sqlite" else f"= ANY(ARRAY({first}))"
    with connection.cursor() as cursor:
        cursor.execute(
            f'DELETE FROM {_TABLE} WHERE {row} {among} RETURNING "key", since, attempts, forced, "before"',
            [state.stream_id, now, most],
        )
        return pl.DataFrame(cursor.fetchall(), _ITEM, orient="row")


def _changes(captures: Iterable[tuple[int, str, str | None]]) -> pl.DataFrame:
    keys: list[str] = []
    times: list[int] = []
    remains: list[str | None] = []
    for at, listed, before in captures:
        keys += (some := msgspec.json.decode(listed))
        times += [at] * len(some)
        if before:
            remains += [bytes(row).decode() for row in msgspec.json.decode(before, type=list[msgspec.Raw])]
        else:
            remains += [None] * len(some)
    return pl.DataFrame(
        [keys, times, remains], {name: SCHEMA[name] for name in ("key", "since", "before")}, orient="col"
    )
