"""The base of the calls about one dataset."""

from datasources.models import Dataset
from edl.api.base import ApiView
from edl.errors import NotFound


class DatasetView(ApiView):
    names = "dataset"

    def find(self, key: str) -> Dataset:
        if dataset := self.caller.owned(Dataset.objects.filter(key=key)).first():
            return dataset
        raise NotFound(f'There is no dataset "{key}".')
