"""How a stream is doing."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, F, Min, Q, QuerySet, Sum
from django.utils import timezone

from connectors.models import Capture, Stream, StreamState, Waiting
from connectors.outbound import clock
from connectors.outbound.destinations.types import limits_of
from connectors.outbound.records import subject_of
from edl.errors import Refused
from edl.models import Line, Request
from edl.states import Status

PAUSED = "The stream is paused."


@dataclass(frozen=True)
class Standing:
    #: Changes that are not yet sent. Those to one item count apart until they are grouped.
    backlog: int
    oldest_seconds: float | None
    sent_last_minute: int
    retrying: int
    #: Items that wait as Error lines.
    failures: int
    paused: bool
    copying: bool
    #: Why nothing goes out, or "".
    waiting_for: str


def standing_of(stream: Stream) -> Standing:
    state = StreamState.objects.get(stream=stream)
    captured = Capture.objects.filter(stream=stream).aggregate(count=Sum("size", default=0), since=Min("at"))
    # A record that is only to be sent once more, after a call that was given up, is no backlog until then.
    waiting = Waiting.objects.filter(stream=stream, since__lte=(now := clock.now())).aggregate(
        count=Count("key"), since=Min("since"), retrying=Count("key", filter=Q(attempts__gt=0))
    )
    under_way = list(stream.open_requests())
    times = [captured["since"], waiting["since"], state.copy_since, *(r.pinned["since"] for r in under_way)]
    oldest = min((since for since in times if since is not None), default=None)
    # Requests end in the order of their arrival, give or take a retry, so the newest ones suffice.
    newest = Request.objects.filter(origin=stream.origin).order_by("-pk").values("pk")[:2000]
    recent = Request.objects.filter(pk__in=newest, executed_at__gte=timezone.now() - timedelta(minutes=1))
    return Standing(
        backlog=captured["count"] + waiting["count"] + sum(request.pending for request in under_way),
        oldest_seconds=None if oldest is None else max(now - oldest, 0) / 1000,
        sent_last_minute=recent.aggregate(sent=Sum(F("processed") + F("deleted"), default=0))["sent"],
        retrying=waiting["retrying"],
        failures=error_lines(stream).count(),
        paused=state.paused,
        copying=state.copy_since is not None,
        waiting_for=PAUSED if state.paused else waiting_for(stream),
    )


def waiting_for(stream: Stream) -> str:
    try:
        subject_of(stream), limits_of(stream)
    except Refused as error:
        return str(error)
    paused = Line.objects.filter(request__in=stream.open_requests(), single=False, pauses__gt=0)
    return paused.exclude(error=PAUSED).values_list("error", flat=True).first() or ""


def error_lines(stream: Stream) -> QuerySet[Line]:
    failed = Request.objects.filter(origin=stream.origin, rejected__gt=0).exclude(status=Status.SUCCESS)
    return Line.objects.filter(request__in=failed, status=Status.ERROR)
