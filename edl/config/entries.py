"""A mapping that knows where it was written, so that a message can say so."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import DataError, IntegrityError

from edl.errors import LoadbayError, Refused
from edl.option_fields import as_text


class ConfigurationError(Refused):
    """Its message starts with the file and the line."""


class Entry(dict[str, Any]):
    def __init__(self, place: str = "") -> None:
        super().__init__()
        self.place = place
        self.places: dict[str, str] = {}
        #: What the entry is, such as `process "prices"`, once its section knows.
        self.title = ""

    def take(self, key: str, other: "Entry") -> None:
        self[key], self.places[key] = other[key], other.places[key]

    def but(self, key: str, value: Any) -> "Entry":
        """Return a copy with one key set. The entry itself may stand in several places, through an alias."""
        changed = copy(self)
        changed[key] = value
        return changed

    def fault(self, message: str, key: str = "") -> ConfigurationError:
        where = ", ".join(filter(None, [self.places.get(key, self.place), self.title, key]))
        return ConfigurationError(f"{where}: {message}")

    @contextmanager
    def blame(self, key: str = "") -> Iterator[None]:
        """Report a refusal inside the block as a fault of this entry, or of one of its keys."""
        try:
            yield
        except ConfigurationError:
            raise
        except ValidationError as error:
            name, messages = next(iter(error.update_error_dict({}).items()))
            raise self.fault(messages[0].messages[0], key if name == NON_FIELD_ERRORS else name) from None
        except (LoadbayError, IntegrityError, DataError) as error:
            raise self.fault(str(error), key) from None

    def allow(self, keys: Iterable[str]) -> None:
        known = list(dict.fromkeys(keys))
        for key in self:
            if key not in known:
                raise self.fault(f'There is no key "{key}". The keys are: {", ".join(known)}.', key)

    def text(self, key: str, default: str | None = None) -> str:
        """Return a single value as text. Without a default it is required."""
        value = self.get(key)
        if isinstance(value, list | dict):
            raise self.fault("Give a single value.", key)
        if value is not None and value != "":
            return as_text(value)
        if default is None:
            raise self.fault("This key is required.", key)
        return default

    def entries(self, key: str) -> list["Entry"]:
        """Return the list of mappings under a key, which may be left out."""
        found = [] if self.get(key) is None else self[key]
        if not isinstance(found, list) or not all(isinstance(entry, Entry) for entry in found):
            raise self.fault('Give a list of entries, each starting with "- " and holding keys.', key)
        for entry in found:
            entry.title = entry.title or self.title
        return found
