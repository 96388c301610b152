"""The `connectors` and `pipes` sections of the YAML configuration."""

import json
from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from connectors import descriptors, lifecycle
from connectors.models import Connector, SavedPipe
from connectors.operations import links
from connectors.process_settings import apply_process, dump_process
from connectors.running.plans import labels, pipe_class
from connectors.saved_pipes import save_pipe
from edl.config import Context, Entry, Section
from edl.config.sections import OWNER_KEYS
from edl.errors import Refused
from edl.registry import register
from edl.secrets import KEPT

_WHO = "loadbay apply"
Pipes = Sequence[Mapping[str, Any]]


@register("pipes")
class SavedPipes(Section):
    after = ("organizations", "datasets", "storages")
    named_by = "name"

    def apply(self, entries: list[Entry], context: Context) -> None:
        for entry in self._inner_first(entries):
            entry.title = _title(name := entry.text("name"))
            entry.allow(["name", *OWNER_KEYS, "description", "pipes"])
            organization, given = context.organization(entry), entry.entries("pipes")
            saved = SavedPipe.objects.filter(organization=organization, key=name).first()
            old, description = saved and saved.newest, entry.text("description", "")
            with entry.blame():
                stored = descriptors.check_pipes(given, organization, old.pipes if old else (), True, (name,))
                _mind_secrets(entry, stored, old.pipes if old else (), context)
                if old and old.description == description and _stands(old.pipes, stored, context):
                    continue
                newest = save_pipe(organization, name, given, description, trusted=True, by=_WHO).newest
            if newest != old:
                context.report("Updated" if old else "Created", entry.title, f"version {newest.number}")

    def dump(self, context: Context) -> list[dict[str, Any]]:
        return [
            {"name": saved.key, **context.owner_keys(saved.client, saved.organization)}
            | _brief({"description": saved.newest.description})
            | {"pipes": list(map(_brief, descriptors.shown_pipes(saved.newest.pipes)))}
            for saved in SavedPipe.objects.order_by("client__key", "key")
        ]

    def _inner_first(self, entries: list[Entry]) -> list[Entry]:
        named = {self.identity(entry): entry for entry in entries}
        holds = {
            identity: [(identity[0], pipe.text("name")) for pipe in entry.entries("pipes")]
            for identity, entry in named.items()
        }
        try:
            return [
                named[identity] for identity in TopologicalSorter(holds).static_order() if identity in named
            ]
        except CycleError as error:
            raise named[error.args[1][0]].fault("A saved pipe cannot hold itself.", "pipes") from None


@register("connectors")
class Connectors(Section):
    """An entry is a descriptor, with the settings of the connector's Process under `process`."""

    after = ("organizations", "datasets", "storages", "processes", "pipes")
    named_by = "id"

    def apply(self, entries: list[Entry], context: Context) -> None:
        self.applied: list[tuple[Entry, Connector]] = []
        for entry in entries:
            entry.title = f'connector "{entry.text("id")}"'
            if entry.get("enabled") not in (None, True, False):
                raise entry.fault("Write true or false.", "enabled")
            with entry.blame(), links.checked_later():
                self.applied.append((entry, self._apply(entry, context)))

    def verify(self, context: Context) -> None:
        for entry, connector in self.applied:
            with entry.blame():
                links.check_connector(connector, connector.revision.descriptor)

    def dump(self, context: Context) -> list[dict[str, Any]]:
        entries = []
        for connector in Connector.objects.select_related("revision").order_by("client__key", "key"):
            shown = descriptors.shown(connector.revision.descriptor)
            shown["pipes"] = list(map(_brief, shown["pipes"]))
            head = {"id": connector.key, **context.owner_keys(connector.client, connector.organization)}
            entries.append(
                head
                | ({} if connector.enabled else {"enabled": False})
                | _brief(shown | {"process": dump_process(connector.process)})
            )
        return entries

    def _apply(self, entry: Entry, context: Context) -> Connector:
        organization = context.organization(entry)
        given = {name: value for name, value in entry.items() if name not in (*OWNER_KEYS, "process")}
        given["id"] = entry.text("id")
        connector = Connector.objects.filter(client=organization.client, key=given["id"]).first()
        if connector is None:
            connector = lifecycle.create_connector(organization, given, trusted=True, by=_WHO)
            _mind_secrets(entry, connector.revision.descriptor["pipes"], (), context)
            context.report("Created", entry.title)
        elif connector.organization != organization:
            raise entry.fault(
                f'It belongs to the organization "{connector.organization.key}".', "organization"
            )
        else:
            old = connector.revision.descriptor
            new = descriptors.check(given, organization, old, trusted=True)
            _mind_secrets(entry, new["pipes"], old["pipes"], context)
            if old | {"pipes": ()} != new | {"pipes": ()} or not _stands(old["pipes"], new["pipes"], context):
                lifecycle.upgrade_connector(connector, given, trusted=True, by=_WHO)
                context.report("Updated", entry.title, f"revision {connector.revision.number}")
        if entry.get("process") is not None:
            apply_process(connector.process, entry, context)
        # Unless the file says so, a connector that somebody has stopped stays stopped.
        if entry.get("enabled") not in (None, connector.enabled):
            (lifecycle.enable_connector if entry["enabled"] else lifecycle.disable_connector)(connector)
            context.report("Enabled" if connector.enabled else "Disabled", entry.title)
        return connector


def _title(name: str) -> str:
    return f'saved pipe "{name}"'


def _brief(mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if value}


def _stands(old: Pipes, new: Pipes, context: Context) -> bool:
    """A newer version of a pipe is by itself no change, unless this same file has made it."""

    def written(pipes: Iterable[Mapping[str, Any]]) -> str:
        own = [{name: pipe[name] for name in pipe.keys() - {"version", "pipes"}} for pipe in pipes]
        return json.dumps(own, sort_keys=True)

    saved_now = any(_title(pipe["name"]) in change for pipe in new for change in context.changes)
    return written(old) == written(new) and (old == new or not saved_now)


def _mind_secrets(entry: Entry, new: Pipes, old: Pipes, context: Context) -> None:
    earlier = dict(zip(labels(old), old, strict=True))
    for label, pipe, given in zip(labels(new), new, entry.entries("pipes"), strict=True):
        if "options" not in pipe:
            continue
        # Known only by its place, a pipe that moves in the list would get its namesake's secret.
        by_place = "label" not in pipe and sum(other["name"] == pipe["name"] for other in old) > 1
        differs = pipe["options"] != earlier.get(label, pipe).get("options")
        if by_place and differs and json.dumps(KEPT) in json.dumps(given):
            raise Refused(f'Pipe "{label}" has changed, and has a namesake. Give its secrets again.')
        for name in pipe_class(pipe).form(pipe["options"]).missing_secrets(pipe["options"]):
            context.warnings.append(
                str(entry.fault(f"{label}: {name} has no value here. Enter it before use."))
            )
