"""Reading settings from the environment."""

import math
import os
from collections.abc import Collection
from typing import Any
from zoneinfo import ZoneInfo

import environ
from django.core.exceptions import ImproperlyConfigured

_FALSE = ("false", "off", "no", "n", "0")


class Environment(environ.Env):
    """Takes values as they stand. Its base would read a key "$ab" as a variable's name, and "2m" as 2.0."""

    def get_value(self, var: str, cast: Any = None, default: Any = environ.Env.NOTSET, **options: Any) -> Any:
        if not (text := os.environ.get(var)):
            if text is None or default is self.NOTSET:
                return super().get_value(var, cast, default, **options)
            return default
        if cast is bool:
            return self.choice(var, ("true", "on", "yes", "y", "1", *_FALSE), "") not in _FALSE
        try:
            return float(text) if cast is float else self.parse_value(text, cast)
        except ValueError:
            raise ImproperlyConfigured(f'{var} must be a number, not "{text}".') from None

    def choice(self, var: str, choices: Collection[str], default: str) -> str:
        """In any letter case."""
        text = self.str(var, default)
        if found := next((choice for choice in choices if choice.lower() == text.strip().lower()), None):
            return found
        raise ImproperlyConfigured(f'{var} must be one of {", ".join(choices)}, not "{text}".')

    def duration(self, var: str, default: float) -> float:
        """With no time at all, a lease would end at once, and a loop would never rest."""
        if 0 < (value := self.float(var, default)) < math.inf:
            return value
        raise ImproperlyConfigured(f'{var} must be a number above 0, not "{self.str(var)}".')

    def time_zone(self, var: str, default: str) -> str:
        try:
            return ZoneInfo(name := self.str(var, default)).key
        except (KeyError, ValueError, OSError):
            raise ImproperlyConfigured(f'{var} must be a zone such as Europe/Berlin, not "{name}".') from None
