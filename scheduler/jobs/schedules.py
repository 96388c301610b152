"""Cron lines in time zones. Where the clocks change, cronsim follows Debian's cron."""

from collections.abc import Iterator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from django.core.exceptions import ValidationError
from django.utils import timezone

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_ADVICE = 'Write minute, hour, day of the month, month and day of the week, such as "0 3 * * *".'


def ticks(cron: str, zone: str, after: datetime) -> Iterator[datetime]:
    """The times at which the line fires, in UTC, each later than the one before."""
    for tick in CronSim(_line(cron), after.astimezone(ZoneInfo(zone))):
        # In an hour that the clocks repeat, cronsim gives a fixed time's first passing, which may be over.
        if (moment := tick.astimezone(UTC)) > after:
            yield moment
            after = moment


def in_words(cron: str) -> str:
    return CronSim(_line(cron), timezone.now()).explain()


def validate_cron(cron: str) -> None:
    try:
        if (fields := len(_line(cron).split())) != 5:
            raise CronSimError(f"It needs 5 fields, and has {fields}")
        if next(ticks(cron, "UTC", timezone.now()), None) is None:
            raise CronSimError("No day matches it")
        in_words(cron)
    except CronSimError as error:
        raise ValidationError(f'"{cron}" is not a cron line. {error}. {_ADVICE}') from None
    except (AssertionError, LookupError, TypeError, ValueError):  # Such as a step after "MON#2".
        raise ValidationError(f'"{cron}" is not a cron line. {_ADVICE}') from None


def validate_zone(zone: str) -> None:
    try:
        ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise ValidationError(f'"{zone}" is not a time zone. Write one such as Europe/Berlin.') from None


def _line(cron: str) -> str:
    return _SHORTHANDS.get(cron.strip().lower(), cron)
