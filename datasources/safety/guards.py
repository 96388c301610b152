"""Guards look at a feed after it has been read, and hold it before anything is applied."""

from collections.abc import Iterator
from itertools import chain

import polars as pl

from datasources.datasets.records import bare_records
from datasources.safety import full_feeds
from datasources.safety.feeds import Feed, feeds_of
from edl.data.batches import Batch
from edl.data.names import folded, quoted
from edl.data.outcomes import Outcome
from edl.data.returns import RETURNED
from edl.engine.error_lines import messages
from edl.errors import Held, Hold, Refused
from edl.models import Request
from edl.registry import register
from edl.validations import Validation
from edl.values import FieldType

_EVIDENCE = 10
_FEWEST_ITEMS, _SAMPLED_LINES, _SAMPLED_ITEMS = 100, 5, 1000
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
        guards = (_removals, _rejects, _columns, _moves, _approval)
        if holds := list(chain.from_iterable(guard(feed) for feed in feeds for guard in guards)):
            raise Held(holds)


def _exceeds(part: int, whole: int, percent: int | None) -> bool:
    return percent is not None and part * 100 > whole * percent


def _removals(feed: Feed) -> Iterator[Hold]:
    if not feed.is_full or (gap := full_feeds.gap_of(feed)) is None:
        return
    lacking, most = len(gap.lacking), feed.options["max_removed_percent"]
    evidence = [f'It lacks "{key}".' for key in gap.lacking.sort().head(_EVIDENCE)]
    if not feed.request.read:
        yield Hold(
            "empty", f"This full feed is empty, and would remove {lacking:,} of its records.", evidence
        )
    elif _exceeds(lacking, gap.scope, most):
        share = f"{lacking:,} of its {gap.scope:,} records ({lacking / gap.scope:.0%})"
        yield Hold("removals", f"This full feed would remove {share}, and the limit is {most}%.", evidence)


def _samples(feed: Feed) -> Iterator[Batch]:
    """Items picked by a hash of their position, which follows no pattern that a file may have."""
    for batch in feed.batches(at_most=_SAMPLED_LINES):
        yield batch.filter(batch.positions.hash() % max(len(batch) // _SAMPLED_ITEMS, 1) == 0)


def _rejects(feed: Feed) -> Iterator[Hold]:
    request, most = feed.request, feed.options["max_rejected_percent"]
    items = request.read - feed.processor.shape.findings.merged
    # A queue's messages have nobody watching, and each bad one must reach the dead-letter queue.
    if items < _FEWEST_ITEMS or most == 100 or request.process.synchronous or request.pinned.get("messages"):
        return
    seen, outcome = 0, Outcome()
    # With small Lines, more of them make up the sample.
    for batch in _samples(feed) if (request.process.record_size or 0) >= _FEWEST_ITEMS else feed.batches(500):
        shape, arriving = feed.arriving(batch, outcome)
        shape.keys(arriving, outcome)
        shape.parse_declared(arriving.filter(~arriving.deletes), outcome)
        seen += len(batch)
    rejects = outcome.rejects()
    if _exceeds(rejects.height, seen, most):
        among = "items" if seen == items else "items in a sample"
        reason = f"{rejects.height:,} of {seen:,} {among} would be rejected, and the limit is {most}%."
        yield Hold("rejects", reason, messages(feed.processor.shape, rejects.head(_EVIDENCE)).to_list())


def _columns(feed: Feed) -> Iterator[Hold]:
    request, strict = feed.request, feed.options["hold_changed_columns"]
    from_a_source = feed.supplier == request.origin and not request.pinned.get("partial")
    if RETURNED in request.reading["used"]:
        return
    if not request.read or not (strict or (from_a_source and feed.options["hold_renamed_columns"])):
        return
    same: dict[str, object]
    same = {"origin": request.origin} if feed.supplier == request.origin else {"process": request.process_id}
    applied = Request.objects.filter(**same, organization=request.organization_id, dry_run=False, read__gt=0)
    earlier = applied.exclude(started_at=None).filter(reading__whole=request.reading["whole"])
    earlier = earlier.exclude(reading__used__has_key=RETURNED)
    if (last := earlier.order_by("pk").last()) is None:
        return
    before, now = ({folded(name): name for name in r.reading["fields"]} for r in (last, request))
    gone = [name for fold, name in before.items() if fold not in now]
    new = [name for fold, name in now.items() if fold not in before]
    evidence = [
        f"{word} since {last}: {quoted(names)}." for word, names in (("Gone", gone), ("New", new)) if names
    ]
    if gone and new and _mostly_present(feed, new):
        reason = (
            f"The column {quoted(gone, 3)} has vanished and {quoted(new, 3)} has appeared. Was it renamed?"
        )
        yield Hold("renamed", reason, evidence)
    elif strict and evidence:
        yield Hold("columns", "The columns have changed.", evidence)


def _mostly_present(feed: Feed, fields: list[str]) -> bool:
    """In JSON, rare fields come and go."""
    return any((batch.has(field).sum() * 2 >= len(batch)) for batch in _samples(feed) for field in fields)


def _moves(feed: Feed) -> Iterator[Hold]:
    table, options = feed.table, feed.options
    if not options["watch_field"] or not table.name:
        return
    field = feed.field("watch_field")
    if table.columns[field].type not in _NUMBERS:
        raise Refused(f'watch_field: "{field}" does not hold numbers.')
    known, moved, evidence = 0, 0, []
    for batch in feed.batches():
        shape, items = feed.arriving(batch, outcome := Outcome())
        keys, new_values = shape.keys(items, outcome), shape.parse(items, field, outcome)
        usable = outcome.accepts(items.positions) & new_values.is_not_null()
        keys, new_values = keys.filter(usable), new_values.filter(usable)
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
