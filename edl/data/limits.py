"""The stated limits of an input. Each is a Django setting, so that it can be raised."""

from dataclasses import dataclass

from django.conf import settings

from edl.errors import BadInput

MB = 1 << 20

#: A batch ends early at this many cells or bytes, so that wide or long items take no more memory.
BATCH_CELLS = 1_000_000
BATCH_BYTES = 8 * MB


@dataclass(frozen=True)
class Limit:
    setting: str
    default: int
    #: What an input past the limit does, to follow a subject such as "Row 12".
    excess: str

    @property
    def value(self) -> int:
        return getattr(settings, self.setting, None) or self.default

    def error(self, subject: str) -> BadInput:
        excess = self.excess.format(f"{self.value:,}")
        return BadInput(f"{subject} {excess}. If that is as it should be, raise the setting {self.setting}.")

    def check(self, amount: float, subject: str = "The input") -> None:
        if amount > self.value:
            raise self.error(subject)


FIELDS = Limit("LOADBAY_MAX_FIELDS", 5_000, "has more than {} fields")
DEPTH = Limit("LOADBAY_MAX_DEPTH", 100, "is nested more than {} levels deep")
ITEM_MB = Limit("LOADBAY_MAX_ITEM_MB", 32, "is larger than {} MB")
EXPANSION = Limit("LOADBAY_MAX_EXPANSION", 200, "expands to more than {} times its size")


def check_expansion(packed: int, unpacked: int, subject: str = "The archive") -> None:
    """Every archive counts as at least 1 MB, since small and repetitive files pack very well."""
    EXPANSION.check(unpacked / max(packed, MB), subject)


def batch_size(size: int, fields: int) -> int:
    """The most items that a batch with this many fields may hold."""
    return max(1, min(size, BATCH_CELLS // max(fields, 1)))
