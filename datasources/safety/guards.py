"""Guards look at a feed after it has been read, and hold it before anything is applied."""

from collections.abc import Iterator
from itertools import chain

import polars as pl

from datasources.datasets.records import bare_records
from datasources.safety import damage, full_feeds
from datasources.safety.column_changes import changed_columns, changed_currencies
from datasources.safety.damage import Inquiry
from datasources.safety.feeds import Feed, feeds_of
from datasources.safety.removal_guard import removal_holds
from datasources.safety.samples import Sample
from edl.data.types import SHORT_OF_TOTAL
from edl.engine.error_lines import messages
from edl.errors import Held, Hold, Refused
from edl.models import Request
from edl.registry import register
from edl.validations import Validation
from edl.values import FieldType

_EVIDENCE = 10
_FEWEST_ITEMS = 100
_SPOILT = {
    damage.EMPTIED: "be emptied",
    damage.ZEROED: "become zero",
    damage.MOVED: "move fivefold or more",
    damage.OTHER_CURRENCY: "name another currency",
}
_NUMBERS = (FieldType.INTEGER, FieldType.DECIMAL, FieldType.FLOAT)


@register("guards")
class Guards(Validation):
    def on_start(self, request: Request) -> None:
        feeds = feeds_of(request.starting)
        for feed in feeds:
            full_feeds.check_options(feed)
        if request.started_at or request.released_by:
            return
        full_feeds.note_guarded(request, feeds)
        holds: list[Hold] = []
        for feed in feeds:
            inquiry = Inquiry(Sample(feed))
            holds += chain(
                removal_holds(feed),
                _one_page(feed),
                _rejects(inquiry.sample),
                changed_columns(inquiry),
                changed_currencies(inquiry),
                _spoilt_values(inquiry),
                _moves(inquiry.sample),
                _approval(feed),
            )
        if holds:
            raise Held(holds)


def _exceeds(part: int, whole: int, percent: int | None) -> bool:
    return percent is not None and part * 100 > whole * percent


def _one_page(feed: Feed) -> Iterator[Hold]:
    if feed.is_full and (share := feed.request.reading["used"].get(SHORT_OF_TOTAL)):
        reason = f"This full feed holds {share} items, by its own total. It may be one page of several."
        yield Hold("one-page", reason, [])


def _rejects(sample: Sample) -> Iterator[Hold]:
    feed = sample.feed
    request, most = feed.request, feed.options["max_rejected_percent"]
    # A queue's messages have nobody watching, and each bad one must reach the dead-letter queue.
    if (
        sample.total < _FEWEST_ITEMS
        or most == 100
        or request.process.synchronous
        or request.pinned.get("messages")
    ):
        return
    rejects, seen = sample.part.outcome.rejects(), sample.part.read
    if _exceeds(rejects.height, seen, most):
        among = "items" if sample.is_everything else "items in a sample"
        reason = f"{rejects.height:,} of {seen:,} {among} would be rejected, and the limit is {most}%."
        yield Hold("rejects", reason, messages(feed.processor.shape, rejects.head(_EVIDENCE)).to_list())


def _spoilt_values(inquiry: Inquiry) -> Iterator[Hold]:
    for field, found in (inquiry.disasters() if inquiry.feed.options["hold_spoilt_values"] else {}).items():
        kinds = [kind for kind, _ in found.spoilt.most_common()]
        what = " or ".join(_SPOILT[kind] for kind in kinds)
        share = f"{found.spoilt.total():,} of the {found.stored:,} known records that have a value"
        yield Hold(kinds[0], f"{field} would {what} in {share}.", found.evidence)


def _moves(sample: Sample) -> Iterator[Hold]:
    feed = sample.feed
    table, options = feed.table, feed.options
    if not options["watch_field"] or not table.name:
        return
    field = feed.field("watch_field")
    if table.columns[field].type not in _NUMBERS:
        raise Refused(f'watch_field: "{field}" does not hold numbers.')
    known, moved, evidence = 0, 0, []
    for part in sample.everything():
        if (new_values := part.values.get(field)) is None:
            continue
        keys, new_values = part.keys.filter(new_values.is_not_null()), new_values.drop_nulls()
        found, stored = table.fetch(bare_records(table, keys), [field], lock=False)
        pairs = pl.DataFrame({"key": keys[found], "old": stored.values[field], "new": new_values[found]})
        old, new = pl.col("old").cast(pl.Float64), pl.col("new").cast(pl.Float64)
        far = pairs.filter((new - old).abs() * 100 > old.abs() * (options["max_move_percent"] or 0))
        known, moved = known + pairs.drop_nulls().height, moved + far.height
        evidence += [f'"{key}": from {was} to {now}.' for key, was, now in far.head(_EVIDENCE).rows()]
    if _exceeds(moved, known, options["max_moved_percent"]):
        reason = (
            f"{field} moves by more than {options['max_move_percent']}% in {moved:,} of {known:,} records."
        )
        yield Hold("moves", reason, evidence[:_EVIDENCE])


def _approval(feed: Feed) -> Iterator[Hold]:
    if feed.options["needs_approval"]:
        yield Hold("approval", "Every Request of this Process needs approval.", [])
