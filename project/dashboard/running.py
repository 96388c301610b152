"""The Requests that are under way."""

from typing import Any

from django.db.models import Case, When
from django.utils import timezone

from edl.admin.lists import LOOK_AHEAD, count_up_to
from edl.engine.summaries import reasons_for_waiting
from edl.models import Request
from edl.monitoring import Scope
from edl.monitoring.pulses import Pulses
from edl.states import UNFINISHED, Stage
from edl.wording import counted

_SHOWN = 8
#: With less than this share done, a pace says little.
_ENOUGH = 0.02


def running_in(scope: Scope) -> dict[str, Any]:
    unfinished = scope.owned(Request.objects.filter(status__in=UNFINISHED))
    working_first = Case(When(stage=Stage.APPLY, parked="", then=0), When(parked="", then=1), default=2)
    large = ("response", "context", "pinned", "remembered", "reading", "report")
    rows = list(unfinished.select_related("process").defer(*large).order_by(working_first, "pk")[:_SHOWN])
    reasons = reasons_for_waiting(rows, Pulses.read().stoppage)
    total = count_up_to(unfinished, LOOK_AHEAD + 1)
    return {
        "running": [
            {
                "request": row,
                "percent": int(row.share_done * 100) if row.read or row.stage == Stage.READ else 0,
                "waiting": reasons[row.pk],
                "left": "" if reasons[row.pk] else time_left(row),
            }
            for row in rows
        ],
        "running_total": total > len(rows)
        and (f"{total:,}" if total <= LOOK_AHEAD else f"Over {LOOK_AHEAD:,}"),
    }


def time_left(request: Request) -> str:
    """At its pace so far."""
    if request.stage != Stage.APPLY or not request.started_at or not _ENOUGH <= request.share_done < 1:
        return ""
    seconds = (timezone.now() - request.started_at).total_seconds() * (1 / request.share_done - 1)
    unit, length = ("second", 1) if seconds < 90 else ("minute", 60) if seconds < 5400 else ("hour", 3600)
    return f"about {counted(max(round(seconds / length), 1), unit)} left"
