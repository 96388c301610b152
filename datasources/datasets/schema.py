"""Making and changing datasets. Each function changes the models and the SQL table together."""

from collections.abc import Mapping, Sequence

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.utils import timezone

from datasources.datasets import ddl
from datasources.datasets.locking import keep_loads_out, locked, require_idle
from datasources.datasets.records import has_records
from datasources.datasets.retyping import retype
from datasources.models import Change, Dataset, Field
from edl import values
from edl.data.cells import Kind
from edl.data.deletions import is_delete_field
from edl.data.names import folded, quoted
from edl.data.shapes import Shape
from edl.errors import Refused
from edl.models import Organization
from edl.models.keys import validate_key
from edl.models.tenants import DEFAULT
from edl.states import IN_QUEUE, Stage
from edl.values import FieldType

MAX_FIELDS, MAX_KEY_FIELDS, MAX_NAME_BYTES = 5000, 16, 2000


@transaction.atomic
def define_dataset(
    organization: Organization,
    key: str,
    key_fields: Sequence[str],
    fields: Mapping[str, str] | None = None,
    *,
    force: bool = False,
    by: str = "",
) -> Dataset:
    """Make the dataset if it is new, and declare these fields' types. `force` and `by` are for `retype`."""
    types = fields or {}
    spelt = {folded(name): name for name in types}
    key_fields = [name if name in types else spelt.get(folded(name), name) for name in key_fields]
    if not 1 <= len(set(key_fields)) == len(key_fields) <= MAX_KEY_FIELDS or not all(key_fields):
        raise Refused(f"A dataset's key is 1 to {MAX_KEY_FIELDS} different fields.")
    try:
        validate_key(key)
        Dataset._meta.get_field("key").run_validators(key)
    except ValidationError as error:
        raise Refused(f'"{key}" cannot be the key of a dataset. {error.messages[0]}') from error
    defaults = {"organization": organization, "key_fields": key_fields}
    dataset = locked(Dataset.objects.get_or_create(client=organization.client, key=key, defaults=defaults)[0])
    if dataset.organization_id != organization.pk:
        raise Refused(f'The dataset "{key}" belongs to another organization.')
    if list(map(folded, key_fields)) != list(map(folded, dataset.key_fields)):
        keep_loads_out(dataset)
        _clear_table(dataset, f"its key is {quoted(dataset.key_fields)} and cannot change")
        dataset.key_fields = key_fields
        dataset.save(update_fields=["key_fields"])
    types, stored = undeclared(dataset, types), dict(dataset.fields.values_list("name", "type"))
    if any(stored.get(name, type) != type for name, type in types.items()):
        keep_loads_out(dataset)
    declare_types(dataset, types, force=force, by=by)
    return dataset


def undeclared(dataset: Dataset, types: Mapping[str, str]) -> dict[str, FieldType]:
    """Those of these types that are not declared yet, under the dataset's spelling of each name."""
    known = {field.name: field for field in dataset.fields.all()}
    spelt = {folded(name): name for name in (*dataset.key_fields, *known) if name not in types}
    wanted = {
        name if name in known else spelt.get(folded(name), name): _field_type(name, type)
        for name, type in types.items()
    }
    declared = {(field.name, field.type) for field in known.values() if field.typed == Field.Typed.DECLARED}
    return {name: type for name, type in wanted.items() if (name, type) not in declared}


def declare_types(dataset: Dataset, types: Mapping[str, FieldType], *, force: bool, by: str) -> None:
    """The dataset must be locked, and no other Request may be loading into it."""
    known = {field.name: field for field in dataset.fields.all()}
    for name, type in types.items():
        if name in known:
            _change_type(dataset, known[name], type, Field.Typed.DECLARED, force=force, by=by)
    _add_fields(dataset, [Field(name=name, type=type) for name, type in types.items() if name not in known])


def types_needed(known: Mapping[str, Field], shape: Shape) -> dict[str, FieldType]:
    """An input's fields that are new, or that need a wider type than the one nobody declared."""
    needed = {
        name: _wider(known[name], shape) if name in known else shape.type(name) for name in shape.spellings
    }
    return {name: type for name, type in needed.items() if type}


def fit_dataset(dataset: Dataset, shape: Shape) -> None:
    """Make room for an input."""
    if dataset.table and not types_needed({field.name: field for field in dataset.fields.all()}, shape):
        return
    dataset, new = locked(dataset), []
    known = {field.name: field for field in dataset.fields.all()}
    for name in shape.spellings:
        if name not in known:
            typed = Field.Typed.INFERRED if shape.kinds(name) else Field.Typed.OPEN
            new.append(Field(name=name, type=shape.type(name), typed=typed))
        elif wider := _wider(known[name], shape):
            _change_type(dataset, known[name], wider, Field.Typed.INFERRED)
    _add_fields(dataset, new)


