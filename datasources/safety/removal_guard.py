"""The guard on what a full feed would remove."""

from collections.abc import Iterator

from datasources.safety import full_feeds
from datasources.safety.feeds import Feed, feeds_of
from edl.errors import Held, Hold
from edl.models import Request
from edl.registry import register
from edl.validations import Validation

_EVIDENCE = 10
#: In `Request.pinned`: a removal that was put off has been held, so that a release is for it.
_HELD = "held_removals"


def removal_holds(feed: Feed) -> Iterator[Hold]:
    if not feed.is_full or (gap := full_feeds.gap_of(feed)) is None:
        return
    lacking, most = len(gap.lacking), feed.options["max_removed_percent"]
    evidence = [f'It lacks "{key}".' for key in gap.lacking.sort().head(_EVIDENCE)]
    if not feed.request.read:
        yield Hold(
            "empty", f"This full feed is empty, and would remove {lacking:,} of its records.", evidence
        )
    elif most is not None and lacking * 100 > gap.scope * most:
        share = f"{lacking:,} of its {gap.scope:,} records ({lacking / gap.scope:.0%})"
        yield Hold("removals", f"This full feed would remove {share}, and the limit is {most}%.", evidence)


@register("deferred-removals")
class DeferredRemovals(Validation):
    """A full feed with an item whose key was unknown meets the guard in the turn after the last fix."""

    def on_start(self, request: Request) -> None:
        if not request.started_at:
            return
        feeds = [feed for feed in feeds_of(request.starting) if full_feeds.is_deferred(feed)]
        feeds = [feed for feed in feeds if full_feeds.gap_of(feed) is not None]
        released = request.released_by and request.pinned.get(_HELD)
        if not released and (holds := [hold for feed in feeds for hold in removal_holds(feed)]):
            # Whoever released it before has not seen these removals.
            request.released_by, request.pinned = "", request.pinned | {_HELD: True}
            Request.objects.filter(pk=request.pk).update(released_by="")
            raise Held(holds)
        full_feeds.allow_removals(request, feeds)
