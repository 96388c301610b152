"""A supplier is whoever sends inputs: a source, or else a Process within one organization."""

from django.db import models

from edl.models.tenants import Organization

_SOURCE = "source:"


def supplier_key(process: int, origin: str = "") -> str:
    """Such as `source:3` or `process:8`. It also stands in the tags of the records that it supplies."""
    return origin if is_source(origin) else f"process:{process}"


def is_source(origin: str) -> bool:
    return origin.startswith(_SOURCE)


class Supplier(models.Model):
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=100)
    #: What its inputs have shown so far. `edl.suppliers` describes the entries.
    remembered = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organization", "key"], name="supplier_unique")]

    def __str__(self) -> str:
        return self.key
