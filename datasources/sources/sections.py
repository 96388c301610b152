"""The `storages` and `sources` sections of the YAML configuration."""

from typing import Any

from datasources.models import Source, Storage
from datasources.models.sources import EXPECTATION
from datasources.sources.types import source_types
from datasources.storages import storage_types
from edl.config import Context, Entry, ModelSection
from edl.data.formats import options_form
from edl.data.types import data_types
from edl.options import OptionsForm
from edl.registry import register


@register("storages")
class Storages(ModelSection):
    model = Storage
    fields = ("name", "type", "options")
    forms = {"options": ("type", storage_types)}


@register("sources")
class Sources(ModelSection):
    """A type's options stand beside the entry's other keys."""

    model = Source
    after = ("organizations", "storages", "processes", "connectors")
    fields = ("name", "type", "storage", "options", "format", "format_options", "process", *EXPECTATION)
    forms = {"options": ("type", source_types), "format_options": ("format", data_types)}

    def apply(self, entries: list[Entry], context: Context) -> None:
        super().apply([self._nested(entry) for entry in entries], context)

    def form_of(self, row: Source, name: str) -> type[OptionsForm]:
        return options_form(row.format) if name == "format_options" else super().form_of(row, name)

    def values_of(self, row: Source) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, value in super().values_of(row).items():
            values |= value if name == "options" else {name: value}
        return values

    def _nested(self, entry: Entry) -> Entry:
        entry.title = f'source "{entry.text("key")}"'
        entry.text("process")
        with entry.blame("type"):
            own = source_types[entry.text("type")].Options.base_fields
        entry.allow(["key", *self.owner_keys, *(name for name in self.fields if name != "options"), *own])
        nested = entry.but("options", {name: entry[name] for name in own if name in entry})
        for name in own:
            nested.pop(name, None)
        return nested
