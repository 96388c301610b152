"""The section for Processes written by hand, with their Configurations."""

from typing import Any, ClassVar

from django.db.models import QuerySet

from edl.config import Context, Entry, ModelSection
from edl.config.outputs import apply_outputs, dump_outputs
from edl.data.formats import options_form
from edl.data.types import data_types
from edl.errors import Refused
from edl.inputs.locations import storage_locations
from edl.models import Configuration, Process
from edl.options import OptionsForm
from edl.processor import processors
from edl.registry import register


@register("processes")
class Processes(ModelSection):
    model = Process
    after = ("organizations", "datasets", "storages")
    fields: ClassVar[tuple[str, ...]] = (
        "name",
        "processor",
        "options",
        "format",
        "format_options",
        "storage_location",
        "has_input",
        "has_output",
        "synchronous",
        "record_size",
        "commit_items",
    )
    forms = {"options": ("processor", processors), "format_options": ("format", data_types)}
    extra_keys = ("outputs", "configurations")

    def identity(self, entry: Entry) -> tuple[str, ...]:
        return (entry.text("key"),)

    def rows(self) -> QuerySet:
        return Process.objects.filter(client=None)

    def find(self, entry: Entry, context: Context) -> Process:
        return self.rows().filter(key=entry.text("key")).first() or Process(key=entry.text("key"))

    def form_of(self, row: Process, name: str) -> type[OptionsForm]:
        return options_form(row.format) if name == "format_options" else super().form_of(row, name)

    def prepare(self, row: Process, entry: Entry, context: Context) -> None:
        if not processors[row.processor].selectable:
            raise entry.fault(f'"{row.processor}" only serves Processes that Loadbay generates.', "processor")
        self.check_storage(row, entry)
        if entry.get("has_output") is None:
            row.has_output = any(part.entries("outputs") for part in _configurations_of(entry))

    def check_storage(self, row: Process, entry: Entry) -> None:
        with entry.blame("storage_location"):
            if not storage_locations[row.storage_location].selectable:
                raise Refused(f'"{row.storage_location}" cannot keep the inputs of a Process.')

    def save(self, row: Process, entry: Entry, context: Context, changed: list[str]) -> None:
        super().save(row, entry, context, changed)
        seen = set()
        for part in _configurations_of(entry):
            client = context.organization(part).client if "organization" in part else context.client(part)
            if client in seen:
                raise part.fault(f'The client "{client.key}" is listed twice.', "client")
            seen.add(client)
            configuration, created = row.configurations.get_or_create(client=client)
            title = f'configuration of process "{row.key}" for {client.key}'
            options = {} if part is entry else self._own_options(configuration, part, context)
            if created or changed or options != configuration.options:
                with part.blame("options"):
                    processors[row.processor].check_configuration(row.options | options, client)
            if created or options != configuration.options:
                context.dropping_secrets({k: v for k, v in configuration.options.items() if k not in options})
                Configuration.objects.filter(pk=configuration.pk).update(options=options)
                context.report("Created" if created else "Updated", title)
            apply_outputs(configuration, part, context)

    def describe(self, row: Process, context: Context) -> dict[str, Any]:
        parts = []
        for configuration in row.configurations.order_by("client__key"):
            options = self.form_of(row, "options").dump(configuration.options)
            part = {"options": options, "outputs": dump_outputs(configuration)}
            parts.append(context.owner_keys(configuration.client) | {k: v for k, v in part.items() if v})
        values = self.values_of(row)
        if any("outputs" in part for part in parts):
            values["has_output"] = row.has_output
        alone = len(parts) == 1 and "options" not in parts[0]
        return {"key": row.key, **values, **(parts[0] if alone else {"configurations": parts})}

    def _own_options(self, configuration: Configuration, part: Entry, context: Context) -> dict[str, Any]:
        """A client's options are valid or not only together with those of the Process."""
        own, process = part.get("options") or {}, configuration.process
        if not isinstance(own, dict):
            raise part.fault("The options must be a mapping of names to values.", "options")
        form = self.form_of(process, "options")
        shared = {name: value for name, value in process.options.items() if name not in own}
        whole = part.but("options", form.dump(shared) | own)
        stored = context.options(whole, "options", form, configuration.options | shared)
        return {name: value for name, value in stored.items() if name in own}


def _configurations_of(entry: Entry) -> list[Entry]:
    """An entry for one client stands for its own Configuration."""
    if entry.get("configurations") is None:
        return [entry]
    for key in ("client", "organization", "outputs"):
        if key in entry:
            raise entry.fault('Move this key into an entry of "configurations".', key)
    for part in entry.entries("configurations"):
        part.allow(["client", "options", "outputs"])
    return entry.entries("configurations")
