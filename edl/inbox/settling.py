"""Taking errors out of a Request without running them. Each function needs the Request locked."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from django.db.models import QuerySet

from edl.engine.counts import count
from edl.engine.error_lines import leave_error
from edl.engine.failures import failure_of
from edl.engine.stages import announce_end, verdict
from edl.engine.summaries import summary
from edl.errors import Refused
from edl.inbox.groups import WHOLE
from edl.models import Intervention, Request
from edl.processor import processor_for
from edl.states import Move, Status


def skip_lines(locked: Request, lines: QuerySet, **changes: object) -> int:
    """Void Lines in Error, and count their items as skipped."""
    items = leave_error(locked, lines, Move.DISCARD, key=None, fingerprint=None, marked=False, **changes)
    count(locked.pk, skipped=items)
    return items


def settle(locked: Request, *, discarded: bool) -> None:
    """Bring an ended Request's response in step with its counts, and end its Error if nothing is left."""
    locked.refresh_from_db()
    if locked.status != Status.ERROR or locked.causes.filter(kind__in=WHOLE).exists():
        return
    error, response = locked.error, summary(locked)
    with suppress(Refused):  # Its Process is no longer configured.
        error, response = verdict(processor_for(locked))
    row = Request.objects.filter(pk=locked.pk)
    if locked.causes.exists():
        row.update(error=error, failure=failure_of(error), response=response)
        return
    nothing_applied = discarded and locked.skipped == locked.read and not locked.removed
    row.move(Move.DISCARD if nothing_applied else Move.SETTLE, error="", failure="", response=response)
    locked.refresh_from_db()
    announce_end(locked)


def record(
    locked: Request,
    by: str,
    action: str,
    size: int,
    lines: Sequence[int] = (),
    changes: Mapping[str, Sequence[str | None]] | None = None,
) -> None:
    Intervention.objects.create(
        request=locked,
        by=by[:200],
        action=action,
        size=size,
        lines=list(lines),
        first_line=min(lines, default=0),
        last_line=max(lines, default=0),
        changes={
            field: [text and text[:1000].replace("\0", "␀") for text in pair]
            for field, pair in (changes or {}).items()
        },
    )
