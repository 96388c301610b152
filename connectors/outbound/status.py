"""How a stream is doing."""

from dataclasses import dataclass
from datetime import timedelta
from enum import Enum

from django.db.models import Count, F, Min, Q, QuerySet, Sum
from django.utils import timezone

from connectors.models import Capture, Stream, StreamState, Undelivered, Waiting
from connectors.outbound import clock, comparisons, following
from connectors.outbound.checks import check_parts
from connectors.outbound.destinations.types import limits_of
from connectors.outbound.records import subject_of
from connectors.outbound.setups import setup_of
from datasources.datasets.records import snapshot
from edl.errors import Refused
from edl.models import Line, Request
from edl.states import Status

PAUSED = "The stream is paused."


class Condition(Enum):
    """The first of these that applies is the stream's. Each has its name, and what it means."""

    PAUSED = "Paused", f"{PAUSED} Changes are kept until it is resumed."
    WAITING = "Waiting", "{0.waiting_for}"
    SENDING = "Sending", "Changes are on their way to the destination."
    WAITS_FOR_RUN = "Waits for its job", "Changes are sent when the stream is next run."
    OUT_OF_STEP = (
        "Out of step",
        "Records that could not be delivered: {0.undelivered:,}. Retry sends them again.",
    )
    RESTORED = (
        "Restored",
        "The database was restored or moved, so every record is sent again. The destination may still hold"
        " records that were created after the backup. Load those again or delete them there, and then confirm"
        " that on the stream's page.",
    )
    NOT_FILLED = (
        "Not filled",
        "The destination may lack records that are older than the stream. Send everything sends them.",
    )
    IN_STEP = "In step", "The destination is in step."

    @property
    def label(self) -> str:
        return self.value[0]


@dataclass(frozen=True)
class Standing:
    #: Changes that are not yet sent. Those to one item count apart until they are grouped.
    backlog: int
    oldest_seconds: float | None
    sent_last_minute: int
    retrying: int
    #: Items that wait as Error lines.
    failures: int
    #: Items that have failed, whether or not their Error lines are still open.
    undelivered: int
    paused: bool
    #: Whether records are still to be compared, beyond those of the backlog.
    copying: bool
    #: Whether what is unsent may go: the stream is continuous, or a run has asked for it.
    may_send: bool
    filled: bool
    restored: bool
    #: Why nothing goes out, or "".
    waiting_for: str

    @property
    def condition(self) -> Condition:
        unsent = self.backlog or self.copying
        applies = {
            Condition.PAUSED: self.paused,
            Condition.WAITING: self.waiting_for,
            Condition.SENDING: unsent and self.may_send,
            Condition.WAITS_FOR_RUN: unsent,
            Condition.OUT_OF_STEP: self.undelivered or self.failures,
            Condition.RESTORED: self.restored,
            Condition.NOT_FILLED: not self.filled,
        }
        return next((condition for condition, holds in applies.items() if holds), Condition.IN_STEP)

    @property
    def explanation(self) -> str:
        return self.condition.value[1].format(self)


@snapshot()
def standing_of(stream: Stream) -> Standing:
    """As of one moment, so that a change on its way from one table to the next is not overlooked."""
    state = StreamState.objects.select_related("stream").get(stream=stream)
    stream = state.stream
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
        backlog=captured["count"] + waiting["count"] + sum(max(r.pending, 1) for r in under_way),
        oldest_seconds=None if oldest is None else max(now - oldest, 0) / 1000,
        sent_last_minute=recent.aggregate(sent=Sum(F("processed") + F("deleted"), default=0))["sent"],
        retrying=waiting["retrying"],
        failures=error_lines(stream).count(),
        paused=state.paused,
        undelivered=Undelivered.objects.filter(stream=stream).count(),
        copying=_has_more_to_compare(state),
        may_send=stream.continuous or (oldest is not None and oldest <= state.send_through),
        filled=state.filled,
        restored=state.restored_at is not None,
        waiting_for=PAUSED if state.paused else waiting_for(stream),
    )


def _has_more_to_compare(state: StreamState) -> bool:
    asked = comparisons.asked_for(Capture.objects.filter(stream=state.stream_id))
    try:
        return state.copy_since is not None or asked.exists() or following.is_behind(state)
    except Refused:
        return True


def check_setup(stream: Stream) -> None:
    """Raise Refused if the stream names a field, a dataset or a type of destination that is gone."""
    check_parts(stream, subject_of(stream))
    limits_of(stream)
    setup_of(stream)


def waiting_for(stream: Stream) -> str:
    try:
        check_setup(stream)
    except Refused as error:
        return str(error)
    paused = Line.objects.filter(request__in=stream.open_requests(), single=False, pauses__gt=0)
    return paused.exclude(error=PAUSED).values_list("error", flat=True).first() or ""


def error_lines(stream: Stream) -> QuerySet[Line]:
    failed = Request.objects.filter(origin=stream.origin, rejected__gt=0).exclude(status=Status.SUCCESS)
    return Line.objects.filter(request__in=failed, status=Status.ERROR)
