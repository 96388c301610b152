"""The settings of one client and organization."""

from django.db import models

from edl.models import Organization
from scheduler.models.routes import as_mapping, validate_props

LOG_LEVELS = ("DEBUG", "INFO", "WARN", "ERROR")


def _document(verbose_name: str, help_text: str) -> models.JSONField:
    return models.JSONField(
        verbose_name, default=dict, blank=True, validators=[validate_props], help_text=help_text
    )


class AccountSettings(models.Model):
    """Save it through `scheduler.settings.accounts.store`, which keeps `external_id` true."""

    organization = models.OneToOneField(
        Organization, models.CASCADE, related_name="+", help_text="The retailer. Its client is the account."
    )
    external_account = _document(
        "external account",
        'Its id in the other system, in one or more parts: {"projectKey": "a", "uid": "1"}',
    )
    #: A digest of the external account, the same for any order of its parts.
    external_id = models.CharField(max_length=64, null=True, unique=True, editable=False)  # noqa: DJ001
    general = _document("general settings", "Any JSON object. Handlers can read it.")
    custom = _document("own settings", "Each value under what follows the base path in its key.")
    log_level = models.CharField(
        max_length=5,
        blank=True,
        choices=[(level, level) for level in LOG_LEVELS],
        help_text="For this organization's work. That of the default organization holds for all the rest.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "account settings"
        ordering = ["organization_id"]

    def __str__(self) -> str:
        return f"Settings of {self.organization.client.key}/{self.organization.key}"

    def clean(self) -> None:
        for name in ("external_account", "general", "custom"):
            setattr(self, name, as_mapping(getattr(self, name), name))
