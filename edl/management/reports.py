"""Printing how a Request went: its response, its holds and, for a dry run, what it would do."""

from collections.abc import Iterator
from typing import Any

from edl.engine.rehearsals import ACTIONS, changes_by_action, holds_of, rejects_of
from edl.models import Request

SHOWN = 20
_VALUE_CHARACTERS, _FIELDS = 60, 12


def hold_lines(request: Request) -> Iterator[str]:
    for hold in holds_of(request):
        yield f"{'It would be held' if request.dry_run else 'Held'}: {hold['reason']}"
        yield from (f"  {line}" for line in hold["evidence"])


def rehearsal_lines(request: Request) -> Iterator[str]:
    if "changes" not in request.report:
        return
    counts = request.counts | {"removed": request.removed}
    yield "Counts: " + ", ".join(f"{n:,} {name}" for name, n in counts.items() if n or name == "read")
    if fields := request.report["fields"]:
        yield "Fields that would change: " + ", ".join(f"{name} in {n:,}" for name, n in fields.items())
    noun = request.reading.get("noun", "Item")
    for action, total, changes in changes_by_action(request):
        yield _heading(ACTIONS[action], total)
        for change in changes[:SHOWN]:
            where = f" ({noun.lower()} {change['position']})" if change["position"] else ""
            values = spelt_fields(action, change["fields"])
            yield f"  {change['key']}{where}{': ' if values else ''}{values}"
    if request.rejected:
        yield _heading("Reject", request.rejected)
        yield from (f"  {message}" for message in rejects_of(request, SHOWN))
    yield from hold_lines(request)


def spelt_fields(action: str, fields: dict[str, dict[str, Any]]) -> str:
    sides = {"update": ("before", "after"), "delete": ("before",), "remove": ("before",)}.get(
        action, ("after",)
    )
    parts = [f"{name} {' -> '.join(_spelt(both[side]) for side in sides)}" for name, both in fields.items()]
    return ", ".join(parts[:_FIELDS]) + (f", and {len(parts) - _FIELDS:,} more" if parts[_FIELDS:] else "")


def _heading(label: str, total: int) -> str:
    return f"{label}: {total:,}" + (f", of which {SHOWN} are shown" if total > SHOWN else "")


def _spelt(text: str | None) -> str:
    if text is None:
        return "empty"
    return f'"{text[:_VALUE_CHARACTERS]}{"…" if len(text) > _VALUE_CHARACTERS else ""}"'
