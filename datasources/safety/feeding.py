"""The part of a processor that brings feeds to datasets."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from datasources.safety import full_feeds, withdrawals
from datasources.safety.feeds import Feed
from datasources.safety.late_claims import claim_superseded
from edl.data.supplies import PRESENCE, Scope, Supply
from edl.engine.supplies import LEFT_OUT
from edl.models import Request
from edl.processor import Processor


class Feeding(Processor):
    rehearses = True

    @property
    def feeds(self) -> Sequence[Feed]:
        raise NotImplementedError

    @property
    def has_history(self) -> bool:
        return bool(self.request.pinned.get("datasets"))

    def finish(self) -> None:
        for feed in self.feeds:
            claim_superseded(feed)
            full_feeds.remove_lacking(feed)
        withdrawals.withdraw_keyless_errors(self.request, self.feeds)

    def remark(self, results: Iterator[Any]) -> str:
        advice = " Fix them, and the removal follows." if self.request.rejected else ""
        return " ".join(
            f'Nothing was removed from "{feed.table.dataset.key}", since it is not known which records'
            f" the rejected or skipped items stand for.{advice}"
            for feed in self.feeds
            if full_feeds.is_outstanding(feed) and not self.request.dry_run
        )

    def further_supplies(self, target: str) -> Iterator[Supply]:
        for feed in self._feeds_to(target):
            if feed.options["mode"] == "create-only":  # It skips the records that are there, and has them.
                yield from (Supply.of_keys((PRESENCE,), keys) for keys in feed.skipped_keys())
            elif feed.options["mode"] == "upsert" and self.request.came_back:
                yield from (Supply.of_keys(LEFT_OUT, keys) for keys in feed.skipped_keys())
            if removal := full_feeds.removal_by(feed):
                yield removal

    def in_scope(self, target: str, newer: Request, scope: Scope, items: pl.DataFrame) -> pl.Series:
        for feed in self._feeds_to(target):
            return withdrawals.in_scope(feed, newer, scope, items)
        return super().in_scope(target, newer, scope, items)

    @property
    def identifying_fields(self) -> Sequence[str] | None:
        if not self.feeds:
            return super().identifying_fields
        sources = [feed.identifying_fields for feed in self.feeds]
        if any(fields is None for fields in sources):
            return ()
        return sorted({field for fields in sources for field in fields or ()})

    def _feeds_to(self, target: str) -> list[Feed]:
        return [feed for feed in self.feeds if feed.table.dataset.target == target]