@transaction.atomic
def drop_dataset(dataset: Dataset) -> None:
    """Delete the dataset, with its records and their history."""
    dataset = locked(dataset)
    require_idle(dataset, IN_QUEUE)
    if dataset.table:
        ddl.drop_table(dataset.table)
    Change.objects.filter(dataset=dataset).delete()
    dataset.delete()


@transaction.atomic
def forget_fields(dataset: Dataset) -> None:
    """Take away the fields of a dataset that has no records."""
    _clear_table(locked(dataset), "its fields must stay")
    dataset.fields.all().delete()


def check_name(name: str) -> None:
    if "\0" in name or len(name.encode()) > MAX_NAME_BYTES:
        raise Refused(f"{quoted([name])} cannot name a field: it is too long, or holds a NUL.")
    if is_delete_field(name):
        raise Refused(f'"{name}" cannot name a field: it marks the items that delete their record.')


def _field_type(name: str, type: str) -> FieldType:
    if type not in list(FieldType):
        raise Refused(f'{name}: there is no type "{type}". The types are: {", ".join(FieldType)}.')
    return FieldType(type)


def _wider(field: Field, shape: Shape) -> FieldType | None:
    kinds = shape.kinds(field.name)
    if field.typed == Field.Typed.OPEN and kinds:
        return values.type_of(kinds)
    if field.is_guessed_number and shape.declared.get(field.name) == FieldType.TEXT:
        return FieldType.TEXT
    widens = field.may_widen and Kind.DECIMAL in kinds and field.name not in shape.key
    return FieldType.DECIMAL if widens else None


def _change_type(
    dataset: Dataset, field: Field, type: FieldType, typed: str, *, force: bool = False, by: str = ""
) -> None:
    if field.indexed and type == FieldType.JSON:
        raise Refused(f'"{field.name}" has an index, which JSON cannot have. Remove the index first.')
    in_key = field.name in dataset.key_fields
    if in_key and dataset.table and field.is_guessed_number and type == FieldType.TEXT:
        require_idle(dataset, [Stage.APPLY])
        ddl.make_key_text(dataset.table, field)
    elif field.type != type and in_key:
        _clear_table(dataset, f'the type of its key field "{field.name}" cannot change')
    elif field.type != type and dataset.table:
        require_idle(dataset, [Stage.APPLY])
        retype(dataset, field, type, force=force, by=by)
        if typed == Field.Typed.DECLARED:  # Widening leaves every earlier text readable.
            Field.objects.filter(pk=field.pk).update(retyped_at=timezone.now())
    Field.objects.filter(pk=field.pk).update(type=type, typed=typed)


def _clear_table(dataset: Dataset, otherwise: str) -> None:
    """Drop a table that is empty, so that it is made anew."""
    require_idle(dataset, [Stage.APPLY])
    if has_records(dataset):
        raise Refused(f'The dataset "{dataset.key}" has records, so {otherwise}. Load into a new dataset.')
    if dataset.table:
        ddl.drop_table(dataset.table)
        dataset.table, dataset.has_padded_keys = "", False
        dataset.save(update_fields=["table", "has_padded_keys"])


def _add_fields(dataset: Dataset, new: list[Field]) -> None:
    existing = list(dataset.fields.all())
    if len(existing) + len(new) > MAX_FIELDS:
        raise Refused(f'The dataset "{dataset.key}" would have more than {MAX_FIELDS:,} fields.')
    taken = {field.column for field in existing if field.column}
    for field in new:
        check_name(field.name)
        field.dataset = dataset
        if len(taken) < ddl.MAX_COLUMNS or field.name in dataset.key_fields:
            field.column = ddl.sql_name(field.name, {*taken, *ddl.SYSTEM_COLUMNS})
            taken.add(field.column)
            if dataset.table:
                ddl.add_column(dataset.table, field)
    fields = {field.name: field for field in (*existing, *Field.objects.bulk_create(new))}
    if not dataset.table and all(name in fields for name in dataset.key_fields):
        _create_table(dataset, fields)


def _create_table(dataset: Dataset, fields: Mapping[str, Field]) -> None:
    key = [fields[name] for name in dataset.key_fields]
    for field in key:
        if field.type in (FieldType.JSON, FieldType.FLOAT) or not field.column:
            raise Refused(
                f'"{field.name}" cannot be a key field: it holds {field.type} values. Choose another.'
            )
    owner = "" if dataset.client.key == DEFAULT else dataset.client.key
    dataset.table = ddl.sql_name(f"data {owner} {dataset.key}", connection.introspection.table_names())
    ddl.create_table(dataset.table, list(fields.values()), key)
    dataset.save(update_fields=["table"])
