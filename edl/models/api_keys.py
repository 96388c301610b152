"""The keys with which programs call the REST API. Only a hash of each is kept."""

import hashlib
import secrets

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from edl.models.tenants import Client, Organization

_PREFIX = "lb_"


class Scope(models.TextChoices):
    READ = "read", "Read Requests, records and settings"
    SUBMIT = "submit", "Submit data and start jobs"
    STEER = "steer", "Reprocess, discard and cancel Requests"
    CONFIGURE = "configure", "Change connectors and settings"


def every_scope() -> list[str]:
    return list(Scope.values)


def digest_of(token: str) -> str:
    """A token has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()


def _names(help_text: str) -> models.JSONField:
    return models.JSONField(default=list, blank=True, help_text=help_text)


class ApiKey(models.Model):
    name = models.CharField(max_length=120, help_text="Who or what uses the key.")
    client = models.ForeignKey(
        Client, models.CASCADE, related_name="+", help_text="The client whose data the key reaches."
    )
    organization = models.ForeignKey(
        Organization,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="Leave empty for the whole client.",
    )
    scopes = models.JSONField(default=every_scope, help_text="What the key may do.")
    processes = _names("Search keys. A key that names any Process, dataset or source reaches nothing else.")
    datasets = _names("Search keys of the datasets whose records it may read.")
    sources = _names("Search keys of the sources to which it may push.")
    expires_at = models.DateTimeField("expires", null=True, blank=True, help_text="Leave empty for never.")
    revoked_at = models.DateTimeField("revoked", null=True, editable=False)
    created_at = models.DateTimeField("created", auto_now_add=True)
    last_used_at = models.DateTimeField("last used", null=True, editable=False)
    start = models.CharField("starts with", max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)

    administrators_only = True

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.organization and self.organization.client_id != self.client_id:
            raise ValidationError({"organization": "This organization belongs to another client."})

    def issue(self) -> str:
        """Save the key with a new token, and return the token. It cannot be had again."""
        token = _PREFIX + secrets.token_urlsafe(32)
        self.start, self.digest = token[:9], digest_of(token)
        self.save()
        return token

    def revoke(self) -> None:
        self.revoked_at = self.revoked_at or timezone.now()
        self.save(update_fields=["revoked_at"])

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"

    @property
    def limits(self) -> dict[str, list[str]]:
        """The search keys that it is limited to, by kind. Empty for a key without such limits."""
        named = {"Process": self.processes, "dataset": self.datasets, "source": self.sources}
        return {kind: keys for kind, keys in named.items() if keys}
