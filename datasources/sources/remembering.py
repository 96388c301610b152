"""What a source learns from its inputs, for later ones whose own values do not decide."""

from datasources.models import Source
from edl.data.types import WHOLE_INPUT
from edl.models import Request

_OF_FIELDS, _OF_INPUTS = ("decimal_mark", "date_order"), ("charset", "separator")


def remember(source: Source, request: Request) -> None:
    """The source's row must be locked. An older Request that ends late only fills gaps."""
    found = {
        field: {name: convention[name] for name in _OF_FIELDS if name in convention}
        for field, convention in request.reading.get("conventions", {}).items()
    }
    used = request.reading.get("used", {})
    # Unicode is always recognised, and plain ASCII passes for it, so that says nothing of later files.
    found[WHOLE_INPUT] = {
        name: used[name] for name in _OF_INPUTS if used.get(name) and not used[name].lower().startswith("utf")
    }
    found = {field: learnt for field, learnt in found.items() if learnt}
    older, newer = (
        (source.remembered, found) if request.pk >= source.remembered_from else (found, source.remembered)
    )
    merged = {field: older.get(field, {}) | newer.get(field, {}) for field in older | newer}
    Source.objects.filter(pk=source.pk).update(
        remembered=merged, remembered_from=max(request.pk, source.remembered_from)
    )
