"""The part of a processor that brings feeds to datasets."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from datasources.safety import full_feeds
from datasources.safety.feeds import Feed
from edl.models import Request
from edl.processor import Processor


class Feeding(Processor):
    rehearses = True

    @property
    def feeds(self) -> Sequence[Feed]:
        raise NotImplementedError

    def finish(self) -> None:
        for feed in self.feeds:
            full_feeds.remove_lacking(feed)

    def remark(self, results: Iterator[Any]) -> str:
        return " ".join(
            f'Nothing was removed from "{feed.table.dataset.key}", since it is not known which records'
            " the rejected items stand for."
            for feed in self.feeds
            if full_feeds.is_outstanding(feed) and self.request.rejected and not self.request.dry_run
        )

    def withdrawn(self, older: Request, target: str, hashes: pl.Series) -> pl.Series | None:
        return full_feeds.withdrawn(self.feeds, older, target, hashes)
