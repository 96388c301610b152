"""A feed that comes back supplies its records, also where newer items have left it no value to write."""

import polars as pl

from datasources.datasets import tags
from datasources.safety.feeds import NO_KEYS, Feed
from edl.data.supplies import EVERYTHING
from edl.engine.superseding import since, superseding


def claim_superseded(feed: Feed) -> None:
    """Otherwise another supplier's full feed would remove them."""
    table, target = feed.table, feed.table.dataset.target
    if not feed.request.came_back or not feed.request.skipped or not table.supplier:
        return
    unclaimed = [NO_KEYS]
    for records in feed.parts(pl.concat([NO_KEYS, *feed.left_out_keys(), *feed.skipped_keys()]).unique()):
        found, stored = table.fetch(records, [], lock=False)
        unclaimed.append(records.keys[found].filter(~tags.has(stored.marks[tags.TAGS], table.supplier)))
    keys = pl.concat(unclaimed)
    keys = keys[keys.hash().arg_sort()]
    withdrawn = keys.is_null()
    for newer in superseding(since(feed.request, target), target, keys.hash()):
        own_feed = newer.scope and newer.scope.supplier == table.supplier
        if own_feed or (EVERYTHING in newer.fields and not newer.scope):
            withdrawn.scatter(newer.items["index"], True)
    for records in feed.parts(keys.filter(~withdrawn)):
        found, stored = table.fetch(records, [])
        table.passed_over(records.take(found), stored)
