import uuid

from django.db import models

from edl.models.lines import Line
from edl.models.processes import ConfigurationOutput
from edl.models.requests import Request
from edl.models.work import Work


class OutputContent(Work):
    """One output of one Line, or of changes that no item has made: tracked, and retried, by itself."""

    request = models.ForeignKey(Request, models.CASCADE, related_name="outputs")
    line = models.ForeignKey(
        Line, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, verbose_name="request line"
    )
    output = models.ForeignKey(ConfigurationOutput, models.SET_NULL, null=True, related_name="+")
    idempotency_key = models.UUIDField(default=uuid.uuid4, editable=False)
    executed_at = models.DateTimeField("execution date", null=True)
    content = models.TextField(blank=True)
    reply = models.TextField(blank=True)
    #: Set when content ahead of it has taken on the newest values, so that this one must too.
    overtaken = models.BooleanField(default=False, db_default=False, editable=False)
    #: Of its Cause, while it is in Error.
    digest = models.BigIntegerField(null=True, editable=False)

    class Meta(Work.Meta):
        verbose_name = "Output Content"
        verbose_name_plural = "Output Content"
        indexes = [models.Index(fields=["status", "output", "id"], name="output_queue")]

    def __str__(self) -> str:
        return f"Output {self.pk}"
