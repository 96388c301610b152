"""The arithmetic of a job's date range. Nothing here reads a clock or the database."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class DateRange:
    """It includes `start` and excludes `end`."""

    start: datetime
    end: datetime


@dataclass(frozen=True)
class Marks:
    """The settings that decide the next range."""

    previous_end: datetime | None = None
    custom: DateRange | None = None

    def next_range(self, now: datetime) -> DateRange:
        """While the clock is behind `previous_end` the range is empty, so that nothing is covered twice."""
        start = self.previous_end or EPOCH
        # Other systems take milliseconds at best, and must see the same border from both sides.
        return self.custom or DateRange(start, max(start, _in_milliseconds(now)))

    def after_success(self, used: DateRange, *, custom: bool) -> "Marks":
        """A mark that no longer gives the range that was used has been edited meanwhile, and stays."""
        if custom:
            return replace(self, custom=None) if self.custom == used else self
        return replace(self, previous_end=used.end) if (self.previous_end or EPOCH) == used.start else self


def read_moment(value: Any) -> datetime | None:
    """An ISO 8601 time, in UTC unless it has an offset. None for anything else."""
    try:
        moment = datetime.fromisoformat(value.strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (AttributeError, ValueError, OverflowError):
        return None


def written(moment: datetime | None) -> str:
    """As the settings document has it: UTC, whole seconds and no offset."""
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") if moment else ""


def _in_milliseconds(moment: datetime) -> datetime:
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)
