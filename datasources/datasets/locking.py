"""Keeping changes to a dataset's fields apart from each other, and from loads. Each needs a transaction."""

from collections.abc import Sequence

from datasources.models import Dataset
from edl.engine.turns import join_queue, takes_turns_in
from edl.errors import Refused
from edl.models import Request
from edl.models.requests import in_queue
from edl.states import Stage


def locked(dataset: Dataset) -> Dataset:
    dataset.refresh_from_db(from_queryset=Dataset.objects.select_for_update(no_key=True))
    return dataset


def require_idle(dataset: Dataset, stages: Sequence[Stage]) -> None:
    if busy := Request.objects.filter(
        takes_turns_in(dataset.client_id, dataset.target), stage__in=stages
    ).first():
        raise _busy(dataset, busy)


def keep_loads_out(dataset: Dataset) -> None:
    """Refuse while a worker may hold the fields as they are, and let none begin before the commit."""
    join_queue(dataset.client_id, dataset.target)
    queued = in_queue().filter(takes_turns_in(dataset.client_id, dataset.target))
    for request in queued.select_for_update(no_key=True).only("stage", "lease_until"):
        if request.stage == Stage.APPLY or request.lease_until:
            raise _busy(dataset, request)


def _busy(dataset: Dataset, request: Request) -> Refused:
    return Refused(f'{request} is loading into the dataset "{dataset.key}". Try again when it has ended.')
