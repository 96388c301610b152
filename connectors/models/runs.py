"""What a connector's run leaves beside its Request. Each row commits with its window."""

from django.db import models
from django.utils import timezone

from connectors.models.connectors import Revision
from edl.models import Request


class WindowLog(models.Model):
    request = models.ForeignKey(Request, models.CASCADE, related_name="+")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    #: By each pipe's label: the items in, out and rejected, and the seconds.
    pipes = models.JSONField(default=dict)
    message = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)

    #: For `edl.retention`.
    is_history = True


class KeptBatch(models.Model):
    """The items of one window at a Keep, or at the start of a branch."""

    request = models.ForeignKey(Request, models.CASCADE, related_name="+", db_index=False)
    #: One that starts with a colon is a pipe's own note, and no result.
    name = models.TextField()
    position = models.BigIntegerField()
    size = models.PositiveIntegerField()
    data = models.BinaryField()

    #: For `edl.retention`.
    is_history = True

    class Meta:
        indexes = [models.Index(fields=["request", "name", "position"], name="kept_batch_of_request")]
