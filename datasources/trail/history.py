"""A record's changes, each with its values before and after.

History keeps only earlier values, so the later ones are worked out by walking back from the record as it is.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from datasources.datasets.table import DatasetTable
from datasources.models import Change
from datasources.safety.editing import Edit, lock_origin
from edl.data.cells import from_json
from edl.models import Request

#: A record's values as text, by field.
Values = Mapping[str, str | None]
#: A Request's id and a position in it. Both are None after a change from outside Loadbay.
Author = tuple[int | None, int | None]

CREATE, UPDATE, DELETE, REMOVE, OUTSIDE = "create", "update", "delete", "remove", "outside"
LOCK, UNLOCK = "lock", "unlock"
_STEP = 200


@dataclass(frozen=True)
class Event:
    action: str
    request: int | None = None
    position: int | None = None
    at: datetime | None = None
    fields: dict[str, dict[str, str | None]] = field(default_factory=dict)
    #: False where a later change from outside may have replaced the values that are given as `after`.
    certain: bool = True
    #: The fields that were locked or unlocked.
    locks: list[str] = field(default_factory=list)


def events(table: DatasetTable, key: str, now: Values | None, last: Author) -> Iterator[Event]:
    """The newest first. `now` is None for a record that is not there."""
    names = {str(each.pk): name for name, each in table.fields.items()}
    state, author, doubtful = now, last, set[str]()

    def beginning() -> Event:
        if author[0] is None or state is None:
            return Event(OUTSIDE)
        fields = {name: {"before": None, "after": text} for name, text in state.items() if text is not None}
        return Event(CREATE, *author, fields=fields, certain=not doubtful)

    for change in _changes(table, key):
        before = {names[id]: text for id, text in from_json(change.before).items() if id in names}
        if state is None:
            unbroken = change.deleted
        else:
            unbroken = not change.deleted and author == (change.request_id, change.position)
        if not unbroken and (state is not None or not change.deleted):
            yield beginning()
            if author[0] is not None or state is None:
                # It was made anew, or is gone, with no deletion in the history.
                yield from [Event(OUTSIDE)] if state is not None and not change.deleted else ()
                state = {}
            doubtful = set(table.fields)
        if change.deleted:
            action, state, doubtful = DELETE if change.position else REMOVE, {}, set()
        else:
            action, state = UPDATE, state or {}
        fields = {name: {"before": text, "after": state.get(name)} for name, text in before.items()}
        yield Event(
            action, change.request_id, change.position, change.changed_at, fields, doubtful.isdisjoint(before)
        )
        state = {name: before.get(name, state.get(name)) for name in table.fields}
        author = change.earlier_request, change.earlier_position
        doubtful.difference_update(before)
    if state is not None:
        yield beginning()


def lock_events(table: DatasetTable, key: str) -> Iterator[Event]:
    """The newest first."""
    names = {each.pk: name for name, each in table.fields.items()}
    edits = Request.objects.filter(origin=lock_origin(table.dataset, key)).order_by("-pk")
    for pk, at, pinned in edits.values_list("pk", "executed_at", "pinned").iterator(_STEP):
        for action in (LOCK, UNLOCK):
            if at and (
                locks := [names[id] for id in pinned[Edit.verb].get(f"{action}ed", ()) if id in names]
            ):
                yield Event(action, pk, at=at, locks=locks)


def _changes(table: DatasetTable, key: str) -> Iterator[Change]:
    rows = rest = Change.objects.filter(dataset=table.dataset, key=key).order_by("-pk")
    while some := list(rest[:_STEP]):
        yield from some
        rest = rows.filter(pk__lt=some[-1].pk) if len(some) == _STEP else rows.none()
