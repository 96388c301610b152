"""The short keys by which commands, YAML and URLs name things."""

from typing import Any

from django.core.validators import RegexValidator
from django.db import models

validate_key = RegexValidator(
    r"\A\w[\w.-]*\Z", "Use letters, digits, dots, hyphens and underscores, and start with a letter or digit."
)


def key_field(help_text: str, **options: Any) -> models.CharField:
    return models.CharField(
        "search key", max_length=120, validators=[validate_key], help_text=help_text, **options
    )
