"""When a feed is late."""

from datetime import datetime, time, timedelta

from django.utils import timezone

#: A feed that comes this long before its time counts, even if that is on the evening before.
_EARLY = timedelta(hours=12)
#: How many days of each week have a feed, from Monday on.
_DAYS = {"daily": 7, "mon-sat": 6, "mon-fri": 5}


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
