"""A listener's settings, and which process reads for it."""

from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils import timezone

from edl.models import Organization
from edl.models.keys import validate_key
from scheduler.models.routes import as_mapping, validate_props

_validate_variable = RegexValidator(
    r"\A[A-Za-z_][A-Za-z0-9_]*\Z", "Give the name of an environment variable, not the queue's own name."
)
_validate_suffix = RegexValidator(r"\A[A-Za-z0-9_.:-]+\Z", "Use letters, digits and the signs _ . : -")


def _number(default: int, least: int, most: int, help_text: str) -> models.PositiveIntegerField:
    limits: list[Any] = [MinValueValidator(least), MaxValueValidator(most)]
    return models.PositiveIntegerField(default=default, validators=limits, help_text=help_text)


class Listener(models.Model):
    key = models.CharField(
        "listener id",
        max_length=120,
        unique=True,
        validators=[validate_key],
        help_text="A handler that is registered under this id gets the messages that name no route.",
    )
    organization = models.ForeignKey(
        Organization,
        models.PROTECT,
        related_name="+",
        help_text="Its client is the account. It gets the messages that name no retailer.",
    )
    enabled = models.BooleanField(default=True, help_text="While off, messages wait in the queue.")
    name = models.CharField(
        max_length=200,
        validators=[_validate_variable],
        help_text="The environment variable that holds the queue's name.",
    )
    type = models.CharField(max_length=120, help_text="The kind of broker.")
    connection = models.JSONField(default=dict, blank=True)
    pool_size = _number(10, 1, 100, "Threads that process its messages.")
    prefix = models.CharField(max_length=60, default="default", help_text="Starts the threads' names.")
    shutdown_timeout = _number(300, 0, 86_400, "Seconds that running work gets to finish at a stop.")
    visibility_timeout = _number(120, 1, 43_200, "Seconds until a message that failed is tried again.")
    poll_wait = _number(10, 0, 3600, "Seconds that one poll waits for messages.")
    dlq_suffix = models.CharField(
        "DLQ suffix",
        max_length=40,
        default="-dlq",
        validators=[_validate_suffix],
        help_text="Added to the queue's name, it names the dead-letter queue.",
    )
    retry = _number(2, 0, 1000, "Further tries before a message goes to the dead-letter queue.")
    max_allowed_pull_size = _number(10, 1, 10_000, "The most messages that one pull asks for.")
    props = models.JSONField(
        default=dict,
        blank=True,
        validators=[validate_props],
        help_text='For its handler. With {"process": "KEY"}, that Process takes each body as an item.',
    )

    class Meta:
        ordering = ["key"]

    def __str__(self) -> str:
        return self.key

    def clean(self) -> None:
        self.props = as_mapping(self.props, "props")

    @property
    def origin(self) -> str:
        return f"listener:{self.pk}"


class ListenerState(models.TextChoices):
    STOPPED = "STOPPED"
    CONNECTING = "CONNECTING"
    LISTENING = "LISTENING"
    WAITING = "WAITING", "Waiting for its Requests"
    RECONNECTING = "RECONNECTING"
    FAILED = "FAILED"


class ListenerLease(models.Model):
    """One process at a time reads a listener's queue, which is what keeps the order. The others stand by."""

    listener = models.OneToOneField(Listener, models.CASCADE, primary_key=True, related_name="lease")
    holder = models.CharField(max_length=200, blank=True)
    until = models.DateTimeField(null=True)
    state = models.CharField(max_length=20, choices=ListenerState, default=ListenerState.STOPPED)
    detail = models.TextField(blank=True)

    class Meta:
        default_permissions = ()

    @property
    def held(self) -> bool:
        return self.until is not None and self.until > timezone.now()


class ListenerPosition(models.Model):
    """How far a listener has read a stream or topic. It outlives the listener, for one that replaces it."""

    listener = models.ForeignKey(Listener, models.SET_NULL, null=True, related_name="+", db_index=False)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="+")
    type = models.CharField(max_length=120)
    server = models.TextField()
    queue = models.TextField()
    #: Where the messages went: to a Process, to the listener's own handler, or only to routes.
    destination = models.TextField()
    #: By partition, the offset and the digest of the last message that was stored.
    partitions = models.JSONField(default=dict)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["listener", "type", "server", "queue"], name="position_unique")
        ]
