"""What the Requests that still stand have supplied for the records of an undo."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl
from django.db.models import Q

from datasources.datasets.tags import supplier_of
from datasources.models import Dataset
from datasources.safety.editing import Edit
from datasources.safety.feeds import feeds_of
from edl.data.hashes import places_in
from edl.data.supplies import Scope
from edl.engine.superseding import having_run, superseding
from edl.engine.turns import newer_requests, takes_turns_in
from edl.models import Request
from edl.processor import processor_for


class Supplied(NamedTuple):
    """What a Request did for a record. Requests that did the same, as daily feeds do, give equal ones."""

    #: The Requests being undone that it came after.
    after: frozenset[int]
    supplier: str
    fields: tuple[str, ...]
    #: Set for a full feed that lacked the record.
    scope: Scope | None
    #: False for an edit by hand. A feed has not supplied a field that is locked.
    heeds_locks: bool


class LaterSupplies:
    """Each key has only the number of its sequence of supplies, since most keys share theirs."""

    def __init__(
        self, dataset: Dataset, requests: Sequence[Request], keys: pl.Series, ignored: Collection[int]
    ) -> None:
        self.hashes = keys.hash().sort()
        self.sequences: list[tuple[Supplied, ...]] = [()]
        self.numbers = pl.zeros(len(keys), pl.UInt32, eager=True)
        target = dataset.target
        later = {r.pk: set(newer_requests(r, target).values_list("pk", flat=True)) for r in requests}
        oldest = _with_those_that_came_back(dataset, requests)[0]
        asked = Request.objects.filter(Q(pk=oldest.pk) | Q(pk__in=newer_requests(oldest, target)))
        #: The parents whose children were replaced, by `after` as above and by the parent's fields.
        self.parents: dict[tuple[frozenset[int], tuple[str, ...]], set[str]] = defaultdict(set)
        for request in having_run(asked) if len(keys) else ():
            if request.pk in ignored:
                continue
            after = frozenset(pk for pk, newer_ones in later.items() if request.pk in newer_ones)
            heeds_locks = Edit.verb not in request.pinned
            for newer in superseding([request], target, self.hashes):
                supplied = Supplied(after, supplier_of(request), newer.fields, newer.scope, heeds_locks)
                self._append(newer.items["index"], supplied)
            for fields, parents in replaced_parents(request, dataset):
                self.parents[after, tuple(fields)].update(parents)

    def of(self, keys: pl.Series) -> list[tuple[Supplied, ...]]:
        """For each key, the oldest first."""
        numbers = self.numbers.gather(places_in(self.hashes, keys.hash()))
        return [self.sequences[number] for number in numbers]

    def _append(self, indexes: pl.Series, supplied: Supplied) -> None:
        if indexes.is_empty():
            return
        had, following = self.numbers.gather(indexes), {}
        known = {sequence: number for number, sequence in enumerate(self.sequences)}
        for number in had.unique():
            sequence = (*(other for other in self.sequences[number] if other != supplied), supplied)
            if sequence not in known:
                known[sequence] = len(self.sequences)
                self.sequences.append(sequence)
            following[number] = known[sequence]
        self.numbers.scatter(indexes, had.replace_strict(following, return_dtype=pl.UInt32))


def replaced_parents(request: Request, dataset: Dataset) -> list[tuple[Sequence[str], pl.Series]]:
    feeds = (feed for feed in feeds_of(processor_for(request)) if feed.table.dataset == dataset)
    return [found for feed in feeds if (found := feed.replaced_parents())]


def _with_those_that_came_back(dataset: Dataset, requests: Sequence[Request]) -> list[Request]:
    """An older Request of the same supplier that has had a turn since may supply the same records."""
    first = min(requests, key=lambda request: request.pk)
    older = Request.objects.filter(
        takes_turns_in(dataset.client_id, dataset.target), pk__lt=first.pk, started_at__gt=first.requested_at
    )
    suppliers = set(map(supplier_of, requests))
    came_back = [
        other for other in older.order_by("pk") if other.came_back and supplier_of(other) in suppliers
    ]
    return [*came_back, first]
