"""What a connector's run leaves beside its Request. Each row commits with its window."""

from typing import TYPE_CHECKING

from django.db import models
from django.utils import timezone

from connectors.models.connectors import Connector, Revision
from edl.models import Process, Request

if TYPE_CHECKING:
    from edl.data.batches import Batch


class WindowLog(models.Model):
    request = models.ForeignKey(Request, models.CASCADE, related_name="+")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    #: By each pipe's label: the items in, out and rejected, and the seconds.
    pipes = models.JSONField(default=dict)
    message = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)

    #: For `edl.retention`.
    is_history = True


class SeenFields(models.Model):
    """What a connector's inputs have brought. It tells a mistaken name from a field that an update lacks."""

    process = models.OneToOneField(Process, models.CASCADE, primary_key=True, related_name="seen_fields")
    fields = models.JSONField(default=list)
    #: The paths inside those fields that pipes have reached into, each as its `path_key`.
    paths = models.JSONField(default=list)
    #: The fields that pipes in Python have made, each with the label of the pipe that needed it.
    made = models.JSONField(default=list)
    #: The last revision that ran while `paths` and `made` were not yet noted.
    unexamined = models.ForeignKey(Revision, models.SET_NULL, null=True, related_name="+")

    @classmethod
    def of(cls, connector: Connector | None, process: int | None = None) -> "SeenFields":
        """Unsaved if nothing has come yet. `process` is that of a connector which has been deleted."""
        if connector:
            return getattr(connector.process, "seen_fields", None) or cls(process=connector.process)
        if process is None:
            return cls()
        return cls.objects.filter(process=process).first() or cls(process_id=process)


class KeptBatch(models.Model):
    """The items of one window at a Keep, or at the start of a branch."""

    request = models.ForeignKey(Request, models.CASCADE, related_name="+", db_index=False)
    #: One that starts with a colon is a pipe's own note, and no result.
    name = models.TextField()
    position = models.BigIntegerField()
    size = models.PositiveIntegerField()
    data = models.BinaryField()

    #: For `edl.retention`.
    is_history = True

    class Meta:
        indexes = [models.Index(fields=["request", "name", "position"], name="kept_batch_of_request")]

    @classmethod
    def keep(cls, request: Request, name: str, batch: "Batch") -> None:
        if len(batch):
            first, data = batch.positions[0], batch.to_bytes()
            cls.objects.create(request=request, name=name, position=first, size=len(batch), data=data)
