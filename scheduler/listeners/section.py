"""The `listeners` section: a mapping of ids to properties, spelt with hyphens."""

from copy import copy
from typing import Any

from django.db.models import QuerySet

from edl.config import Context, Entry, ModelSection
from edl.errors import Refused
from edl.models.tenants import DEFAULT
from edl.registry import register
from scheduler.listeners.addressing import process_named_by
from scheduler.listeners.brokers.types import listener_types
from scheduler.listeners.readiness import queue_of
from scheduler.models import Listener
from scheduler.settings.nesting import holder_of

ID, ACCOUNT, RETAILER = "listener-id", "fluent-account", "fluent-retailer"


class _Properties(Entry):
    """An entry whose keys have become the model's field names. Its faults spell them as the file does."""

    def fault(self, message: str, key: str = "") -> Any:
        return super().fault(message, _spelt(key))


def _spelt(field: str) -> str:
    return {"key": ID, "client": ACCOUNT, "organization": RETAILER}.get(field, field.replace("_", "-"))


@register("listeners")
class Listeners(ModelSection):
    model = Listener
    after = ("organizations", "processes", "routes")
    named_by = ID
    owner_keys = (ACCOUNT, RETAILER)
    fields = (
        *("name", "type", "enabled", "connection", "pool_size", "prefix", "shutdown_timeout"),
        *("visibility_timeout", "poll_wait", "dlq_suffix", "retry", "max_allowed_pull_size", "props"),
    )
    forms = {"connection": ("type", listener_types)}

    def entries_in(self, document: Entry) -> list[Entry]:
        holder = holder_of(self.search_key, document)
        listeners = holder.get(self.search_key) or Entry()
        if not isinstance(listeners, Entry) or not all(isinstance(v, Entry) for v in listeners.values()):
            raise holder.fault("Give each listener's id, with its properties under it.", self.search_key)
        found = []
        for id, given in listeners.items():
            entry = copy(given)
            entry.title = f'listener "{id}"'
            entry.allow([*self.owner_keys, *map(_spelt, self.fields)])
            entry[ID], entry.places = id, given.places | {ID: listeners.places[id]}
            found.append(entry)
        return found

    def identity(self, entry: Entry) -> tuple[str, ...]:
        return (entry[ID],)

    def apply(self, entries: list[Entry], context: Context) -> None:
        renamed: list[Entry] = []
        for entry in entries:
            properties = _Properties(entry.place)
            properties.places = entry.places
            properties.update(
                {k.replace("-", "_") if k not in (ID, *self.owner_keys) else k: v for k, v in entry.items()}
            )
            renamed.append(properties)
        super().apply(renamed, context)

    def rows(self) -> QuerySet:
        return Listener.objects.select_related("organization__client")

    def find(self, entry: Entry, context: Context) -> Listener:
        entry.text("name")
        return self.rows().filter(key=entry[ID]).first() or Listener(key=entry[ID])

    def prepare(self, row: Listener, entry: Entry, context: Context) -> None:
        owner = entry.but("client", entry.text(ACCOUNT)).but("organization", entry.text(RETAILER, DEFAULT))
        row.organization = context.organization(owner)
        if isinstance(row.props, dict):
            with entry.blame("props"):
                process_named_by(row)
        try:
            queue_of(row)
        except Refused as error:
            context.warnings.append(
                f"{entry.fault(str(error), 'name')} The listener starts only where it is."
            )

    def dump(self, context: Context) -> Any:
        return {row.key: self.describe(row, context) for row in self.rows()}

    def describe(self, row: Listener, context: Context) -> dict[str, Any]:
        owner = {ACCOUNT: row.organization.client.key}
        if row.organization.key != DEFAULT:
            owner[RETAILER] = row.organization.key
        return owner | {_spelt(name): value for name, value in self.values_of(row).items()}
