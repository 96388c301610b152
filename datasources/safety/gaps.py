"""The difference between a full feed and the records in its scope."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from django.db import connection

from datasources.datasets import tags
from datasources.datasets.scanning import steps
from datasources.safety.feeds import NO_KEYS, Feed
from edl import sql
from edl.data.hashes import places_in
from edl.engine.superseding import since, superseding


@dataclass(frozen=True)
class Gap:
    #: The hashed keys that the feed names, sorted.
    named: pl.Series
    #: How many records its scope has.
    scope: int
    lacking: pl.Series
    #: Lacking, but another source still supplies them.
    shared: pl.Series
    #: Marked as missing by an earlier feed, and now back.
    back: pl.Series


def find_gap(feed: Feed) -> Gap | None:
    """None if some of the feed's keys cannot be told."""
    table, mine = feed.table, feed.supplier
    if (found := feed.named_keys(pl.Series.hash)) is None:
        return None
    named = found.sort()
    scope, lacking, shared, back = 0, [NO_KEYS], [NO_KEYS], [NO_KEYS]
    for rows in steps(table, {"tags": f"t.{tags.TAGS}"}, *_condition(feed)) if table.name else ():
        keys = table.key_texts(table.unpack(rows, table.key))
        present = places_in(named, keys.hash()).is_not_null()
        marked = tags.has(rows["tags"], tags.missed_by(mine))
        others = tags.any_supplier(tags.dropping(rows["tags"], mine)) & (not feed.options["scope_field"])
        scope += int((~marked & (present | ~others)).sum())
        lacking.append(keys.filter(~present & ~marked & ~others))
        shared.append(keys.filter(~present & ~marked & others))
        back.append(keys.filter(present & marked))
    gap = Gap(named, scope, pl.concat(lacking), pl.concat(shared), pl.concat(back))
    return _less_newer(feed, gap) if feed.request.came_back else gap


def _less_newer(feed: Feed, gap: Gap) -> Gap:
    """A feed that has come back does not overrule what newer Requests have said about a record."""
    target = feed.table.dataset.target
    hashes = pl.concat([gap.lacking, gap.shared, gap.back]).hash().sort()
    nothing = hashes.is_null()
    supplied, supplied_by_own, lacked_by_own = nothing, nothing, nothing
    for newer in superseding(since(feed.request, target), target, hashes):
        listed = nothing.clone().scatter(newer.items["index"], True)
        has = ~listed if newer.scope else listed
        supplied = supplied | has
        if tags.supplier_of(newer.request) == feed.supplier:
            supplied_by_own = supplied_by_own | has
            lacked_by_own = listed if newer.scope else lacked_by_own

    def without(keys: pl.Series, mask: pl.Series) -> pl.Series:
        return keys.filter(~mask.gather(places_in(hashes, keys.hash())))

    return replace(
        gap,
        lacking=without(gap.lacking, supplied),
        shared=without(gap.shared, supplied_by_own),
        back=without(gap.back, lacked_by_own),
    )


def _condition(feed: Feed) -> tuple[str, list[Any]]:
    """For the rows `t` in the feed's scope."""
    if not feed.options["scope_field"]:
        return f"t.{tags.TAGS} LIKE %s", [f"%{feed.supplier} %"]
    column = feed.table.columns[feed.field("scope_field")]
    given = sql.Rows(connection, feed.setting("scope").to_frame("v"), {"v": column.sql_type})
    return f"t.{sql.quote(column.name)} = (SELECT {given['v']} FROM {given.source})", given.parameters
