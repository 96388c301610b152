"""What the Error inbox keeps: the open errors counted by cause, and what people did about them."""

from django.db import models
from django.utils import timezone

from edl.models.requests import Request
from edl.models.tenants import Organization


class Cause(models.Model):
    """How many of one Request's open errors share a cause. It changes only under the Request's lock."""

    class Kind(models.TextChoices):
        ITEM = "item", "Rejected"
        LINE = "line", "Failed Line"
        OUTPUT = "output", "Not sent"
        REQUEST = "request", "Failed Request"
        HELD = "held", "Held"

    request = models.ForeignKey(Request, models.CASCADE, related_name="causes", db_index=False)
    #: The Request's, so that grouping needs no join.
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="+", db_index=False)
    #: Of the kind, the field and the text. A Line or output in Error has it as its `digest`.
    digest = models.BigIntegerField()
    kind = models.CharField(max_length=10, choices=Kind)
    field = models.TextField()
    #: The message without its quoted values and numbers, and one such message in full.
    text = models.TextField()
    example = models.TextField()
    #: Items, or else outputs or Requests.
    size = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["request", "digest"], name="cause_unique")]
        indexes = [models.Index(fields=["digest", "request"], name="cause_digest")]


class Intervention(models.Model):
    """Someone fixed, retried or discarded some of a Request's errors."""

    goes_with_lines = True

    request = models.ForeignKey(Request, models.CASCADE, related_name="interventions")
    at = models.DateTimeField(default=timezone.now)
    #: Empty where Loadbay did it by itself.
    by = models.CharField(max_length=200, blank=True)
    action = models.CharField(max_length=20)
    size = models.BigIntegerField()
    #: The ids of the Lines, the lowest and the highest of them. Outputs and whole Requests have none.
    lines = models.JSONField(default=list)
    first_line = models.BigIntegerField(default=0)
    last_line = models.BigIntegerField(default=0)
    #: The old and the new value of each field.
    changes = models.JSONField(default=dict)
