from django.db import models
from django.db.models.functions import Now

from datasources.models.datasets import Dataset
from edl.models import Request


class Change(models.Model):
    """What a record held before a Request changed or deleted it. A create needs no row.

    The loader writes these in bulk, so the foreign keys have no constraint to check.
    """

    dataset = models.ForeignKey(
        Dataset, models.DO_NOTHING, related_name="changes", db_index=False, db_constraint=False
    )
    key = models.TextField()
    request = models.ForeignKey(Request, models.DO_NOTHING, related_name="+", db_constraint=False)
    position = models.BigIntegerField()
    changed_at = models.DateTimeField(db_default=Now())
    deleted = models.BooleanField()
    #: A JSON object: by Field id, the earlier text of each field that changed.
    before = models.TextField()
    #: What had last changed the record until then.
    earlier_request = models.BigIntegerField(null=True)
    earlier_position = models.BigIntegerField(null=True)
    earlier_tags = models.TextField(null=True)  # noqa: DJ001 - as in the record's own column

    #: For `edl.retention`.
    is_history = True

    class Meta:
        indexes = [models.Index(fields=["dataset", "key"], name="change_of_record")]


class TagChange(models.Model):
    """How a Request changed who supplies some records, which it may do without changing a value."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="+")
    request = models.ForeignKey(Request, models.CASCADE, related_name="+")
    #: Parquet: each record's `key`, and its tags `before` and `after`.
    records = models.BinaryField()

    #: For `edl.retention`.
    is_history = True
