"""Finding the dataset that a pipe's property names."""

from datasources.models import Dataset
from edl.errors import NotFound, Refused
from edl.models import Organization


def dataset_named(key: str, organization: Organization) -> Dataset:
    try:
        return Dataset.objects.named(key, organization)
    except NotFound as error:
        raise Refused(f"dataset: {error} Define it first.") from None
