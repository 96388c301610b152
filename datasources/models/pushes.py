"""What has been pushed to a source."""

import uuid

from django.db import models
from django.utils import timezone

from datasources.models.sources import Source


class PushBuffer(models.Model):
    """Every call and every hand-over locks this row, which puts them in one order."""

    source = models.OneToOneField(Source, models.CASCADE, related_name="buffer")
    #: Names the chunks that no Request has yet. A hand-over gives it away, and takes a new one.
    reference = models.UUIDField(default=uuid.uuid4)
    items = models.PositiveBigIntegerField(default=0)
    size = models.PositiveBigIntegerField(default=0)
    #: The shape in which each field first came since the last CLEAR. It is "" while there were only nulls.
    shapes = models.JSONField(default=dict)
    #: The latest that a call gave.
    execution_id = models.TextField(blank=True)
    #: Whether it holds all that one execution sent since its CLEAR, and nothing else.
    whole = models.BooleanField(default=False)
    pushed_at = models.DateTimeField(null=True)


class PushChunk(models.Model):
    """The accepted items of one call, as they were sent, with commas between them."""

    reference = models.UUIDField(db_index=True)
    data = models.BinaryField()


class PushReceipt(models.Model):
    """The reply to a call with an idempotency key."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=255)
    digest = models.CharField(max_length=64)
    reply = models.JSONField()
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "key"], name="push_receipt_unique")]
        indexes = [models.Index(fields=["source", "received_at"], name="push_receipt_age")]
