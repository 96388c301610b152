"""Items and failures over time."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Any

from django.db import connection
from django.db.models import Count, IntegerField, Q, Sum
from django.db.models.expressions import RawSQL
from django.utils import timezone

from edl.engine.failures import REJECTED
from edl.models import Request
from edl.monitoring import Scope
from edl.states import Status

#: Whole hours since a time. Django's own truncation calls Python for each row on SQLite.
_HOURS_SINCE = {
    "postgresql": "floor((date_part('epoch', edl_request.requested_at) - %s) / 3600)::int",
    "sqlite": "(CAST(strftime('%%s', edl_request.requested_at) AS INTEGER) - %s) / 3600",
}
_GREY = "#8b93a1"
_OPTIONS = {
    "animation": False,
    "maintainAspectRatio": False,
    "maxBarThickness": 22,
    "datasets": {"bar": {"borderRadius": 3}},
    "interaction": {"mode": "index", "intersect": False},
    "plugins": {"legend": {"display": False}},
    "scales": {
        "x": {"grid": {"display": False}, "ticks": {"color": _GREY, "maxTicksLimit": 6, "maxRotation": 0}},
        "y": {
            "beginAtZero": True,
            "border": {"display": False},
            "grid": {},
            "ticks": {"color": _GREY, "maxTicksLimit": 4, "precision": 0},
        },
    },
}
_CHARTS = {
    "items": ("Items read", "var(--color-primary-500)"),
    "rejects": ("Items rejected, still open", "#f59e0b"),
    "failures": ("Requests failed or held, still open", "#ef4444"),
}


@dataclass(frozen=True)
class Period:
    label: str
    #: A bar for each day, or with 0 for each of 24 hours.
    days: int

    def bars(self, start: datetime) -> list[str]:
        """For each hour from the start, the name of its bar."""
        start, zone = start.astimezone(UTC), timezone.get_current_timezone()
        hours = int((timezone.now() - start) / timedelta(hours=1)) + 1
        times = ((start + timedelta(hours=hour)).astimezone(zone) for hour in range(hours))
        return [f"{at.day} {at:%b}" if self.days else f"{at:%a %H:%M}" for at in times]

    @property
    def start(self) -> datetime:
        now = timezone.localtime()
        if self.days:
            return datetime.combine(now.date() - timedelta(days=self.days - 1), time.min, now.tzinfo)
        return now.replace(minute=0, second=0, microsecond=0).astimezone(UTC) - timedelta(hours=23)


PERIODS = {"day": Period("24 hours", 0), "week": Period("7 days", 7), "month": Period("30 days", 30)}


def charts_of(scope: Scope, period: Period) -> list[dict[str, Any]]:
    """A Request counts at the time when it was added."""
    start = period.start
    bars = period.bars(start)
    hour = RawSQL(_HOURS_SINCE[connection.vendor], [int(start.timestamp())], IntegerField())
    recent = scope.owned(Request.objects.filter(requested_at__gte=start, dry_run=False))
    rows: Any = recent.values(hour=hour).annotate(
        items=Sum("read"),
        rejects=Sum("rejected"),
        failures=Count("pk", filter=Q(status=Status.ERROR) & ~Q(failure=REJECTED)),
    )
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for name in _CHARTS:
            sums[name][bars[min(row["hour"], len(bars) - 1)]] += row[name]
    labels = list(dict.fromkeys(bars))
    return [
        {
            "title": title,
            "total": f"{sums[name].total():,}",
            "rows": [(label, f"{sums[name][label]:,}") for label in labels if sums[name][label]],
            "options": json.dumps(_OPTIONS),
            "data": json.dumps(
                {
                    "labels": labels,
                    "datasets": [
                        {
                            "label": title,
                            "backgroundColor": colour,
                            "data": [sums[name][label] for label in labels],
                        }
                    ],
                }
            ),
        }
        for name, (title, colour) in _CHARTS.items()
    ]
