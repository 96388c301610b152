"""What a source learns from its inputs, for later ones whose own values do not decide."""

from typing import Any

from datasources.models import Source
from edl.data.types import WHOLE_INPUT
from edl.models import Request
from edl.states import Stage

Spellings = dict[str, dict[str, Any]]

_OF_FIELDS, _OF_INPUTS = ("decimal_mark", "date_order"), ("charset", "separator")


def remember(source: Source, request: Request) -> None:
    """The source's row must be locked. An older Request that ends late only fills gaps."""
    older, newer = source.remembered, _shown_by(request)
    Source.objects.filter(pk=source.pk).update(
        remembered=_merged(older, newer) if request.pk >= source.remembered_from else _merged(newer, older),
        remembered_from=max(request.pk, source.remembered_from),
    )


def recall(source_id: str, request: Request) -> None:
    """Inputs that were queued together are read as if each had come after the last one ended."""
    # Read first: one that ends in between is then in the source's row.
    sending = list(Request.objects.filter(origin=request.origin, stage=Stage.DELIVER).order_by("pk"))
    if source := Source.objects.filter(pk=source_id).first():
        request.remembered = source.remembered
        for earlier in sending:
            request.remembered = _merged(request.remembered, _shown_by(earlier))


def _shown_by(request: Request) -> Spellings:
    found = {
        field: {name: convention[name] for name in _OF_FIELDS if name in convention}
        for field, convention in request.reading.get("conventions", {}).items()
    }
    used = request.reading.get("used", {})
    # Unicode is always recognised, and plain ASCII passes for it, so that says nothing of later files.
    found[WHOLE_INPUT] = {
        name: used[name] for name in _OF_INPUTS if used.get(name) and not used[name].lower().startswith("utf")
    }
    return {field: learnt for field, learnt in found.items() if learnt}


def _merged(older: Spellings, newer: Spellings) -> Spellings:
    return {field: older.get(field, {}) | newer.get(field, {}) for field in older | newer}
