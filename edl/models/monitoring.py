"""Heartbeats, incidents, and the messages that tell people of them."""

import uuid
from collections.abc import Iterator
from datetime import timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

from edl.models.tenants import Organization, Owned

_KEEP_CLEARED = timedelta(days=365)


class Pulse(models.Model):
    """When a role, such as beat, was last known to be alive. The time is the database's."""

    role = models.CharField(max_length=60, primary_key=True)
    at = models.DateTimeField()
    holder = models.CharField(max_length=300, blank=True)

    class Meta:
        default_permissions = ()


class AlertChannel(Owned):
    type = models.CharField(max_length=120, help_text="How the messages travel.")
    options = models.JSONField(default=dict, blank=True, help_text="Where they go.")
    enabled = models.BooleanField(default=True, help_text="While off, it is sent nothing.")
    rejects = models.BooleanField(
        "rejected items", default=True, help_text="Also tell of Requests whose only fault is rejected items."
    )
    system = models.BooleanField(
        "the server's faults",
        default=False,
        help_text="Also tell of faults such as a full disk. Every channel is told when work stops.",
    )

    administrators_only = True


class Incident(models.Model):
    """A problem, from when it was first seen until it was gone."""

    #: Null for a fault of the whole installation.
    organization = models.ForeignKey(Organization, models.CASCADE, null=True, related_name="+")
    key = models.CharField(max_length=200)
    kind = models.CharField(max_length=30)
    title = models.TextField("what happened")
    detail = models.TextField(blank=True)
    path = models.TextField(blank=True)
    opened_at = models.DateTimeField("opened", default=timezone.now)
    #: Nobody is told before this. An incident that is gone by then is forgotten.
    confirmed_at = models.DateTimeField(default=timezone.now)
    cleared_at = models.DateTimeField("cleared", null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key"], condition=Q(cleared_at=None), name="incident_open_once")
        ]

    def __str__(self) -> str:
        return f"Incident {self.pk}"

    @classmethod
    def purge_steps(cls) -> Iterator[int]:
        """For `edl.retention`."""
        old = cls.objects.filter(cleared_at__lt=timezone.now() - _KEEP_CLEARED)
        while some := list(old.values_list("pk", flat=True)[:500]):
            yield cls.objects.filter(pk__in=some).delete()[0]


class Alert(models.Model):
    """One message on one channel: that an incident has opened, or that it has cleared."""

    channel = models.ForeignKey(AlertChannel, models.CASCADE, related_name="alerts")
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="alerts", db_index=False)
    cleared = models.BooleanField(default=False)
    #: The same in every try, so that a receiver can tell a repeat.
    token = models.UUIDField(default=uuid.uuid4)
    #: A sender claims it by raising `tries` and putting off `due_at`.
    tries = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["incident", "channel", "cleared"], name="alert_once")]
        indexes = [models.Index(fields=["due_at"], condition=Q(sent_at=None), name="alert_unsent")]
