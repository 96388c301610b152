"""Where data comes from: storages, and the sources that feed Processes."""

from typing import TYPE_CHECKING, Any, TypeVar

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from edl.errors import NotFound
from edl.models import Organization, Owned, Process

if TYPE_CHECKING:
    from datasources.sources.types import SourceType
    from datasources.storages import StorageType

O = TypeVar("O", bound=Owned)  # noqa: E741

EXPECTATION = ("expected_by", "expected_on", "expected_every_minutes")
_YEAR_IN_MINUTES = 366 * 24 * 60


class NamedManager(models.Manager[O]):
    def named(self, key: str, organization: Organization) -> O:
        if found := self.filter(organization=organization, key=key).first():
            return found
        raise NotFound(f'There is no {self.model._meta.verbose_name} "{key}".')


class Storage(Owned):
    type = models.CharField(max_length=120, help_text="How the files are reached.")
    options = models.JSONField(default=dict, blank=True, help_text="The address and the credentials.")

    objects = NamedManager["Storage"]()
    administrators_only = True

    def open(self) -> "StorageType":
        """The connection, for a `with` block."""
        from datasources.storages import storage_types

        return storage_types[self.type](self.options)

    def test(self) -> str:
        with self.open() as files:
            return files.test()


class Source(Owned):
    type = models.CharField(max_length=120, help_text="How the data arrives.")
    storage = models.ForeignKey(
        Storage, models.PROTECT, null=True, blank=True, related_name="sources", help_text="Has the files."
    )
    options = models.JSONField(default=dict, blank=True, help_text="The type's settings.")
    format = models.CharField(
        "type of data", max_length=120, blank=True, help_text="Leave empty to tell from each input."
    )
    format_options = models.JSONField(default=dict, blank=True, help_text="How inputs are read.")
    process = models.ForeignKey(Process, models.PROTECT, related_name="+", help_text="What it feeds.")
    expected_by = models.TimeField(
        null=True,
        blank=True,
        help_text="Such as 06:00, in the server's time zone. After it, the feed is late.",
    )
    expected_on = models.CharField(
        max_length=10,
        default="daily",
        blank=True,
        choices=[("daily", "Every day"), ("mon-fri", "Monday to Friday"), ("mon-sat", "Monday to Saturday")],
        help_text="The days on which that time counts.",
    )
    expected_every_minutes = models.PositiveIntegerField(
        "expected every (minutes)",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(_YEAR_IN_MINUTES)],
        help_text="The feed is late when nothing has come for this long. A day is 1440.",
    )
    #: When those were last changed. What was missed before does not count.
    expected_since = models.DateTimeField(default=timezone.now, editable=False)
    #: The storage, folder and file name of a remote source when an import last listed its files.
    listed = models.TextField(blank=True, editable=False, db_default="")

    objects = NamedManager["Source"]()

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.expected_on = self.expected_on or "daily"
        expectation = {name: getattr(self, name) for name in EXPECTATION}
        if self.pk and not Source.objects.filter(pk=self.pk, **expectation).exists():
            self.expected_since = timezone.now()
        super().save(*args, **kwargs)

    @property
    def origin(self) -> str:
        """Marks the Requests that hold this source's data."""
        return f"source:{self.pk}"

    @property
    def kind(self) -> "SourceType":
        from datasources.sources.types import source_types

        return source_types[self.type](self)

    def clean(self) -> None:
        from datasources.sources.types import source_types

        super().clean()
        if self.organization_id is None:
            return
        if self.storage and self.storage.organization_id != self.organization_id:
            raise ValidationError({"storage": "This storage belongs to another organization."})
        if self.process_id is not None:
            self._check_process()
        for kind in source_types:
            if kind.search_key == self.type:
                kind.check(self)

    def _check_process(self) -> None:
        process = self.process
        configured = process.configurations.filter(client=self.client_id).exists()
        if not configured or process.organization_id not in (None, self.organization_id):
            raise ValidationError({"process": "This Process is not configured for the organization."})
        if not process.has_input:
            raise ValidationError({"process": "This Process takes no input."})
