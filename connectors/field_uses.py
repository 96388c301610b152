"""The connectors and streams that go by the name of a dataset's field."""

from collections.abc import Iterator, Mapping
from typing import Any

from connectors.descriptors import flat_pipes
from connectors.models import Connector, Stream, StreamChild
from datasources.datasets.uses import FieldUser, options_naming
from datasources.models import Dataset
from edl.data.columns import spelling
from edl.registry import register


@register("connectors")
class Connectors(FieldUser):
    def uses(self, dataset: Dataset, name: str, successor: str) -> Iterator[str]:
        connectors = Connector.objects.filter(organization=dataset.organization_id).select_related("revision")
        for connector in connectors.order_by("key"):
            pipes = list(flat_pipes(connector.revision.descriptor["pipes"]))
            # Items pass through pipes under any name, so only a pipe that has the new one shows a change.
            adapted = bool(successor and spelling(list(_texts([p["options"] for p in pipes])), successor))
            own = [pipe for pipe in pipes if pipe["options"].get("dataset") == dataset.key]
            hows = (
                _how(pipe, name, name in dataset.key_fields or successor in dataset.key_fields, adapted)
                for pipe in own
            )
            yield from (f'The connector "{connector.key}" {how}.' for how in dict.fromkeys(hows) if how)


def _how(pipe: Mapping[str, Any], name: str, in_key: bool, adapted: bool) -> str:
    options = pipe["options"]
    if pipe["name"] == "Lookup":
        # Without `by`, items name the key as the dataset does.
        by_it = in_key and not options.get("by") and not adapted
        return "looks it up" if by_it or spelling(options.get("fields") or (), name) else ""
    if options_naming(options, name) or spelling(options.get("replace_children_of") or (), name):
        return "names it where it loads the dataset"
    return "" if adapted else "loads the dataset, and may bring it under this name"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(inner)


@register("streams")
class Streams(FieldUser):
    def uses(self, dataset: Dataset, name: str, successor: str) -> Iterator[str]:
        from connectors.outbound.expressions import fields_needed

        for stream in Stream.objects.filter(dataset=dataset).order_by("key"):
            if fields_needed(stream, [name]):
                how = "has it in its filter or info expression, and would stop"
            else:
                how = "hands it to its connector" if stream.connector_id else "sends it under this name"
            yield f'The stream "{stream.key}" {how}.'
        for child in StreamChild.objects.filter(dataset=dataset).select_related("stream__dataset"):
            how = "finds" if spelling(child.link, name) else "sends"
            yield f'The stream "{child.stream.key}" {how} its "{child.name}" with it.'
