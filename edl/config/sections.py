"""The parts of the YAML, and what they share while a file is applied or dumped."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Any, ClassVar

from django.utils.module_loading import autodiscover_modules

from edl.config.entries import Entry
from edl.errors import Refused
from edl.models import Client, Organization
from edl.models.tenants import DEFAULT
from edl.options import OptionsForm
from edl.registry import Extension, Registry
from edl.secrets.stored import is_encrypted

OWNER_KEYS = ("client", "organization")


@dataclass
class Context:
    """One run of `apply` or `dump`. Whoever may run those may read the database, so the run is trusted."""

    force: bool = False
    changes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def report(self, verb: str, title: str, detail: str = "") -> None:
        """Say what changed. Name the keys, never their values."""
        self.changes.append(f"{verb} {title}" + (f": {detail}" if detail else ""))

    def dropping(self, what: str) -> None:
        """Call this before anything is lost. Without --force it refuses."""
        if not self.force:
            raise Refused(f"This would drop {what}. Use --force if that is meant.")

    def client(self, entry: Entry) -> Client:
        key = entry.text("client", DEFAULT)
        if client := Client.objects.filter(key=key).first():
            return client
        if key != DEFAULT:
            raise entry.fault(f'There is no client "{key}". Add it under "clients".', "client")
        return Organization.objects.named().client

    def organization(self, entry: Entry) -> Organization:
        """The owner that an entry names. A client's default organization is made on first use."""
        client, key = self.client(entry), entry.text("organization", DEFAULT)
        if key == DEFAULT:
            return client.organizations.get_or_create(key=key, defaults={"name": "Default"})[0]
        with entry.blame("organization"):
            return Organization.objects.named(client.key, key)

    def owner_keys(self, client: Client, organization: Organization | None = None) -> dict[str, str]:
        """The keys with which a dumped entry names its owner."""
        keys = {"client": client.key, "organization": organization.key if organization else DEFAULT}
        return {name: key for name, key in keys.items() if key != DEFAULT}

    def options(
        self, entry: Entry, key: str, form: type[OptionsForm], previous: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Check the options under an entry's key, and return what to store."""
        with entry.blame(key):
            given = {} if entry.get(key) is None else entry[key]
            # In a page an empty secret keeps the stored one. A file says that with the placeholder alone.
            keepable = {k: v for k, v in previous.items() if isinstance(given, dict) and given.get(k) != ""}
            stored = form.check(given, keepable, trusted=True)
            self.dropping_secrets({name: value for name, value in previous.items() if name not in stored})
        for name in form.missing_secrets(stored):
            self.warnings.append(str(entry.fault(f"{name} has no value here. Enter it before use.", key)))
        return stored

    def dropping_secrets(self, options: Mapping[str, Any]) -> None:
        for name, value in options.items():
            if is_encrypted(value):
                self.dropping(f'the stored secret "{name}"')


class Section(Extension, ABC):
    """A list of entries under a top-level key. Register it under that key in the app's `sections.py`."""

    #: The sections whose entries this one's may name.
    after: ClassVar[tuple[str, ...]] = ("organizations",)
    #: The key that names an entry.
    named_by: ClassVar[str] = "key"

    def entries_in(self, document: Entry) -> list[Entry]:
        """Find the section's entries in a file. Override it, and `dump`, for a section that is not a list."""
        return document.entries(self.search_key)

    def identity(self, entry: Entry) -> tuple[str, ...]:
        """What two entries for the same thing share. A profile's entry is matched by it."""
        return entry.text("client", DEFAULT), entry.text(self.named_by)

    @abstractmethod
    def apply(self, entries: list[Entry], context: Context) -> None:
        """Make the database match the entries, and report each change. It runs inside a transaction."""

    def verify(self, context: Context) -> None:
        """Refuse what can be judged only once every section has been applied."""

    @abstractmethod
    def dump(self, context: Context) -> Any:
        """Return entries that `apply` would find nothing to change for."""


sections = Registry(Section, "section")  # type: ignore[type-abstract]


def sections_in_order() -> dict[str, Section]:
    autodiscover_modules("sections")
    found = {section.search_key: section for section in sections}
    order = TopologicalSorter({name: found[name].after for name in sorted(found)}).static_order()
    return {name: found[name]() for name in order if name in found}
