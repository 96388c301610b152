"""Reading settings from the environment."""

import os
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured


class Environment(environ.Env):
    """Takes values as they stand. Its base would read a key "$ab" as a variable's name, and "2m" as 2.0."""

    def get_value(self, var: str, cast: Any = None, default: Any = environ.Env.NOTSET, **options: Any) -> Any:
        if not (text := os.environ.get(var)):
            if text is None or default is self.NOTSET:
                return super().get_value(var, cast, default, **options)
            return default
        try:
            return float(text) if cast is float else self.parse_value(text, cast)
        except ValueError:
            raise ImproperlyConfigured(f'{var} must be a number, not "{text}".') from None
