"""When a feed is late."""

from datetime import datetime, time, timedelta
from typing import Any

from django.db.models import QuerySet, Subquery
from django.utils import timezone

from edl.monitoring.origins import newest_from

#: A feed that comes this long before its time counts, even if that is on the evening before.
_EARLY = timedelta(hours=12)
#: How many days of each week have a feed, from Monday on.
_DAYS = {"daily": 7, "mon-sat": 6, "mon-fri": 5}


def with_arrival(sources: QuerySet) -> QuerySet[Any]:
    """Adds `arrived_at`: when each last brought data."""
    return sources.annotate(arrived_at=Subquery(newest_from("source").values("requested_at")[:1]))


def late_since(source: Any) -> datetime | None:
    """For a source from `with_arrival`."""
    known = source.arrived_at, source.expected_since, timezone.now()
    missed = []
    if source.expected_by is not None:
        missed.append(missed_time(source.expected_by, source.expected_on, *known))
    if source.expected_every_minutes:
        missed.append(missed_interval(source.expected_every_minutes, *known))
    return min(filter(None, missed), default=None)


def missed_interval(minutes: int, last: datetime | None, since: datetime, now: datetime) -> datetime | None:
    """The time by which the next feed should have come, if that has passed. `since` starts the watch."""
    due = max(last or since, since) + timedelta(minutes=minutes)
    return due if due < now else None


def missed_time(
    by: time, days: str, last: datetime | None, since: datetime, now: datetime
) -> datetime | None:
    """The latest such time, if its feed has not come. Yesterday's late feed is not today's."""
    zone = timezone.get_default_timezone()
    dates = (now.astimezone(zone).date() - timedelta(days=back) for back in range(8))
    times = (datetime.combine(date, by, zone) for date in dates if date.weekday() < _DAYS[days])
    due = next(moment for moment in times if moment < now)
    earliest = min(due - _EARLY, datetime.combine(due.date(), time.min, zone))
    return due if due > since and (last is None or last < earliest) else None
