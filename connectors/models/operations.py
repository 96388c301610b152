"""What Operation sources have imported."""

from django.db import models

from datasources.models import Source
from edl.models import Request


class ImportedResult(models.Model):
    """How much of a run's result a source has taken. It commits with the Request that holds the items."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="+", db_index=False)
    run = models.ForeignKey(Request, models.CASCADE, related_name="+")
    #: Empty for the run's input.
    name = models.CharField(max_length=120, blank=True)
    #: When the run had ended. A retry ends it again, later.
    ended_at = models.DateTimeField(null=True)
    #: The id of the last stored batch that was taken, or 0.
    last_batch = models.BigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "run", "name"], name="imported_result_unique")
        ]
