"""The `datasets` section of the YAML configuration."""

from collections.abc import Iterator
from typing import Any

from datasources.datasets.fields import change_field, drop_field, field_named
from datasources.datasets.retyping import Irreversible
from datasources.datasets.schema import define_dataset
from datasources.datasets.uses import uses_of
from datasources.models import Dataset, Field
from edl.config import Context, Entry, ModelSection
from edl.data.names import folded
from edl.option_fields import NamesField
from edl.registry import register


@register("datasets")
class Datasets(ModelSection):
    """A field that an entry leaves out stays, with its values: a file may have brought it."""

    model = Dataset
    extra_keys = ("key_fields", "fields", "indexes", "renamed", "dropped")

    def __init__(self) -> None:
        super().__init__()
        #: The names that this file takes away: the entry, its dataset, the name and its successor.
        self.gone: list[tuple[Entry, Dataset, str, str]] = []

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
        # Changing a field reads the row anew.
        indexes, title = _names(entry, "indexes"), row.name
        if not row._state.adding:
            for old, new in [*_rename(row, entry, context), *_drop(row, entry, context, kept=list(fields))]:
                changed.append(f"{old} is renamed to {new}" if new else f"{old} is dropped")
                self.gone.append((entry, row, old, new))
            for field in row.fields.filter(indexed=True):
                if folded(field.name) not in map(folded, indexes):
                    changed.append(f"{change_field(field, indexed=False)} has no index")
        before = {} if row._state.adding else _declared(row)
        types = {name: fields.text(name) for name in fields}
        key_fields = NamesField().clean(entry["key_fields"])
        try:
            dataset = define_dataset(
                row.organization, row.key, key_fields, types, force=context.force, by="loadbay apply"
            )
        except Irreversible as error:
            raise entry.fault(f"{error} Use --force if that is meant.", "fields") from None
        Dataset.objects.filter(pk=dataset.pk).update(name=title)
        for name in indexes:
            if (wanted := field_named(dataset, name)) is None:
                raise entry.fault(f'There is no field "{name}". Declare it under "fields".', "indexes")
            if not wanted.indexed:
                changed.append(f"{change_field(wanted, indexed=True)} has an index")
        if dataset.key_fields != row.key_fields:
            changed.append("key_fields")
        changed += [
            f"{name} is {type}" for name, type in _declared(dataset).items() if before.get(name) != type
        ]

    def verify(self, context: Context) -> None:
        """By now the file has changed whatever it changes with the field."""
        for entry, dataset, old, new in self.gone:
            if uses := uses_of(dataset, old, new):
                told, key = (
                    f'The name "{old}" is still in use. {" ".join(uses)}',
                    "renamed" if new else "dropped",
                )
                if not context.force:
                    raise entry.fault(f"{told} Change those in this file too, or use --force.", key)
                context.warnings.append(str(entry.fault(told, key)))

    def describe(self, row: Dataset, context: Context) -> dict[str, Any]:
        indexed = list(row.fields.filter(indexed=True).values_list("name", flat=True))
        given = {"key_fields": row.key_fields, "fields": _declared(row), "indexes": indexed}
        return super().describe(row, context) | {key: value for key, value in given.items() if value}


def _names(entry: Entry, key: str) -> list[str]:
    with entry.blame(key):
        return NamesField(required=False).clean(entry.get(key)) or []


def _rename(dataset: Dataset, entry: Entry, context: Context) -> Iterator[tuple[str, str]]:
    renamed = entry.get("renamed") or Entry()
    if not isinstance(renamed, Entry):
        raise entry.fault("Give each old name with the new one, such as {cost: price}.", "renamed")
    # Otherwise a second run of the same file would rename again.
    if any(renamed.text(old) in renamed for old in renamed):
        raise entry.fault("A new name cannot be an old one too. Do that in two steps.", "renamed")
    for old in renamed:
        field, new = dataset.fields.filter(name=old).first(), renamed.text(old)
        if field and dataset.fields.filter(name=new).exists():
            context.warnings.append(str(entry.fault(f'Both "{old}" and "{new}" exist, and stay.', "renamed")))
        elif field:
            change_field(field, name=new, force=True)
            yield old, new


def _drop(dataset: Dataset, entry: Entry, context: Context, kept: list[str]) -> Iterator[tuple[str, str]]:
    for name in _names(entry, "dropped"):
        if folded(name) in map(folded, kept):
            raise entry.fault(f'"{name}" is under "fields" too.', "dropped")
        if field := dataset.fields.filter(name=name).first():
            context.dropping(f'the field "{name}" with its values')
            drop_field(field)
            yield name, ""


def _declared(dataset: Dataset) -> dict[str, str]:
    return dict(dataset.fields.filter(typed=Field.Typed.DECLARED).values_list("name", "type"))
