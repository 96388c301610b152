"""Working out, from one record's history, how to take back what a Request did to it."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

#: A record's values as text, by Field id and without its nulls. None for a record that is not there.
State = dict[str, str] | None


class Step(NamedTuple):
    """A Change row."""

    request: int
    earlier_request: int | None
    deleted: bool
    before: dict[str, str | None]
    earlier_tags: str | None


@dataclass(frozen=True)
class Rewind:
    #: The fields to set, nulls included, or None to delete the record.
    values: dict[str, str | None] | None
    tags: str | None = None


def rewind(
    request: int, history: Sequence[Step], now: State, last_request: int | None, undos: Container[int]
) -> Rewind | None:
    """None if the record is no longer as the Request left it.

    Changes since that cancel out do not count, nor does what one of the `undos` has taken back already.
    """
    own = [index for index, step in enumerate(history) if step.request == request]
    if own:
        mine, later = history[own[0] : own[-1] + 1], history[own[-1] + 1 :]
        if any(step.earlier_request == request for step in history[: own[0]]):
            return None  # It made the record in an earlier turn, and another Request came between.
    else:
        first = next((i for i, step in enumerate(history) if step.earlier_request == request), len(history))
        mine, later = history[:0], history[first:]
    # A change from outside Loadbay leaves no earlier values, so nothing can be known across it.
    unbroken = all(step.earlier_request for step in later) and (now is None or last_request is not None)
    if not unbroken or any(step.request != request for step in mine):
        return None
    if later[0].earlier_request == request if later else now is not None and last_request == request:
        if later and now is None and not later[-1].deleted:
            return None
        left = _before(later, now)
    elif mine and mine[-1].deleted:
        left = None
    else:
        return None
    was = None if not mine or mine[0].earlier_request == request else _before(mine, left) or {}
    if left != now:
        undone = last_request in undos or any(s.request in undos or s.earlier_request in undos for s in later)
        if not undone or not _lies_between(now, left, was):
            return None
    if was is None:
        return Rewind(None)
    fields = {*was, *(now or ())}
    values = {field: was.get(field) for field in fields if now is None or was.get(field) != now.get(field)}
    return Rewind(values, mine[0].earlier_tags)


def _lies_between(state: State, one: State, other: State) -> bool:
    """Whether each of its fields is as in one of the two."""
    if state is None or one is None or other is None:
        return state == other
    return all(state.get(field) in (one.get(field), other.get(field)) for field in state | one | other)


def _before(steps: Sequence[Step], state: State) -> State:
    for step in reversed(steps):
        merged = step.before if step.deleted else {**(state or {}), **step.before}
        state = {field: text for field, text in merged.items() if text is not None}
    return state
