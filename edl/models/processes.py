"""Processes, and how each client has them configured."""

from django.db import models
from django.db.models import F, Q

from edl.errors import NotFound
from edl.models.keys import key_field
from edl.models.tenants import Client, Organization

MAX_RECORD_SIZE = 100_000


class ProcessManager(models.Manager["Process"]):
    def named(self, key: str, organization: Organization) -> "Process":
        """Find the Process generated for this organization under the key, or else the one written by hand."""
        usable = self.filter(Q(client=None) | Q(organization=organization), key=key)
        if process := usable.order_by(F("client").asc(nulls_last=True)).first():
            return process
        raise NotFound(f'There is no Process "{key}".')

    def generate(self, key: str, organization: Organization, processor: str, **fields: object) -> "Process":
        """Find or make the Process that serves a dataset, connector or the like, with its Configuration."""
        defaults = {"organization": organization, "processor": processor, **fields}
        process, _ = self.get_or_create(client=organization.client, key=key, defaults=defaults)
        if process.processor != processor or process.organization_id != organization.pk:
            raise NotFound(f'The Process key "{key}" is already in use for something else.')
        Configuration.objects.get_or_create(client=organization.client, process=process)
        return process


class Process(models.Model):
    """What to do with a Request's items. One written by hand has no owner, and serves every client."""

    client = models.ForeignKey(Client, models.PROTECT, null=True, editable=False, related_name="+")
    organization = models.ForeignKey(
        Organization, models.PROTECT, null=True, editable=False, related_name="+"
    )
    key = key_field("Names the Process in commands, YAML and URLs.")
    name = models.CharField(max_length=200, blank=True, help_text="Shown in place of the search key.")
    processor = models.CharField(max_length=120, help_text="The code that handles the items.")
    options = models.JSONField(default=dict, blank=True, help_text="The processor's settings.")
    format = models.CharField(
        "type of data", max_length=120, blank=True, help_text="Leave empty to tell from each input."
    )
    format_options = models.JSONField(default=dict, blank=True, help_text="How inputs are read.")
    storage_location = models.CharField(
        max_length=120, default="attachment", help_text="Where each Request's input is kept."
    )
    has_input = models.BooleanField(default=True, help_text="Whether a Request must bring data.")
    has_output = models.BooleanField(default=False, help_text="Whether the configured outputs run.")
    synchronous = models.BooleanField(
        default=False, help_text="Apply all items in one transaction, while the caller waits."
    )
    record_size = models.PositiveIntegerField(
        null=True, blank=True, default=10_000, help_text="Items in each Line of an asynchronous Request."
    )
    commit_items = models.PositiveIntegerField(
        null=True, blank=True, default=10_000, help_text="Items between two commits of a Line."
    )

    objects = ProcessManager()

    class Meta:
        verbose_name = "EDL Process"
        verbose_name_plural = "EDL Processes"
        ordering = ["key"]
        constraints = [
            models.UniqueConstraint(
                fields=["key"],
                condition=Q(client=None),
                name="process_key_unique",
                violation_error_message="Another Process has this search key.",
            ),
            models.UniqueConstraint(fields=["client", "key"], name="process_key_unique_in_client"),
            models.CheckConstraint(
                condition=Q(synchronous=True) | Q(record_size__isnull=False, commit_items__isnull=False),
                name="process_asynchronous_sizes",
                violation_error_message="An asynchronous Process needs Record Size and Commit Items.",
            ),
            models.CheckConstraint(
                condition=Q(record_size__range=(1, MAX_RECORD_SIZE), commit_items__gte=1),
                name="process_sizes_in_range",
                violation_error_message="Record Size is from 1 to 100,000, and Commit Items at least 1.",
            ),
        ]

    def __str__(self) -> str:
        return self.name or self.key


class Configuration(models.Model):
    client = models.ForeignKey(Client, models.CASCADE, help_text="The client that may use the Process.")
    process = models.ForeignKey(
        Process, models.CASCADE, related_name="configurations", help_text="The Process that it may use."
    )
    options = models.JSONField(
        default=dict, blank=True, help_text="The processor's settings that differ for this client."
    )

    class Meta:
        verbose_name = "EDL Configuration"
        constraints = [models.UniqueConstraint(fields=["client", "process"], name="configuration_unique")]

    def __str__(self) -> str:
        return f"{self.process} for {self.client}"


class ConfigurationOutput(models.Model):
    configuration = models.ForeignKey(Configuration, models.CASCADE, related_name="outputs")
    sequence = models.PositiveIntegerField(
        "sequence number", default=10, help_text="Outputs run from the lowest number to the highest."
    )
    type = models.CharField("output type", max_length=120, help_text="Where the content goes.")
    options = models.JSONField(default=dict, blank=True, help_text="The output type's settings.")
    #: By target, the fields that it has sent. Null where its items are not the records as they were loaded.
    sent_fields = models.JSONField(default=dict, blank=True, editable=False)

    class Meta:
        verbose_name = "output"
        ordering = ["sequence"]
        constraints = [
            models.UniqueConstraint(fields=["configuration", "sequence"], name="output_sequence_unique")
        ]

    def __str__(self) -> str:
        return f"{self.sequence} {self.type}"
