"""Dry runs: a Request that takes the real path, with a processor that writes and sends nothing.

Its processor's results are notes of what would change, `{"fields": {name: count}, "changes": [...]}`.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import Any

from edl.errors import Refused
from edl.inputs.locations import storage_locations
from edl.models import Request
from edl.states import Stage, Status

SHOWN_CHANGES = 200
ACTIONS = {
    "update": "Update",
    "create": "Create",
    "delete": "Delete",
    "remove": "Remove, as the feed lacks them",
    "leave": "Leave alone, having been supplied again or changed since",
}


def report_of(notes: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """How many records each field would change in, and the first changes of each action."""
    fields: Counter[str] = Counter()
    actions: Counter[str] = Counter()
    changes = []
    for note in notes:
        fields.update(note["fields"])
        for change in note["changes"]:
            actions[change["action"]] += 1
            if actions[change["action"]] <= SHOWN_CHANGES:
                changes.append(change)
    return {
        "fields": dict(fields),
        "changes": sorted(changes, key=lambda change: change["position"] or math.inf),
    }


def changes_by_action(request: Request) -> Iterator[tuple[str, int, list[dict[str, Any]]]]:
    """Each action of a dry run's report, with how many records it is for and the first of them."""
    totals = (request.updated, request.created, request.deleted, request.removed, request.skipped)
    for action, total in zip(ACTIONS, totals, strict=True):
        if changes := [change for change in request.report["changes"] if change["action"] == action]:
            yield action, max(total, len(changes)), changes


def rejects_of(request: Request, limit: int) -> list[str]:
    """The messages of a dry run's first rejected items."""
    rejects = request.lines.filter(single=True, status=Status.VOIDED).order_by("position")
    return list(rejects.values_list("error", flat=True)[:limit])


def holds_of(request: Request) -> list[dict[str, Any]]:
    """What holds the Request, would hold it, or did until it was released."""
    return request.report.get("holds", []) if request.held or request.dry_run or request.released_by else []


def can_apply(request: Request) -> bool:
    return _is_complete(request) and "applied_as" not in request.report


def _is_complete(request: Request) -> bool:
    ended = request.dry_run and request.stage == Stage.DONE and request.status != Status.VOIDED
    return ended and "changes" in request.report


def apply_dry_run(request: Request, *, submitted_by: str = "", wake: bool = True) -> Request:
    """Submit a dry run's input in earnest. Asking again returns the same Request."""
    from edl.engine.submission import submit
    from edl.processor import processor_for

    if not _is_complete(request):
        raise Refused(f"{request} cannot be applied. Only a dry run that has run to its end can.")
    if applied := Request.objects.filter(pk=request.report.get("applied_as")).first():
        return applied
    if request.process.has_input and not request.input_reference:
        raise Refused(f"The input of {request} is no longer stored. Submit it again.")
    location = storage_locations[request.storage_location]()
    with location.local(request.input_reference) if request.input_reference else nullcontext() as path:
        applied = submit(
            processor_for(request).in_earnest(),
            path,
            organization=request.organization,
            name=request.input_name or "input",
            content_type=request.input_type,
            format=request.format,
            format_options=request.format_options,
            context=request.context,
            idempotency_key=f"dry run {request.pk}",
            submitted_by=submitted_by,
            origin=request.origin,
            pinned=request.pinned,
            wake=wake,
        )
    Request.objects.filter(pk=request.pk).update(report=request.report | {"applied_as": applied.pk})
    return applied
