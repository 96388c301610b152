"""Adding, renaming, retyping, indexing and dropping one field of a dataset."""

from typing import Any

from django.db import transaction

from datasources.datasets import ddl
from datasources.datasets.locking import keep_loads_out, locked
from datasources.datasets.schema import check_name, define_dataset
from datasources.datasets.uses import uses_of
from datasources.models import Dataset, Field
from edl.data.columns import spelling
from edl.data.names import caseless, folded
from edl.errors import NotFound, Refused
from edl.values import FieldType


class InUse(Refused):
    """Something goes by the name of the field that was to be renamed."""


@transaction.atomic
def add_field(dataset: Dataset, name: str, type: str, indexed: bool = False) -> Field:
    _require_free(locked(dataset), name)
    define_dataset(dataset.organization, dataset.key, dataset.key_fields, {name: type})
    return change_field(dataset.fields.latest("pk"), indexed=indexed)


@transaction.atomic
def change_field(
    field: Field,
    *,
    name: str | None = None,
    type: str | None = None,
    indexed: bool | None = None,
    force: bool = False,
    by: str = "",
) -> Field:
    """Make all of these changes, or none. A name in use needs `force`, and so does a retype that loses."""
    dataset = _current(field)
    if name is not None and name != field.name:
        if not force and (uses := uses_of(dataset, field.name, name)):
            raise InUse(f'The name "{field.name}" is in use. {" ".join(uses)}')
        _rename(dataset, field, name)
    if indexed is False and field.indexed:
        _index(dataset, field, False)
    if type is not None:
        define_dataset(
            dataset.organization, dataset.key, dataset.key_fields, {field.name: type}, force=force, by=by
        )
        dataset = _current(field)
    if indexed and not field.indexed:
        _index(dataset, field, True)
    return field


@transaction.atomic
def drop_field(field: Field) -> None:
    """Delete the field with its values. The caller has had that confirmed."""
    dataset = _current(field)
    if field.name in dataset.key_fields:
        raise Refused(
            f'"{field.name}" is in the key of the dataset "{dataset.key}", so it cannot be dropped.'
        )
    keep_loads_out(dataset)
    if dataset.table:
        ddl.drop_values(dataset.table, field)
    field.delete()


def field_named(dataset: Dataset, name: str) -> Field | None:
    """The field with this very name or, as for a file's headers, another spelling of it."""
    fields = {field.name: field for field in dataset.fields.all()}
    return fields.get(spelling(fields, name) or "")


def field_document(field: Field) -> dict[str, Any]:
    return {
        "id": field.pk,
        "name": field.name,
        "type": field.type,
        "indexed": field.indexed,
        "column": field.column or None,
        "in_key": field.name in field.dataset.key_fields,
    }


def _current(field: Field) -> Dataset:
    dataset = locked(field.dataset)
    try:
        field.refresh_from_db()
    except Field.DoesNotExist:
        raise NotFound(f'The field "{field.name}" has been dropped.') from None
    field.dataset = dataset
    return dataset


def _require_free(dataset: Dataset, name: str, but: Field | None = None) -> None:
    if not name.strip():
        raise Refused("A field needs a name.")
    if any(caseless(other.name) == caseless(name) for other in dataset.fields.all() if other != but):
        raise Refused(f'The dataset has a field "{name}" already.')


def _rename(dataset: Dataset, field: Field, name: str) -> None:
    """History and locks go by the field's id. The SQL column keeps its name, and so reports keep working."""
    check_name(name)
    _require_free(dataset, name, but=field)
    if folded(name) in [folded(part) for part in dataset.key_fields if part != field.name]:
        raise Refused(f'"{name}" is in the key of the dataset already.')
    keep_loads_out(dataset)
    dataset.key_fields = [name if part == field.name else part for part in dataset.key_fields]
    dataset.save(update_fields=["key_fields"])
    # A former name stands for the field that had it last.
    for other in dataset.fields.exclude(pk=field.pk):
        kept = [old for old in other.former_names if folded(old) != folded(field.name)]
        if kept != other.former_names:
            Field.objects.filter(pk=other.pk).update(former_names=kept)
    field.former_names = [old for old in (*field.former_names, field.name) if folded(old) != folded(name)]
    field.name = name
    field.save(update_fields=["name", "former_names"])


def _index(dataset: Dataset, field: Field, indexed: bool) -> None:
    if indexed and (field.type == FieldType.JSON or not field.column):
        raise Refused(f'"{field.name}" cannot have an index: it holds JSON, or has no SQL column of its own.')
    field.indexed = indexed
    if indexed:  # No load may then give it a type that takes no index, and a dump can name it.
        field.typed = Field.Typed.DECLARED
    field.save(update_fields=["indexed", "typed"])
    if dataset.table:
        keep_loads_out(dataset)
        if indexed:
            ddl.create_index(dataset.table, field)
        else:
            ddl.drop_index(field)
