"""Dry runs: a Request that takes the real path, with a processor that writes and sends nothing.

Its processor's results are notes of what would change, `{"fields": {name: count}, "changes": [...]}`.
"""

import math
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from edl.errors import Refused
from edl.inputs.locations import storage_locations
from edl.models import Request

SHOWN_CHANGES = 200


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


def apply_dry_run(request: Request, *, submitted_by: str = "", wake: bool = True) -> Request:
    """Submit a dry run's input in earnest. Asking again returns the same Request."""
    from edl.engine.submission import submit

    if not request.dry_run or not request.reading or request.executed_at is None:
        raise Refused(f"{request} is not a dry run that has ended with its input read.")
    if request.process.has_input and not request.input_reference:
        raise Refused(f"The input of {request} is no longer stored. Submit it again.")
    location = storage_locations[request.storage_location]()
    with location.local(request.input_reference) if request.input_reference else nullcontext() as path:
        applied = submit(
            request.process,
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
            remembered=request.remembered,
            pinned=request.pinned,
            wake=wake,
        )
    Request.objects.filter(pk=request.pk).update(report=request.report | {"applied_as": applied.pk})
    return applied
