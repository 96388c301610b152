"""A stream keeps a destination in step with a dataset or a Django model."""

import uuid
from typing import Any

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.db.models import Q

from connectors.models.connectors import Connector
from datasources.models import Dataset
from datasources.models.sources import NamedManager
from edl.models import Owned, Process, Request
from edl.models.requests import in_queue

#: The search key of the processor behind every stream's Process.
PROCESSOR = "stream"
#: The most items in one Request, and so in one call.
MOST_ITEMS = 10_000
_DAY_MS = 86_400_000


def _setting(label: str, least: int, most: int, help_text: str) -> Any:
    limits = [MinValueValidator(least), MaxValueValidator(most)]
    return models.PositiveIntegerField(label, null=True, blank=True, validators=limits, help_text=help_text)


class Stream(Owned):
    dataset = models.ForeignKey(
        Dataset, models.PROTECT, null=True, blank=True, related_name="streams", help_text="What it watches."
    )
    model = models.CharField(
        "Django model", max_length=200, blank=True, help_text="What it watches in place of a dataset."
    )
    filter = models.TextField(
        blank=True, help_text="Such as active AND price > 0. A record that stops matching counts as deleted."
    )
    connector = models.ForeignKey(
        Connector, models.PROTECT, null=True, blank=True, related_name="+", help_text="Shapes what is sent."
    )
    send_existing = models.BooleanField(
        "send existing records", default=True, help_text="Otherwise a new stream sends only what changes."
    )
    send_deletions = models.BooleanField(default=True, help_text="Tell the destination when a record goes.")
    info_expression = models.TextField(
        blank=True, help_text="What a deletion says, such as ean AS gtin. Leave empty for the key fields."
    )
    destination_type = models.CharField("destination", max_length=120, help_text="Where changes go.")
    destination = models.JSONField(
        "destination's options", default=dict, blank=True, help_text="The address and the credentials."
    )
    continuous = models.BooleanField(default=True, help_text="Otherwise it sends only when a job runs it.")

    max_retries = _setting("Max retries", 0, 100, "Attempts after the first, for an item that is refused.")
    grouping_timeout_ms = _setting(
        "Grouping timeout (ms)", 0, _DAY_MS, "Changes to one item within this time are one change."
    )
    group_size_max = _setting("Group size max", 1, 1_000_000, "This many changes release an item early.")
    batch = models.BooleanField(null=True, blank=True, help_text="Send several items in one call.")
    batch_limit = _setting("Batch limit", 1, MOST_ITEMS, "The most items in one call.")
    batch_release_timeout_ms = _setting(
        "Batch release timeout (ms)", 0, _DAY_MS, "A batch that is not full goes after this time."
    )

    process = models.ForeignKey(Process, models.PROTECT, editable=False, blank=True, related_name="+")

    objects = NamedManager["Stream"]()

    class Meta(Owned.Meta):
        constraints = [
            *Owned.Meta.constraints,
            models.CheckConstraint(
                condition=Q(dataset__isnull=False, model="") | (Q(dataset=None) & ~Q(model="")),
                name="stream_watches_one_thing",
                violation_error_message="Give either a dataset or a model.",
            ),
        ]

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.process_id is None:
            self.process = Process.objects.generate(
                f"stream-{self.key}"[:120],
                self.organization,
                PROCESSOR,
                format="json",
                storage_location="database",
                record_size=MOST_ITEMS,
                commit_items=MOST_ITEMS,
            )
        # Only switching this on fills the destination. A stream that is older than the option has it on.
        fills = self.send_existing and not Stream.objects.filter(pk=self.pk, send_existing=True).exists()
        super().save(*args, **kwargs)
        StreamState.objects.get_or_create(stream=self)
        if fills:
            StreamState.objects.filter(stream=self).update(filled=True)

    def clean(self) -> None:
        from connectors.outbound.checks import check_stream

        super().clean()
        if self.organization_id is not None:
            check_stream(self)

    def setting(self, name: str) -> int:
        """The stream's own value, or else the global one."""
        own = getattr(self, name)
        return settings.LOADBAY_STREAM_DEFAULTS[name] if own is None else own

    @property
    def origin(self) -> str:
        """Marks its Requests, and names the queue in which they take turns."""
        return f"stream:{self.pk}"

    def open_requests(self) -> "models.QuerySet[Request]":
        return in_queue().filter(target__client=self.client_id, target__name=self.origin)


class StreamChild(models.Model):
    """Rows that belong to a record, and are sent inside it."""

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="children")
    name = models.CharField(
        max_length=120, help_text="The field that holds them. For a model, the relation's name."
    )
    dataset = models.ForeignKey(
        Dataset, models.PROTECT, null=True, blank=True, related_name="+", help_text="Empty for a model."
    )
    by = models.JSONField(
        default=list, blank=True, help_text="Its fields that hold the root's key. Empty if named the same."
    )

    class Meta:
        verbose_name = "child"
        verbose_name_plural = "children"
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["stream", "name"], name="stream_child_unique")]

    def __str__(self) -> str:
        return self.name

    @property
    def link(self) -> list[str]:
        assert self.stream.dataset is not None
        return self.by or self.stream.dataset.key_fields


class StreamState(models.Model):
    """What changes as a stream runs, apart from the row that people edit. Times are `outbound.clock`'s."""

    stream = models.OneToOneField(Stream, models.CASCADE, primary_key=True, related_name="state")
    paused = models.BooleanField(default=False)
    #: A run has asked for every change up to this time, whatever the grouping.
    send_through = models.BigIntegerField(default=0)
    #: Of the comparison that is under way: when it was asked for (null without one), the last key that it
    #: has queued, and whether it is going through the records or, after that, through the deliveries.
    copy_since = models.BigIntegerField(null=True)
    copy_after = models.TextField(null=True)  # noqa: DJ001 - the empty text may be a key
    copy_of_records = models.BooleanField(default=True)
    #: Whether it covers every record, and not only those that have changed since it was made.
    filled = models.BooleanField(default=False)
    #: When it last had to assume that the destination holds nothing. Only deliveries since then count.
    epoch = models.BigIntegerField(default=0)
    #: The `outbound.setups.Setup` that it has taken account of, and when that was last checked.
    setup = models.JSONField(default=dict)
    checked_at = models.BigIntegerField(default=0)
    looked_up = models.ManyToManyField(Dataset, related_name="+")
    #: For `outbound.restores`: the name of its file, its rounds of calls, and where the database was.
    token = models.UUIDField(default=uuid.uuid4)
    rounds = models.BigIntegerField(default=0)
    place = models.JSONField(default=list)
    #: When it noticed a restore, until someone confirms that the destination has been checked.
    restored_at = models.DateTimeField(null=True)
    #: The rate limit allows no call before this.
    next_call = models.BigIntegerField(default=0)
