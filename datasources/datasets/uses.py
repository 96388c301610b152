"""What goes by a field's name, and so would stop working after a rename or a drop.

A higher app registers a `FieldUser` in its `processors.py`.
"""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from datasources.models import Dataset, Source
from edl.data.names import folded
from edl.models import Configuration, Request
from edl.registry import Extension, Registry, register
from edl.states import Status

_FIELD_OPTIONS = ("mark_field", "scope_field", "watch_field")
_REQUESTS_LOOKED_AT, _REQUESTS_NAMED = 200, 5


class FieldUser(Extension):
    def uses(self, dataset: Dataset, name: str, successor: str) -> Iterator[str]:
        """A sentence for each thing that relies on the name. `successor` is the new one, if it is known."""
        raise NotImplementedError


field_users = Registry(FieldUser, "user of fields")


def uses_of(dataset: Dataset, name: str, successor: str = "") -> list[str]:
    """The field need not exist any more. Another spelling of a name is the same name to every user."""
    if folded(name) == folded(successor):
        return []
    return list(chain.from_iterable(user().uses(dataset, name, successor) for user in field_users))


def options_naming(options: Mapping[str, Any], name: str) -> list[str]:
    """Those of a dataset load's options that name the field."""
    return [option for option in _FIELD_OPTIONS if folded(options.get(option) or "") == folded(name)]


@register("loads")
class Loads(FieldUser):
    def uses(self, dataset: Dataset, name: str, successor: str) -> Iterator[str]:
        def has_it(headers: list[str] | None) -> bool:
            """A renamed field still answers to its old header."""
            return not successor and folded(name) in map(folded, headers or ())

        loaders = Configuration.objects.filter(client=dataset.client_id, process__processor="load-dataset")
        for configuration in loaders.select_related("process").order_by("process__key"):
            process = configuration.process
            if (options := process.options | configuration.options).get("dataset") != dataset.key:
                continue
            for option in options_naming(options, name):
                yield f'The Process "{process.key}" has it as its {option}.'
            for source in Source.objects.filter(organization=dataset.organization_id, process=process):
                brought = Request.objects.filter(origin=source.origin, read__gt=0).order_by("-pk")
                if has_it(brought.values_list("reading__fields", flat=True).first()):
                    yield f'The source "{source.key}" brings it under this name.'
        failed = Request.objects.filter(
            target__name=dataset.target, status=Status.ERROR, process__processor="load-dataset"
        )
        newest = failed.order_by("-pk").values_list("pk", "reading__fields")[:_REQUESTS_LOOKED_AT]
        for pk in [pk for pk, headers in newest if has_it(headers)][:_REQUESTS_NAMED]:
            yield f"Request {pk} is in Error, and a retry would bring it under this name."
