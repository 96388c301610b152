"""Undo: a Request that takes back another's creates, updates and removals."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from datasources.datasets import tags
from datasources.datasets.retyping import require_earlier_type
from datasources.models import Dataset
from datasources.safety import undo_items
from datasources.safety.corrections import Correction
from datasources.safety.standing import UNDO
from datasources.safety.undo_items import ACTION, DROPPED_TAGS, TAGS, UndoItems, keys_left
from datasources.safety.undo_items import left_alone as left_alone
from edl.data.batches import Batch
from edl.data.names import quoted
from edl.data.outcomes import Fate, Outcome
from edl.data.types import Input
from edl.engine.submission import submit
from edl.errors import Refused, Unavailable
from edl.models import Request
from edl.registry import register
from edl.states import Stage


def undo(request: Request, *, dry_run: bool = False, by: str = "", wake: bool = True) -> list[Request]:
    """Submit an undo for each dataset that the Request changed. A dry run shows what it would do."""
    _require_history(request)
    require_earlier_type(request)
    if request.stage != Stage.DONE:
        raise Refused(f"{request} has not ended. Wait for it, or cancel it first.")
    if not (datasets := changed_datasets(request)):
        raise Refused(f"{request} has changed no dataset, so there is nothing to undo.")
    return [
        submit(
            Undo.process_for(dataset),
            organization=dataset.organization,
            name=f"Undo of {request}",
            submitted_by=by,
            origin=f"{UNDO}:{request.pk}",
            pinned={Undo.verb: request.pk},
            dry_run=dry_run,
            wake=wake,
        )
        for dataset in datasets
    ]


def changed_datasets(request: Request) -> list[Dataset]:
    """Also those that it left as they were, since what it supplied stands in the way of earlier undos."""
    counted = request.read - request.rejected - request.pending + request.removed
    # One that came back may have started over, and its counts with it.
    if request.dry_run or not (counted or request.came_back):
        return []
    return list(Dataset.objects.filter(pk__in=request.pinned.get("datasets", ())).exclude(table=""))


def _require_history(request: Request | None) -> Request:
    if request is None or request.history_purged_at:
        raise Refused(f"The history of {request or 'the Request'} has been purged, so it cannot be undone.")
    return request


@register("undo")
class Undo(Correction):
    label, verb, has_input = "Undo in", UNDO, False
    applies_edits = False  # What it restores is a stored value, whatever that looks like.

    def _undone(self) -> Request:
        return _require_history(Request.objects.filter(pk=self.request.pinned[self.verb]).first())

    def unwrap(self, source: Input) -> Iterator[dict[str, Any]]:
        # It holds its place in the queue meanwhile, so what it finds now still stands when it is applied.
        if first := self.request.ahead():
            raise Unavailable(f"Request {first} came first, and may change the same records.")
        yield from UndoItems(self.table, self.request, self._undone())
        self._undone()  # A purge may have begun meanwhile.

    def regroup(self, batches: Iterator[Batch], size: int) -> Iterator[Batch]:
        for batch in batches:
            deletes = batch.text(ACTION) == undo_items.DELETE
            yield replace(batch, data=batch.data.with_columns(delete=deletes))

    def stage(self, batch: Batch) -> Any:
        return batch, super().stage(_changing_values(batch))

    def process_batch(self, batch: Any) -> Outcome:
        items, staged = batch
        outcome, keys, actions = super().process_batch(staged), self.shape.keys(items), items.text(ACTION)
        outcome.mark(Fate.SKIPPED, items.positions.filter(actions == undo_items.LEAVE))
        outcome.mark(Fate.UNCHANGED, items.positions.filter(actions == undo_items.RETAG))
        left = actions.is_in([undo_items.LEAVE, undo_items.RESTORE_PART])
        pairs = zip(items.positions.filter(left), keys.filter(left), strict=True)
        changes = [{"action": "leave", "position": at, "key": key, "fields": {}} for at, key in pairs]
        outcome.results += [{"fields": {}, "changes": changes}] if changes else []
        if not self.request.dry_run and (tagged := items.text(TAGS).is_not_null()).any():
            keys, items = keys.filter(tagged), items.filter(tagged)
            rows = zip(keys, items.text(TAGS), items.text(DROPPED_TAGS), strict=True)
            self.change_tags(keys, {key: partial(_retagged, added, dropped) for key, added, dropped in rows})
        return outcome

    def supplied(self, applied: Batch) -> Iterable[tuple[Batch, pl.Series]]:
        return super().supplied(_changing_values(applied))

    def remark(self, results: Iterator[Any]) -> str:
        if not self.request.read:
            return "The Request had changed no record, and now counts as undone."
        left = list(keys_left(results))
        return f"Left alone, having been supplied again or changed since: {quoted(left)}." if left else ""


def _changing_values(items: Batch) -> Batch:
    return items.filter(~items.text(ACTION).is_in([undo_items.LEAVE, undo_items.RETAG]))


def _retagged(added: str, dropped: str | None, now: set[str]) -> set[str]:
    return (now - tags.split(dropped)) | tags.split(added)
