"""What the Import wizard keeps: a file on its way through, and the headers that a connector was made for."""

from collections.abc import Iterator
from datetime import timedelta

from django.db import models
from django.utils import timezone

from connectors.models.connectors import Connector
from datasources.models import Dataset
from edl.models import Organization, Request

#: No Request names a draft's file, so retention removes that after a day too.
KEPT = timedelta(days=1)


class Draft(models.Model):
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    name = models.CharField(max_length=255)
    #: The file, among the attachments.
    reference = models.CharField(max_length=500)
    #: What the user has set. All else is told from the file.
    format = models.CharField(max_length=120, blank=True)
    format_options = models.JSONField(default=dict)
    #: As `connectors.wizard.profiles.Profile`, or else why the file cannot be read.
    profile = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    #: The form as it was last sent, for going back.
    choices = models.JSONField(default=dict)
    #: What was made for this draft, and may be made anew until the file is imported.
    own_dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True, related_name="+")
    own_connector = models.ForeignKey(Connector, models.SET_NULL, null=True, related_name="+")
    #: Of those two as they were made, which shows whether someone has edited them since.
    own_digest = models.CharField(max_length=64, blank=True, db_default="")
    dry_run = models.ForeignKey(Request, models.SET_NULL, null=True, related_name="+")
    applied = models.ForeignKey(Request, models.SET_NULL, null=True, related_name="+")

    @classmethod
    def purge_steps(cls) -> Iterator[int]:
        """For `edl.retention`."""
        from connectors.wizard.leftovers import take_away

        for draft in cls.objects.filter(created_at__lt=timezone.now() - KEPT):
            take_away(draft)
            yield draft.delete()[0]


class Layout(models.Model):
    """A file with these headers has been imported through this connector."""

    connector = models.ForeignKey(Connector, models.CASCADE, related_name="+")
    #: Of the headers, whatever their order and letter case.
    digest = models.CharField(max_length=64)
    used_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "connector"], name="layout_unique")]
