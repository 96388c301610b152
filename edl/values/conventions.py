"""How one column spells its numbers and dates."""

from dataclasses import dataclass, fields
from typing import Any
from zoneinfo import ZoneInfo


@dataclass(frozen=True)
class Convention:
    """An empty string is undecided. A value that contradicts what is decided is rejected."""

    decimal_mark: str = ""  # "." or ","
    date_order: str = ""  # "dmy", "mdy" or "ymd"
    time_zone: str = "UTC"  # of times that name none
    currency: str = ""  # the one sign or code that may stand beside a number
    mixed: bool = False  # the evidence conflicts, so not even `1.234` or `03.04.2026` has a usual reading

    def __post_init__(self) -> None:
        if self.decimal_mark not in ("", ".", ","):
            raise ValueError(f'decimal_mark is "{self.decimal_mark}", but must be "." or ",".')
        if self.date_order not in ("", "dmy", "mdy", "ymd"):
            raise ValueError(f'date_order is "{self.date_order}", but must be dmy, mdy or ymd.')
        if self.time_zone not in ("", "UTC"):
            try:
                ZoneInfo(self.time_zone)
            except (KeyError, ValueError, OSError):
                raise ValueError(
                    f'time_zone is "{self.time_zone}", but must be a name such as Europe/Berlin.'
                ) from None

    def as_dict(self) -> dict[str, Any]:
        """What is decided, as JSON that `Convention(**stored)` reads back."""
        return {
            field.name: value
            for field in fields(self)
            if (value := getattr(self, field.name)) and value != field.default
        }
