"""Connectors and saved pipes. `connectors.lifecycle` and `connectors.saved_pipes` change them."""

from django.db import models
from django.utils import timezone

from edl.errors import NotFound
from edl.models import Organization, Owned, Process


class Revision(models.Model):
    """A descriptor as it was stored, which never changes. It stays with the Process, as its Requests do."""

    process = models.ForeignKey(Process, models.CASCADE, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    #: It holds encrypted secrets, and each saved pipe's own pipes. `descriptors.shown` is for people.
    descriptor = models.JSONField()
    note = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField("created", default=timezone.now)
    created_by = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["process", "number"], name="revision_unique")]

    def __str__(self) -> str:
        return f"Revision {self.number}"


class ConnectorManager(models.Manager["Connector"]):
    def named(self, key: str, organization: Organization) -> "Connector":
        if connector := self.filter(organization=organization, key=key).select_related("revision").first():
            return connector
        raise NotFound(f'There is no connector "{key}".')


class Connector(Owned):
    process = models.OneToOneField(Process, models.PROTECT, editable=False, related_name="connector")
    revision = models.ForeignKey(Revision, models.PROTECT, editable=False, related_name="+")
    enabled = models.BooleanField(default=True, editable=False)
    created_at = models.DateTimeField("created", default=timezone.now, editable=False)

    objects = ConnectorManager()

    @property
    def revisions(self) -> "models.QuerySet[Revision]":
        return Revision.objects.filter(process=self.process_id)


class SavedPipe(Owned):
    """A named sequence of other pipes. Its key is the name by which descriptors use it."""

    @property
    def newest(self) -> "SavedPipeVersion":
        return self.versions.latest("number")


class SavedPipeVersion(models.Model):
    pipe = models.ForeignKey(SavedPipe, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    description = models.TextField(blank=True)
    pipes = models.JSONField()
    created_at = models.DateTimeField("created", default=timezone.now)
    created_by = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["pipe", "number"], name="saved_pipe_version_unique")]

    def __str__(self) -> str:
        return f"Version {self.number}"
