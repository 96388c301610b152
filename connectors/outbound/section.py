"""The `streams` section of the YAML configuration."""

from typing import Any

from django.conf import settings

from connectors.models import Stream, StreamChild
from connectors.outbound.destinations.types import destinations
from connectors.outbound.steering import put_in_force
from datasources.models import Dataset
from edl.config import Context, Entry, ModelSection
from edl.option_fields import NamesField
from edl.registry import register


@register("streams")
class Streams(ModelSection):
    """A destination's type stands among its options."""

    model = Stream
    after = ("organizations", "datasets", "storages", "connectors")
    fields = (
        *("name", "dataset", "model", "filter", "connector", "send_existing"),
        *("send_deletions", "info_expression"),
        *("destination_type", "destination", "continuous", *settings.LOADBAY_STREAM_DEFAULTS),
    )
    forms = {"destination": ("destination_type", destinations)}
    extra_keys = ("children",)

    def apply(self, entries: list[Entry], context: Context) -> None:
        super().apply([self._split(entry) for entry in entries], context)

    def save(self, row: Stream, entry: Entry, context: Context, changed: list[str]) -> None:
        adding = row._state.adding
        super().save(row, entry, context, changed)
        wanted = sorted((self._child(row, child) for child in _children(entry)), key=lambda child: child.name)
        if list(map(_described, wanted)) != _children_of(row):
            row.children.all().delete()
            with entry.blame("children"):
                for child in wanted:
                    child.full_clean()
                    child.save()
            changed.append("children")
        if changed or adding:
            put_in_force(row)

    def values_of(self, row: Stream) -> dict[str, Any]:
        values = super().values_of(row)
        values["destination"] = {"type": values.pop("destination_type"), **values.get("destination", {})}
        return values | ({"children": children} if (children := _children_of(row)) else {})

    def _split(self, entry: Entry) -> Entry:
        entry.title = f'stream "{entry.text("key")}"'
        own = (name for name in self.fields if name != "destination_type")
        entry.allow(["key", *self.owner_keys, *own, *self.extra_keys])
        given = entry.get("destination")
        if not isinstance(given, Entry) or not given.get("type"):
            raise entry.fault(
                'Give its type and options, such as {type: rest, url: "https://…"}.', "destination"
            )
        with entry.blame("destination"):
            type = destinations[given.text("type")].search_key
        options = {name: value for name, value in given.items() if name != "type"}
        return entry.but("destination_type", type).but("destination", options)

    def _child(self, row: Stream, entry: Entry) -> StreamChild:
        entry.allow(("name", "dataset", "by"))
        child = StreamChild(stream=row, name=entry.text("name"))
        with entry.blame("by"):
            child.by = NamesField(required=False).clean(entry.get("by"))
        if entry.get("dataset") is not None:
            with entry.blame("dataset"):
                child.dataset = Dataset.objects.named(entry.text("dataset"), row.organization)
        return child


def _children(entry: Entry) -> list[Entry]:
    """A bare name stands for an entry with only that."""
    if isinstance(given := entry.get("children"), list):
        named = Entry(entry.places.get("children", entry.place))
        entry = entry.but("children", [named.but("name", c) if isinstance(c, str) else c for c in given])
    return entry.entries("children")


def _children_of(row: Stream) -> list[dict[str, Any]]:
    return [_described(child) for child in sorted(row.children.all(), key=lambda child: child.name)]


def _described(child: StreamChild) -> dict[str, Any]:
    described = {"name": child.name, "dataset": child.dataset and child.dataset.key, "by": child.by}
    return {name: value for name, value in described.items() if value}
