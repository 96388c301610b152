"""Saying in a sentence or two how a Request went, or what it waits for."""

from collections.abc import Sequence

from edl.data.names import quoted
from edl.engine import readiness
from edl.models import Request
from edl.states import Stage, Status


def items(number: int) -> str:
    return "1 item was" if number == 1 else f"{number:,} items were"


def summary(request: Request, failures: Sequence[str] = ()) -> str:
    if request.rejected:
        sentences = [f"{items(request.rejected)} rejected."]
    else:
        fates = ", ".join(f"{n:,} {fate}" for fate, n in request.counts.items() if n and fate != "read")
        sentences = [f"{items(request.read)} read: {fates}." if fates else "The input has no items."]
    if request.dry_run:
        sentences.insert(0, "Dry run, with nothing applied.")
    if request.removed:
        sentences.append(f"Records that the feed lacks: {request.removed:,} removed.")
    if keys := request.reading.get("duplicate_keys"):
        duplicates = request.reading["duplicates"]
        some = "" if len(keys) == duplicates else ", among them"
        noun = "duplicate key" if duplicates == 1 else "duplicate keys"
        sentences.append(f"The input has {duplicates:,} {noun}{some}: {quoted(keys)}.")
    return " ".join([*sentences, *failures])


def waiting_for(request: Request) -> str:
    """Why an unfinished Request is not going forward, or "" while it is."""
    if request.stage == Stage.DONE or request.parked:
        return request.parked
    if request.stage == Stage.WAIT and (ahead := request.ahead().first()):
        return f"Waiting for {ahead}, which came first and has the same target."
    for rows in (
        Request.objects.filter(pk=request.pk),
        readiness.unfinished_lines().filter(request=request),
        readiness.unfinished_outputs().filter(request=request),
    ):
        if cause := rows.filter(pauses__gt=0).values_list("error", flat=True).first():
            return f"Paused, and will be tried again: {cause}"
        # Due later, but not for an outage: it has raised Waiting.
        if cause := rows.exclude(due_at=None).values_list("error", flat=True).first():
            return cause
    return "Waiting for a worker." if request.status == Status.INITIAL else ""
