"""What a source has imported."""

from django.db import models
from django.utils import timezone

from datasources.models.sources import Source, Storage
from edl.models import Request
from edl.states import UNFINISHED, Status


class Import(models.Model):
    """One call to import a source. Its Requests do the work, and so they give its status."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="imports")
    started_at = models.DateTimeField("date", default=timezone.now)
    submitted_by = models.CharField(max_length=200, blank=True)
    force = models.BooleanField(default=False)
    since = models.DateTimeField(null=True)
    until = models.DateTimeField(null=True)
    context = models.JSONField(default=dict)
    #: What happened that no Request tells, such as that nothing was new.
    note = models.TextField(blank=True)
    #: Those that fetch, those that hold the data, and those that archive.
    requests = models.ManyToManyField(Request, related_name="imports")

    def __str__(self) -> str:
        return f"Import {self.pk}"

    @property
    def status(self) -> Status:
        found = {request.status for request in self.requests.all()}
        if found & set(UNFINISHED):
            return Status.PROCESSING
        return next((status for status in (Status.ERROR, Status.VOIDED) if status in found), Status.SUCCESS)

    def say(self, note: str) -> None:
        self.note = note
        self.save(update_fields=["note"])


class ImportedFile(models.Model):
    """The version of a remote file that was last imported or passed over."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="files", db_index=False)
    storage = models.ForeignKey(Storage, models.CASCADE, related_name="+")
    path = models.TextField()
    version = models.TextField()
    modified = models.DateTimeField(null=True)
    imported_at = models.DateTimeField(default=timezone.now)
    request = models.ForeignKey(Request, models.SET_NULL, null=True, related_name="+")
    archived = models.BooleanField(default=False)
    #: It was seen and left, since a newer file stood for it.
    passed_over = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "storage", "path"], name="imported_file_unique")
        ]


class Upload(models.Model):
    """The file that an upload source holds."""

    source = models.OneToOneField(Source, models.CASCADE, related_name="upload")
    #: Its name in the attachment storage.
    reference = models.CharField(max_length=500)
    name = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    uploaded_at = models.DateTimeField(default=timezone.now)
    imported_at = models.DateTimeField(null=True)
