"""A Line holds a batch of a Request's items, or one item that was rejected."""

from typing import TYPE_CHECKING

from django.db import connection, models
from django.db.models import Q

from edl.models.requests import Request, Target
from edl.models.work import Work, WorkQuerySet

if TYPE_CHECKING:
    from edl.data.batches import Batch

#: Workers claim only batches. A rejected item is retried in a new batch, its `carrier`.
IS_BATCH = Q(single=False)
#: Up to this size, the ORM's hexadecimal text costs less than a second statement.
_FEW_BYTES = 32 << 10


def _text() -> models.TextField:
    return models.TextField(default="", db_default="", editable=False)


class LineManager(models.Manager.from_queryset(WorkQuerySet)):  # type: ignore[misc]
    def get_queryset(self) -> WorkQuerySet["Line"]:
        """A batch is large, and is loaded only by `Line.batch`."""
        return super().get_queryset().defer("data")


class Line(Work):
    request = models.ForeignKey(Request, models.CASCADE, related_name="lines", db_index=False)
    single = models.BooleanField("one rejected item", default=False)
    #: Of the first item.
    position = models.BigIntegerField()
    size = models.PositiveIntegerField("items", default=1, db_default=1)
    #: The items before this index are committed.
    cursor = models.PositiveIntegerField("items done", default=0, db_default=0)

    #: Of its Cause, while it is in Error.
    digest = models.BigIntegerField(null=True, editable=False)

    # A batch
    data = models.BinaryField(null=True)
    #: Whether it waits until every earlier Line of its Request has finished.
    ordered = models.BooleanField(default=True, db_default=True)
    carries = models.BooleanField("retries Error lines", default=False, db_default=False)
    #: The positions, before the cursor, of items that were rejected or skipped.
    unapplied = models.JSONField(default=list, null=True)

    # One rejected item
    item = _text()
    field = _text()
    value = _text()
    cause = _text()
    #: The Request's target again, and the item's key, by which newer items find it.
    target = models.ForeignKey(
        Target, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    key = models.TextField(null=True, editable=False)  # noqa: DJ001 - null keeps batches out of the index
    #: Without a key: a hash of what identifies the item, by which a newer reject of the same row finds it.
    fingerprint = models.BigIntegerField(null=True, editable=False)
    #: The fields that newer items have supplied, which a retry leaves out.
    superseded = models.JSONField(null=True)
    #: Set with `superseded` or by a newer reject, until it is known whether the error can be closed.
    marked = models.BooleanField(default=False, db_default=False, editable=False)
    carrier = models.BigIntegerField(null=True, editable=False)
    #: The item as it arrived, once someone has changed a value.
    original = _text()
    #: Its key was changed, and it has yet to learn what newer items with the new key have supplied.
    rekeyed = models.BooleanField(default=False, db_default=False, editable=False)

    #: Its batch, where the worker that has stored it goes straight on to run it.
    at_hand: "Batch | None" = None

    objects = LineManager()  # type: ignore[misc]

    class Meta(Work.Meta):
        verbose_name = "Request Line"
        indexes = [
            models.Index(fields=["request", "single", "status", "id"], name="line_of_request"),
            # For the admin's filter. Error lines are written in bulk, and do not pay for it.
            models.Index(fields=["status", "id"], condition=~Q(status="ERROR"), name="line_not_in_error"),
            models.Index(fields=["target", "key"], condition=Q(key__isnull=False), name="line_key"),
            models.Index(
                fields=["target", "fingerprint"],
                condition=Q(fingerprint__isnull=False),
                name="line_fingerprint",
            ),
            models.Index(
                fields=["digest", "request", "id"], condition=Q(digest__isnull=False), name="line_cause"
            ),
            models.Index(fields=["request", "id"], condition=Q(marked=True), name="line_marked"),
            models.Index(fields=["carrier"], condition=Q(carrier__isnull=False), name="line_carrier"),
            models.Index(fields=["lease_until"], condition=Q(lease_until__isnull=False), name="line_leased"),
        ]

    def __str__(self) -> str:
        return f"Line {self.pk}"

    def batch(self) -> "Batch | None":
        """The items, or None once they have been purged."""
        from edl.data.batches import Batch

        if self.at_hand is not None:
            return self.at_hand
        if self.single:
            return Batch.from_documents([self.item]) if self.item else None
        from edl import sql

        data = sql.read_bytes(connection, self._meta.db_table, "data", self.pk)
        return None if data is None else Batch.from_bytes(data)

    def store(self, data: bytes) -> None:
        """Save the Line with this batch, in its stored form."""
        from edl import sql

        self.data, self.at_hand = data if len(data) <= _FEW_BYTES else None, None
        self.save()
        if self.data is None:
            sql.write_bytes(connection, self._meta.db_table, "data", self.pk, data)
        del self.data  # Deferred from here on, since a reader keeps all of its Lines.


class Result(models.Model):
    """What the processor returned for the items of one committed window, as a JSON array."""

    request = models.ForeignKey(Request, models.CASCADE, related_name="+")
    line = models.ForeignKey(Line, models.DO_NOTHING, related_name="+", db_constraint=False)
    position = models.BigIntegerField()
    values = models.TextField()


class KeptKeys(models.Model):
    """An `edl.data.supplies.Supply` that the Request's Lines no longer show. It lasts as long as history."""

    request = models.ForeignKey(Request, models.CASCADE, related_name="+")
    target = models.CharField(max_length=300)
    fields = models.JSONField()
    scope = models.JSONField(null=True)
    #: Parquet, of one column.
    keys = models.BinaryField()
