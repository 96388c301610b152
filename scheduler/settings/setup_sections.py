"""The sections that fill the one row of `Setup`. Their keys are its fields, with hyphens."""

from typing import Any, ClassVar

from django.core.exceptions import ValidationError

from edl.config import Context, Entry, Section
from edl.registry import register
from scheduler.listeners.brokers.types import listener_types
from scheduler.listeners.readiness import mode_faults
from scheduler.models import Setup
from scheduler.settings.nesting import NESTED, holder_of


class SetupSection(Section):
    after = ()
    keys: ClassVar[tuple[str, ...]]

    def entries_in(self, document: Entry) -> list[Entry]:
        holder = holder_of(self.search_key, document)
        if (entry := holder.get(self.search_key)) is None:
            return []
        if not isinstance(entry, Entry):
            raise holder.fault(f"Give a mapping with the keys: {', '.join(self.keys)}.", self.search_key)
        entry.title = self.search_key
        return [entry]

    def identity(self, entry: Entry) -> tuple[str, ...]:
        return (self.search_key,)

    def value_of(self, entry: Entry, key: str) -> Any:
        return entry.text(key)

    def apply(self, entries: list[Entry], context: Context) -> None:
        for entry in entries:
            entry.allow(self.keys)
            setup, changed = Setup.current(), []
            for key in self.keys:
                field = _field(key)
                value = field.get_default() if entry.get(key) is None else self.value_of(entry, key)
                try:
                    field.run_validators(value)
                except ValidationError as error:
                    raise entry.fault(error.messages[0], key) from None
                if value != getattr(setup, field.name):
                    setattr(setup, field.name, value)
                    changed.append(key)
            if changed:
                setup.save()
                context.report("Updated", "the connector setup", ", ".join(changed))

    def dump(self, context: Context) -> Any:
        setup = Setup.current()
        values = {key: getattr(setup, _field(key).name) for key in self.keys}
        return {key: value for key, value in values.items() if value != _field(key).get_default()}


def _field(key: str) -> Any:
    return Setup._meta.get_field(key.replace("-", "_"))


def _only(entry: Entry, keys: list[str]) -> Entry:
    part = Entry(entry.place)
    part.title = entry.title
    for key in keys:
        part.take(key, entry)
    return part


@register("connector-name")
class ConnectorName(SetupSection):
    keys = ("connector-name",)

    def entries_in(self, document: Entry) -> list[Entry]:
        holder = holder_of(self.search_key, document)
        return [_only(holder, [self.search_key])] if self.search_key in holder else []

    def dump(self, context: Context) -> Any:
        return super().dump(context).get(self.search_key)


@register("configuration")
class Keys(SetupSection):
    keys = ("base-path-key", "account-mapping-key", "general-key", "log-level-key")


@register("job-scheduler")
class JobScheduler(SetupSection):
    keys = ("config-prefix",)


@register("fluent-connect")
class Modes(SetupSection):
    keys = ("message-listener-mode", "batch-listener-mode", "available-listeners")

    def entries_in(self, document: Entry) -> list[Entry]:
        found = []
        for entry in super().entries_in(document):
            entry.allow([*self.keys, *NESTED])
            if own := [key for key in entry if key in self.keys]:
                found.append(_only(entry, own))
        return found

    def apply(self, entries: list[Entry], context: Context) -> None:
        super().apply(entries, context)
        for entry in entries:
            context.warnings += [str(entry.fault(fault)) for fault in mode_faults(Setup.current())]

    def value_of(self, entry: Entry, key: str) -> Any:
        if key != "available-listeners":
            return entry.text(key).lower()
        if not isinstance(entry[key], list) or not all(isinstance(name, str) for name in entry[key]):
            raise entry.fault("Give a list of listener types, such as [sqs, kafka].", key)
        with entry.blame(key):
            return [listener_types[name].search_key for name in entry[key]]
