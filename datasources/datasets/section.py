"""The `datasets` section of the YAML configuration."""

from typing import Any

from datasources.datasets.schema import define_dataset
from datasources.models import Dataset, Field
from edl.config import Context, Entry, ModelSection
from edl.option_fields import NamesField
from edl.registry import register


@register("datasets")
class Datasets(ModelSection):
    """A field that an entry leaves out stays, with its values: a file may have brought it."""

    model = Dataset
    extra_keys = ("key_fields", "fields")

    def prepare(self, row: Dataset, entry: Entry, context: Context) -> None:
        with entry.blame("key_fields"):
            NamesField().clean(entry.get("key_fields"))

    def save(self, row: Dataset, entry: Entry, context: Context, changed: list[str]) -> None:
        fields = Entry() if entry.get("fields") is None else entry["fields"]
        if not isinstance(fields, Entry):
            raise entry.fault("Give each field with its type, such as {sku: text}.", "fields")
        fields.title = f"{entry.title}, fields"
        if "" in fields:
            raise fields.fault("A field needs a name.")
        before = {} if row._state.adding else _declared(row)
        types = {name: fields.text(name) for name in fields}
        dataset = define_dataset(row.organization, row.key, NamesField().clean(entry["key_fields"]), types)
        Dataset.objects.filter(pk=dataset.pk).update(name=row.name)
        if dataset.key_fields != row.key_fields:
            changed.append("key_fields")
        changed += [
            f"{name} is {type}" for name, type in _declared(dataset).items() if before.get(name) != type
        ]

    def describe(self, row: Dataset, context: Context) -> dict[str, Any]:
        fields = _declared(row)
        return (
            super().describe(row, context)
            | {"key_fields": row.key_fields}
            | ({"fields": fields} if fields else {})
        )


def _declared(dataset: Dataset) -> dict[str, str]:
    return dict(dataset.fields.filter(typed=Field.Typed.DECLARED).values_list("name", "type"))
