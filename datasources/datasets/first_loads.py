"""Datasets that a load makes on the way. Until one has taken a file, the next load may define it anew."""

from collections.abc import Iterable, Mapping, Sequence

from django.db import transaction

from datasources.datasets.records import has_records
from datasources.datasets.schema import define_dataset, forget_fields
from datasources.models import Change, Dataset, Field
from edl.data.names import folded, quoted
from edl.errors import Refused
from edl.models import Organization, Request
from edl.states import Status

#: The origin of a Request whose dataset was defined for it.
FIRST_LOAD = "first-load"


@transaction.atomic
def dataset_to_load(
    organization: Organization,
    key: str,
    key_fields: Sequence[str],
    types: Mapping[str, str],
    *,
    as_is: bool = False,
) -> tuple[Dataset, str]:
    """Find or define the dataset, and return it with the origin to give the Request.

    One that has taken a file keeps its types until the load's turn. With `as_is` it must have them already.
    """
    dataset = Dataset.objects.filter(organization=organization, key=key).first()
    if dataset is None and not key_fields:
        raise Refused(f'There is no dataset "{key}". To make it, name its key field: --key FIELD')
    first = dataset is None or _only_failed(dataset)
    if dataset and as_is and not first:
        _require_as_is(dataset, key_fields, types)
        return dataset, ""
    if dataset and first and key_fields:
        forget_fields(dataset)
    if dataset is None or key_fields or (first and types):
        key_fields = key_fields or getattr(dataset, "key_fields", ())
        dataset = define_dataset(organization, key, key_fields, types if first else {})
    return dataset, FIRST_LOAD if first else ""


def order_fields(dataset: Dataset, names: Iterable[str]) -> None:
    """Put the fields in the first file's order, though those with a declared type were made before it."""
    places = {name: place for place, name in enumerate(names)}
    fields = list(dataset.fields.all())
    ordered = sorted(fields, key=lambda field: places.get(field.name, len(places)))
    # Their ids give the order, and may change only while no value or history is stored under them.
    if ordered != fields and not has_records(dataset) and not Change.objects.filter(dataset=dataset).exists():
        dataset.fields.all().delete()
        for field in ordered:
            field.pk = None
        Field.objects.bulk_create(ordered)


def _require_as_is(dataset: Dataset, key_fields: Sequence[str], types: Mapping[str, str]) -> None:
    if key_fields and list(map(folded, key_fields)) != list(map(folded, dataset.key_fields)):
        raise Refused(
            f'The key of "{dataset.key}" is {quoted(dataset.key_fields)}. A dry run cannot change it.'
        )
    known = {folded(name): type for name, type in dataset.fields.values_list("name", "type")}
    if other := [name for name, type in types.items() if known.get(folded(name)) != type]:
        raise Refused(
            f'A dry run changes nothing in "{dataset.key}", so it cannot give {quoted(other)} a new type.'
            " Declare the type first, or leave it out."
        )


def _only_failed(dataset: Dataset) -> bool:
    requests = Request.objects.filter(target__client=dataset.client_id, target__name=dataset.target)
    failed_first = {"origin": FIRST_LOAD, "status__in": (Status.ERROR, Status.VOIDED)}
    return not has_records(dataset) and requests.exists() and not requests.exclude(**failed_first).exists()
