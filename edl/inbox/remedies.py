"""What people do about errors: fix, retry or discard them. The admin and the API both call these."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, ParamSpec, TypeVar

from django.db import OperationalError, connection

from edl.engine import steering
from edl.errors import Refused
from edl.inbox.groups import WHOLE, errors_of
from edl.inbox.mending import replace_value, set_values
from edl.inbox.settling import record, settle, skip_lines
from edl.models import Cause, Line, Request
from edl.states import Move, Status

P = ParamSpec("P")
T = TypeVar("T")

#: Lines or outputs in one transaction.
AT_ONCE = 2_000
_DEADLOCK, _TRIES = "40P01", 4
_DONE = {"retry": "Retried", "discard": "Discarded", "replace": "Fixed"}


@dataclass(frozen=True)
class Remedy:
    action: Literal["retry", "discard", "replace"]
    by: str
    #: For a replacement, after which the items are retried.
    old: str = ""
    new: str = ""


def _giving_way(function: Callable[P, T]) -> Callable[P, T]:
    """A load may be marking the same Lines in another order. The database then undoes one of the two."""

    @wraps(function)
    def again(*args: P.args, **kwargs: P.kwargs) -> T:
        for _ in range(_TRIES - 1):
            try:
                return function(*args, **kwargs)
            except OperationalError as error:
                if getattr(error.__cause__, "sqlstate", "") != _DEADLOCK or connection.in_atomic_block:
                    raise
        return function(*args, **kwargs)

    return again


@_giving_way
def retry_line(line: Line, by: str, values: Mapping[str, str] | None = None) -> Request:
    """Run a Line in Error again, a rejected item perhaps with these values, by the input's field names."""
    with steering.while_open(line.request_id, "processed again") as locked:
        lines = _still_open(locked, line)
        if values and not line.single:
            raise Refused(f"{line} is a batch that failed as a whole. Mend the cause, and retry it.")
        changes = set_values(locked, line, values) if values else {}
        record(locked, by, "Fixed" if changes else "Retried", line.size - line.cursor, [line.pk], changes)
        steering.retry(locked, lines)
    return locked


@_giving_way
def discard_line(line: Line, by: str) -> Request:
    with steering.while_open(line.request_id, "discarded") as locked:
        record(locked, by, "Discarded", skip_lines(locked, _still_open(locked, line)), [line.pk])
        settle(locked, discarded=True)
    return locked


def _still_open(locked: Request, line: Line) -> Any:
    lines = Line.objects.filter(pk=line.pk, status=Status.ERROR)
    if locked.dry_run or not lines.exists():
        raise Refused(f"{line} is not an open error. Someone may have dealt with it already.")
    return lines


def portions(cause: Cause) -> Iterator[tuple[int, int]]:
    """The first and last id of each portion of the Lines or outputs that are open now."""
    if cause.kind in WHOLE:
        yield 0, 0
        return
    last = 0
    while pks := list(
        errors_of(cause).filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:AT_ONCE]
    ):
        yield pks[0], (last := pks[-1])


@_giving_way
def apply_to_portion(remedy: Remedy, request: int, digest: int, first: int, last: int) -> int:
    """Return how many items, outputs or Requests it reached. What is no longer open is passed over."""
    causes = Cause.objects.filter(request=request, digest=digest)
    if not causes.exists():
        return 0
    with steering.while_open(request, _DONE[remedy.action].lower()) as locked:
        if (cause := causes.first()) is None:
            return 0
        errors = errors_of(cause).filter(pk__range=(first, last))
        if cause.kind in (Cause.Kind.ITEM, Cause.Kind.LINE):
            return _to_lines(remedy, locked, cause, errors)
        size = 1 if cause.kind in WHOLE else errors.count()
        if size:
            record(locked, remedy.by, _DONE[remedy.action], size)
            (_to_request if cause.kind in WHOLE else _to_outputs)(remedy, locked, errors)
        return size


def _to_request(remedy: Remedy, locked: Request, _: Any) -> None:
    (steering.discard_request if remedy.action == "discard" else steering.reprocess_request)(locked)


def _to_outputs(remedy: Remedy, locked: Request, outputs: Any) -> None:
    if remedy.action == "discard":
        steering.move_failed_outputs(locked, outputs, Move.DISCARD)
        settle(locked, discarded=True)
    else:
        steering.retry(locked, Line.objects.none(), outputs)


def _to_lines(remedy: Remedy, locked: Request, cause: Cause, lines: Any) -> int:
    changes = {}
    if remedy.action == "replace":
        column, pks = replace_value(locked, lines, cause.field, remedy.old, remedy.new)
        lines, changes = Line.objects.filter(pk__in=pks), {column: [remedy.old, remedy.new]}
    sizes = {pk: size - cursor for pk, size, cursor in lines.values_list("pk", "size", "cursor")}
    if sizes:
        record(locked, remedy.by, _DONE[remedy.action], sum(sizes.values()), list(sizes), changes)
        if remedy.action == "discard":
            skip_lines(locked, lines)
            settle(locked, discarded=True)
        else:
            steering.retry(locked, lines)
    return sum(sizes.values())
