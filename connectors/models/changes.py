"""A stream's changes on their way: captured, grouped, in flight, and delivered.

These are written in bulk or by triggers, so their foreign keys have no constraint to check. Times are
milliseconds on `outbound.clock`.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from django.db import models

from connectors.models.streams import Stream
from datasources.models import Dataset
from edl.models import OutputContent, Request


def _link(model: type[models.Model], on_delete: Any = models.DO_NOTHING, **options: Any) -> Any:
    return models.ForeignKey(
        model, on_delete, related_name="+", db_index=False, db_constraint=False, **options
    )


class Capture(models.Model):
    """Keys that one transaction changed. It is deleted once read, so a late commit cannot be passed over."""

    stream = _link(Stream, models.CASCADE)
    at = models.BigIntegerField()
    #: 0 asks for a comparison of every record.
    size = models.IntegerField()
    #: Set if the keys are not the stream's own, but those of a dataset that its connector looks up.
    looked_up = _link(Dataset, models.CASCADE, null=True)
    #: A JSON array of text.
    keys = models.TextField()
    #: Only for deleted roots: a JSON array of what the stream's expressions need of each row.
    before = models.TextField(null=True)  # noqa: DJ001

    class Meta:
        indexes = [
            models.Index(fields=["stream", "id"], name="capture_of_stream"),
            models.Index(fields=["stream"], condition=models.Q(size=0), name="capture_of_everything"),
            models.Index(
                fields=["stream"], condition=models.Q(looked_up__isnull=False), name="capture_of_lookup"
            ),
        ]


class Waiting(models.Model):
    """One item with changes that are still to be sent."""

    pk = models.CompositePrimaryKey("stream", "key")
    stream = _link(Stream, models.CASCADE)
    key = models.TextField()
    #: 0 for an item that only waits for a retry, or for the destination's verdict.
    changes = models.BigIntegerField()
    since = models.BigIntegerField()
    due = models.BigIntegerField()
    attempts = models.IntegerField()
    #: 1 if it is to be sent even though the destination has it.
    forced = models.IntegerField()
    before = models.TextField(null=True)  # noqa: DJ001

    class Meta:
        indexes = [models.Index(fields=["stream", "due"], name="waiting_due")]


class Undelivered(models.Model):
    """An item that has failed for good. It stays until it is settled, even if its Error line is discarded."""

    pk = models.CompositePrimaryKey("stream", "key")
    stream = _link(Stream, models.CASCADE)
    key = models.TextField()
    before = models.TextField(null=True)  # noqa: DJ001


class InFlight(models.Model):
    """The deliveries that a worker is about to try. If it dies, nobody knows which of them arrived."""

    stream = models.OneToOneField(Stream, models.CASCADE, primary_key=True, related_name="+")
    deliveries = models.BinaryField()


class Delivery(models.Model):
    """One item in one call, and the reply. An item's last one tells what the destination holds."""

    class Answer(models.TextChoices):
        DELIVERED = "delivered"
        REFUSED = "refused"
        ACCEPTED = "accepted", "Accepted, not yet imported"
        NONE = "none", "Not confirmed"

    pk = models.CompositePrimaryKey("stream", "key", "number")
    stream = _link(Stream, models.CASCADE)
    key = models.TextField()
    number = models.IntegerField()
    at = models.BigIntegerField()
    request = _link(Request)
    line = models.BigIntegerField()
    #: The call, with its content and its whole reply, until retention takes it.
    output = _link(OutputContent, null=True)
    answer = models.CharField(max_length=10, choices=Answer)
    #: What the destination said of this item, unless it simply took it.
    reply = models.TextField(null=True)  # noqa: DJ001

    deleted = models.BooleanField()
    digest = models.BigIntegerField()
    #: Rises when the content changes, and stays for a retry. With it goes the time of that change.
    version = models.IntegerField()
    changed = models.BigIntegerField()
    #: The stream's epoch when it was sent.
    epoch = models.BigIntegerField(db_default=0)
    #: The result of the stream's own info expression, as JSON.
    info = models.TextField(null=True)  # noqa: DJ001
    #: By which the destination is asked about an accepted item.
    ticket = models.TextField(null=True)  # noqa: DJ001
    #: A call that timed out may still arrive until then, so no other content may go before.
    doubt_until = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(
                fields=["stream", "info"], condition=models.Q(info__isnull=False), name="delivery_info"
            )
        ]

    @property
    def sent_at(self) -> datetime:
        return datetime.fromtimestamp(self.at / 1000, UTC)

    @classmethod
    def purge_steps(cls) -> Iterator[int]:
        """For `edl.retention`."""
        from connectors.outbound.history import purge_steps

        return purge_steps()
