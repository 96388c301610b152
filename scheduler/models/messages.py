"""What is kept of a listener's messages: that they came, until they have run, and when they fail."""

import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from edl.models import Organization, Request
from scheduler.models.listeners import Listener


class Burst(models.Model):
    """The new messages of one transaction."""

    listener = models.ForeignKey(Listener, models.CASCADE, related_name="bursts", db_index=False)
    received_at = models.DateTimeField(default=timezone.now)
    size = models.PositiveIntegerField()
    #: Until the broker has confirmed this, it may send the messages again at any later time.
    acknowledged = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["listener", "received_at"], name="burst_of_listener")]


class Receipt(models.Model):
    """Says that a message is stored, so that its redelivery is recognised."""

    digest = models.CharField(max_length=32, primary_key=True)
    burst = models.ForeignKey(Burst, models.CASCADE, related_name="+")

    class Meta:
        default_permissions = ()


class Intake(models.Model):
    """The messages of a Request as they came, in the order of its items, until it first ends."""

    request = models.OneToOneField(Request, models.CASCADE, primary_key=True, related_name="+")
    listener = models.ForeignKey(Listener, models.CASCADE, related_name="+")
    messages = models.BinaryField()
    #: Over how many lanes the handlers' messages were spread. Zero for the Request of another Process.
    lanes = models.PositiveIntegerField()

    class Meta:
        default_permissions = ()


class MessageState(models.TextChoices):
    RETRYING = "RETRYING", "To be tried again"
    HELD = "HELD", "Behind an earlier message"
    DEAD = "DEAD", "Dead letter"
    SETTLED = "SETTLED", "Settled"


#: In these states a message keeps later ones with its key waiting.
IN_LINE = (MessageState.RETRYING, MessageState.HELD)
#: The changes with which a message is settled: it was applied, submitted anew or given up.
SETTLE = {"state": MessageState.SETTLED, "body": b""}


class FailedMessage(models.Model):
    listener = models.ForeignKey(Listener, models.CASCADE, related_name="failures", db_index=False)
    organization = models.ForeignKey(Organization, models.PROTECT, related_name="+")
    #: Travels with the copy in the dead-letter queue, and tells that copy from a new message.
    token = models.UUIDField(default=uuid.uuid4, unique=True)
    message_id = models.TextField("message id")
    key = models.TextField(blank=True)
    #: Emptied when the message is settled. The digest stays.
    body = models.BinaryField()
    digest = models.CharField(max_length=64)
    #: Null for a message that never became an item.
    request = models.ForeignKey(Request, models.SET_NULL, null=True, related_name="+")
    position = models.PositiveIntegerField(default=0)
    state = models.CharField(max_length=10, choices=MessageState)
    cause = models.TextField()
    tries = models.PositiveIntegerField(default=0)
    failed_at = models.DateTimeField("last failure", default=timezone.now)
    #: Null while a try is under way.
    due_at = models.DateTimeField("next try", null=True)
    #: What the broker calls the copy in its dead-letter queue. Empty while there is none.
    copy = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["listener", "state", "due_at"], name="failure_of_listener"),
            models.Index(fields=["listener"], condition=Q(state="DEAD", copy=""), name="failure_to_copy"),
        ]

    def __str__(self) -> str:
        return f"Message {self.message_id}"
