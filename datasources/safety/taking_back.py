"""Taking back what Requests did to one record, as far as no later Request has supplied the same."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from datasources.datasets import tags
from datasources.safety.later_supplies import Supplied
from datasources.safety.rewinding import Rewind, State, Step, rewind
from edl.data.supplies import Scope


class Retagged(NamedTuple):
    """A record's tags before a Request's first change to them, and after its last."""

    before: frozenset[str]
    after: frozenset[str]


@dataclass(frozen=True)
class Undoing:
    """What holds for all the records of one undo."""

    request: int
    #: Each field's id, by name.
    ids: Mapping[str, str]
    in_scope: Callable[[Scope, Mapping[str, str]], bool]
    #: Whether a record's parent has had its children replaced since the Request with this id.
    is_replaced: Callable[[int, Mapping[str, str]], bool]


class Undone(NamedTuple):
    request: int
    supplier: str
    #: The ids of the fields that have been retyped since. History has their values in the earlier type.
    retyped: Collection[str]
    #: The ids of the undos that may have taken back some of it already.
    undos: Collection[int]


@dataclass
class Record:
    """A record as the undo will leave it. Each call of `take_back` moves it one Request back."""

    state: State
    tags: frozenset[str]
    last_request: int | None
    history: list[Step]
    supplies: Sequence[Supplied]

    def take_back(self, undoing: Undoing, undone: Undone, retagged: Retagged | None) -> bool:
        """Return whether anything of what the Request did is left alone."""
        later = [supplied for supplied in self.supplies if undone.request in supplied.after]
        way = rewind(undone.request, self.history, self.state, self.last_request, undone.undos)
        own = next((step for step in self.history if step.request == undone.request), None)
        created = (self.last_request == undone.request and not own) or any(
            step.earlier_request == undone.request and (not own or step is own) for step in self.history
        )
        if retagged:
            earlier = retagged.before
        else:
            earlier = frozenset() if created or not own else tags.split(own.earlier_tags)
        if way is None:
            left = bool(own or created or self.last_request is None)
        else:
            left = not self._restore(undoing, undone, way, later, earlier)
        if self.state is None:
            return left or (way is None and retagged is not None)
        if earlier == self.tags and not retagged:
            return left
        suppliers = _suppliers(retagged.before ^ retagged.after) if retagged else set()
        # Without a TagChange, as from an earlier version, the history still shows a new claim or mark.
        claimed = undone.supplier not in earlier or tags.missed_by(undone.supplier) in self.tags - earlier
        if created or (own and not retagged and claimed):
            suppliers.add(undone.supplier)
        if any(step.deleted and step.request == undone.request for step in self.history):
            suppliers |= _suppliers(earlier)  # It made the record anew, without the other suppliers' claims.
        for supplier in suppliers:
            kept = self._retag(supplier, earlier, later, values_stay=left)
            left = left or (kept and retagged is not None)
        return left

    def _restore(
        self,
        undoing: Undoing,
        undone: Undone,
        way: Rewind,
        later: Sequence[Supplied],
        earlier: frozenset[str],
    ) -> bool:
        """Return whether all of it could be restored."""
        items = [supplied for supplied in later if not supplied.scope]
        if way.values is None:
            if self.state is not None and items:
                return False
            self._change(undoing, None)
            return True
        if not set(undone.retyped).isdisjoint(way.values):
            return False
        restored = {id: text for id, text in ((self.state or {}) | way.values).items() if text is not None}
        returns = self.state is None or any(tags.is_mark(tag) for tag in self.tags - earlier)
        lacking = [supplied.scope for supplied in later if supplied.scope] if returns else []
        claims = {tag for tag in earlier if tags.is_claim(tag)}
        withdrawn = {scope.supplier for scope in lacking if not scope.field}
        if any(scope.field and undoing.in_scope(scope, restored) for scope in lacking):
            return False
        if (claims and claims <= withdrawn) or (self.state is None and items):
            return False
        if self.state is None:
            if undoing.is_replaced(undone.request, restored):
                return False
            # Only a record that comes back gets its earlier locks. They may have been taken off since.
            self._change(undoing, restored)
            self.tags = (tags.split(way.tags) | earlier) - withdrawn
            return True
        stay = {
            id
            for supplied in items
            for name in supplied.fields
            if (id := undoing.ids.get(name)) in way.values
            and not (supplied.heeds_locks and tags.lock_on(int(id)) in self.tags)
        }
        latest = {id: text for id, text in self.state.items() if id in stay}
        self._change(undoing, {id: text for id, text in restored.items() if id not in stay} | latest)
        return not stay

    def _change(self, undoing: Undoing, state: State) -> None:
        """As the table will, note the change in the history."""
        if state == self.state:
            return
        if (had := self.state) is not None:
            fields = had if state is None else [id for id in had | state if had.get(id) != state.get(id)]
            before = {id: had.get(id) for id in fields}
            self.history.append(
                Step(undoing.request, self.last_request, state is None, before, tags.spelt(self.tags))
            )
        self.state, self.last_request = state, None if state is None else undoing.request
        self.tags = frozenset() if state is None else self.tags

    def _retag(
        self, supplier: str, earlier: frozenset[str], later: Sequence[Supplied], values_stay: bool
    ) -> bool:
        """Put back one supplier's claim or mark. Return whether something later stands in the way."""
        own = {supplier, tags.missed_by(supplier)}
        theirs = [supplied for supplied in self.supplies if supplied.supplier == supplier]
        since = [supplied for supplied in theirs if supplied in later]
        # The mark goes with the value of the mark field.
        marked = values_stay and tags.missed_by(supplier) in earlier | self.tags
        if marked or any(not supplied.scope for supplied in since):
            return True
        wanted = earlier & own
        if since:  # Its full feed has lacked the record, so no claim comes back.
            wanted = (self.tags & own) - ({supplier} - earlier)
        elif theirs and not theirs[-1].scope and tags.missed_by(supplier) not in earlier:
            wanted |= self.tags & {supplier}
        had, self.tags = self.tags, (self.tags - own) | wanted
        if supplier in had - self.tags and not any(map(tags.is_claim, self.tags)):
            self._hand_back(supplier, earlier, later)
        return bool(since)

    def _hand_back(self, supplier: str, earlier: frozenset[str], later: Sequence[Supplied]) -> None:
        """Only this claim kept the record when others dropped it. Their next full feed removes it."""
        claimed = earlier | {supplied.supplier for supplied in later if not supplied.scope}
        dropped = {supplied.supplier for supplied in later if supplied.scope and not supplied.scope.field}
        self.tags |= (dropped & claimed) - {supplier} - _suppliers(self.tags)


def _suppliers(some: Collection[str]) -> set[str]:
    return {tags.named_in(tag) for tag in some if not tags.is_lock(tag)}
