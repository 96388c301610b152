"""Which Requests have been undone in a dataset."""

from datasources.models import Dataset
from edl.engine.turns import takes_turns_in
from edl.models import Request
from edl.states import Stage, Status

#: In an undo's `Request.pinned`: the id of the Request that it takes back.
UNDO = "undo"


def undos_in(dataset: Dataset) -> list[Request]:
    """Those that have run, the newest first."""
    undos = Request.objects.filter(
        takes_turns_in(dataset.client_id, dataset.target), origin__startswith=f"{UNDO}:", dry_run=False
    )
    return list(undos.exclude(started_at=None).defer("reading").order_by("-pk"))


def undone_by(undos: list[Request], by_now: int | None = None) -> dict[int, Request]:
    """For each Request that is undone, its latest undo. `by_now` is one that counts as undone already.

    An undo that was cancelled, or has been undone itself, does not count.
    """
    undone: dict[int, Request] = {}
    for undo in undos:
        ended = undo.stage == Stage.DONE and undo.status != Status.VOIDED
        if ended and undo.pk not in undone and undo.pk != by_now:
            undone.setdefault(undo.pinned[UNDO], undo)
    return undone
