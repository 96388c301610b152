"""What the triggers of `datasets.outside_changes` write and read."""

from django.db import models

from datasources.models.datasets import Dataset


class OutsideChange(models.Model):
    """A row of a watched dataset that SQL from outside has changed. It is deleted once it is announced."""

    dataset = models.ForeignKey(
        Dataset, models.CASCADE, related_name="+", db_index=False, db_constraint=False
    )
    #: The key's columns as text: a JSON array, or on SQLite joined by NUL. Null if any row may have changed.
    key = models.TextField(null=True)  # noqa: DJ001

    class Meta:
        indexes = [models.Index(fields=["dataset", "id"], name="outside_change_of_dataset")]


class OwnDeletion(models.Model):
    """On SQLite, a row stands here while Loadbay itself deletes records. It is never committed."""
