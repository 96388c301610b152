"""What holds for the whole installation: `connector-name`, the keys built from it, and the listener modes."""

from typing import Any

from django.core.validators import RegexValidator
from django.db import models

PLACEHOLDER = "<connector-name>"
_BASE = f"fc.connect.{PLACEHOLDER}"

_validate_name = RegexValidator(r"\A[a-z-]+\Z", "Use only the letters a to z and hyphens.")
_validate_template = RegexValidator(
    rf"\A([\w.-]|{PLACEHOLDER})+\Z", f"Use letters, digits, dots, hyphens, underscores and {PLACEHOLDER}."
)


def _template(suffix: str, help_text: str) -> models.CharField:
    return models.CharField(
        max_length=120, default=_BASE + suffix, validators=[_validate_template], help_text=help_text
    )


class Setup(models.Model):
    """There is at most one row. Without it, the defaults hold."""

    connector_name = models.CharField(
        max_length=60, default="loadbay", validators=[_validate_name], help_text="Goes into the keys below."
    )
    base_path_key = _template("", "Every key of your own starts with this.")
    account_mapping_key = _template(".account-mapping", "The key of an organization's account mapping.")
    general_key = _template(".general", "The key of an organization's general settings.")
    log_level_key = _template(".log-level", "The key of the log level.")
    config_prefix = _template(".data-sync", "A job's key is this, a dot and the job's name.")
    message_listener_mode = models.CharField(
        max_length=40, blank=True, help_text="The transport expected for short work, such as sqs or redis."
    )
    batch_listener_mode = models.CharField(
        max_length=40, blank=True, help_text="The transport expected for batches."
    )
    available_listeners = models.JSONField(
        null=True, blank=True, help_text="The types of listener that start. Without a list, all do."
    )

    class Meta:
        verbose_name = verbose_name_plural = "connector setup"
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="setup_is_one_row")]

    def __str__(self) -> str:
        return self.connector_name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.pk = 1
        super().save(*args, **kwargs)

    @classmethod
    def current(cls) -> "Setup":
        return cls.objects.first() or cls()

    def key(self, field: str) -> str:
        """Return a key such as `general_key`, with the connector's name filled in."""
        return getattr(self, field).replace(PLACEHOLDER, self.connector_name)

    def job_key(self, job: str) -> str:
        return f"{self.key('config_prefix')}.{job}"
