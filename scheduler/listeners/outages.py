"""Telling an outage from a message that always breaks its handler's call, by the messages that follow it."""

from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import F
from django.utils import timezone

from edl.models import Line, Request
from edl.states import Stage, Status
from scheduler.listeners.dispatch import UNSERVED
from scheduler.models import FailedMessage

#: So long after a message came, its tries count even if nothing else has got through.
LONGEST_OUTAGE = timedelta(days=7)
_REQUESTS_LOOKED_AT = 20


def may_be_outage(request: Request, cause: str) -> bool:
    return UNSERVED in cause and timezone.now() - request.requested_at < LONGEST_OUTAGE


class LaterTraffic:
    """The listener's newest Requests after this one. Each route may call an endpoint of its own."""

    def __init__(self, request: Request) -> None:
        self.request = request

    def speaks_against(self, failure: FailedMessage, line: int | None) -> bool:
        """Whether its last try went unserved too, and a message with its route has been handled since."""
        if UNSERVED not in failure.cause or not self._last_served:
            return False
        routes, since = _routes(Line.objects.filter(pk=line or 0).first()), failure.failed_at
        return any(self._last_served.get(route, since) > since for route in routes)

    @cached_property
    def _last_served(self) -> dict[str | None, datetime]:
        request = self.request
        later = Request.objects.filter(origin=request.origin, process=request.process_id, pk__gt=request.pk)
        served = later.filter(stage=Stage.DONE, read__gt=F("rejected") + F("skipped")).order_by("-pk")
        came = dict(served.values_list("pk", "requested_at")[:_REQUESTS_LOOKED_AT])
        lines = Line.objects.filter(request__in=came, single=False, status=Status.SUCCESS)
        return {
            route: came[line.request_id] for line in lines.order_by("request_id") for route in _routes(line)
        }


def _routes(line: Line | None) -> list[str | None]:
    """Those of the Line's items, but for any that it has passed over."""
    if line is None or (batch := line.batch()) is None or "route" not in batch:
        return []
    return batch.text("route").filter(~batch.positions.is_in(line.unapplied or [])).unique().to_list()
