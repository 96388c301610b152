"""Finding the fields that a pipe names, but that neither this input nor an earlier one has given it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches

import polars as pl

from connectors.models import SeenFields
from connectors.pipes.base import Need, Step
from connectors.pipes.loading import Loading
from connectors.pipes.paths import may_be_path, path_key, roots
from connectors.running.flows import Flow
from connectors.running.plans import Place, Plan
from edl.data.batches import Batch
from edl.data.columns import cells_of, spelling
from edl.data.names import folded, quoted
from edl.errors import BadInput, Refused
from edl.values import Convention

#: How many fields, and how many paths, are remembered of a connector's inputs beyond those that it names.
_MOST_REMEMBERED = 5000
#: From this likeness on, an optional field's name counts as a misspelling of another.
_MISSPELT = 0.8


@dataclass(frozen=True)
class Missing:
    place: Place
    need: Need
    advice: str

    @property
    def refusal(self) -> Refused:
        sentence = f'No field "{self.need.name}" has ever reached this pipe.'
        return self.place.refusal(f"{self.need.option}: {sentence} {self.advice}".strip())


class FieldCheck:
    """`fields` and `paths` are those of the input at hand. `seen` holds those of the earlier ones."""

    def __init__(self, plan: Plan, seen: SeenFields, fields: Collection[str], paths: Collection[str]) -> None:
        self.plan, self.seen, self.fields = plan, seen, fields
        self.known = {folded(name): name for name in (*seen.fields, *fields)}
        self.paths = {*seen.paths, *paths}
        self.made = set(seen.made)

    def missing(self, flows: Iterable[Flow], *, reached_only: bool) -> list[Missing]:
        """The flows are looked at only while a field is in doubt, since a pipe in Python may yet make it.

        With `reached_only`, a pipe that no item reaches lacks nothing.
        """
        doubted = [pair for pair in self.plan.needs if self._is_in_doubt(*pair)]
        arriving: dict[Place, dict[str, None]] = {}
        for flow in flows if doubted else ():
            for place, need in list(doubted):
                batch = flow.inputs[place]
                if cells_of(batch, need.name).present.any():
                    self.made.add(_made_key(place, need.name))
                    doubted.remove((place, need))
                elif not batch.deletes.all():
                    arriving.setdefault(place, {}).update(dict.fromkeys(batch.fields))
                    if need.optional and not self._is_mistaken(place, need, arriving[place]):
                        doubted.remove((place, need))
            if not doubted:
                break
        found = []
        for place, need in doubted:
            if place in arriving or not (reached_only or place.follows_python):
                others = arriving.get(place, {})
                if not need.optional or self._is_mistaken(place, need, others):
                    found.append(Missing(place, need, self._advice(place, need.name, others)))
        return found

    def check_header(self) -> None:
        """Refuse an input without items whose header is not that of this connector's inputs."""
        own = {folded(name) for name in self.fields}

        def is_there(names: Iterable[str]) -> bool:
            return any(folded(field) in own for name in names for field in (name, *roots(name)))

        listed = f"Its fields are: {quoted(self.fields)}."
        for place in self.plan.of(Loading):
            for field in () if place.follows_python else place.pipe.table(self.plan.organization).key:
                if (sources := place.rests_on(field)) and not is_there(sources):
                    raise BadInput(f"The input has no key field {quoted([min(sources, key=len)])}. {listed}")
        named = [name for place, need in self.plan.needs for name in place.rests_on(need.name)]
        if (expected := [*named, *self.seen.fields]) and not is_there([*expected, *self.plan.fields]):
            raise BadInput(f"The input has none of the fields {quoted(dict.fromkeys(expected))}. {listed}")

    def remember(self) -> None:
        """Store what is new. A connector's runs take turns, so no other does this meanwhile."""
        seen, named = self.seen, {path_key(name) for name in self.plan.uses.types}

        def bounded(old: list[str], now: Iterable[str]) -> list[str]:
            earlier = set(map(folded, old))
            names = [*old, *sorted(name for name in now if folded(name) not in earlier)]
            return [name for at, name in enumerate(names) if at < _MOST_REMEMBERED or path_key(name) in named]

        new = bounded(seen.fields, self.fields), bounded(seen.paths, self.paths), sorted(self.made)
        if new != (seen.fields, seen.paths, seen.made):
            seen.fields, seen.paths, seen.made = new
            seen.save()

    def _is_in_doubt(self, place: Place, need: Need) -> bool:
        if self._reaches(place, need.name) or self._may_have_come(place, need):
            return False
        return not need.optional or place.follows_python or self._is_mistaken(place, need, ())

    def _reaches(self, place: Place, name: str) -> bool:
        trace = place.trace(name)
        if trace.made or any(folded(source) in self.known for source in trace.names):
            return True
        if place.follows_python and _made_key(place, name) in self.made:
            return True
        if may_be_path(name) and not any(t.names or t.made for t in map(place.trace, roots(name))):
            return False
        return any(map(self._has_path, trace.names))

    def _has_path(self, path: str) -> bool:
        """A path into a field that only earlier inputs had counts, unless they were looked into."""
        outer = [root for root in roots(path) if folded(root) in self.known]
        return any(path_key(path) in self.paths or path_key(root) not in self.paths for root in outer)

    def _may_have_come(self, place: Place, need: Need) -> bool:
        """Whether it may have come in a run of which only the input's own fields are known."""
        if (revision := self.seen.unexamined) is None:
            return False
        paths = place.trace(need.name).names
        nested = any(folded(root) in self.known for path in paths for root in roots(path))
        earlier = Plan(revision.descriptor, self.plan.organization).needs
        named_then = any((p.label, n.name) == (place.label, need.name) for p, n in earlier)
        return named_then and (nested or place.follows_python)

    def _is_mistaken(self, place: Place, need: Need, arriving: Collection[str]) -> bool:
        """Whether an optional field was renamed or dropped on its way, or its name is misspelt."""
        if not place.trace(need.name).names:
            return True
        named = [other.name for at, other in self.plan.needs if at is place]
        others = [name for name in self._reaching(place, arriving) if not spelling(named, name)]
        unnumbered = [name for name in others if _without_digits(name) != _without_digits(need.name)]
        return bool(_nearest(need.name, unnumbered, _MISSPELT))

    def _advice(self, place: Place, name: str, arriving: Collection[str]) -> str:
        others = self._reaching(place, arriving)
        for other in others:
            if (trace := place.trace(other)).unchanged and spelling(trace.names, name):
                return f'An earlier pipe renames it to "{other}".'
        root = next((root for root in roots(name) if spelling(others, root)), "")
        for source in place.trace(root).names if root else ():
            start = f"{path_key(source)}."
            others += [f"{root}.{path.removeprefix(start)}" for path in self.paths if path.startswith(start)]
        nearest = _nearest(name, others, 0)
        return f'The nearest name is "{nearest}".' if nearest else ""

    def _reaching(self, place: Place, arriving: Collection[str]) -> list[str]:
        """The names that a pipe could use."""
        made = Batch.of_columns({name: pl.Series(dtype=pl.String) for name in self.known.values()}, [])
        step = Step(lambda _: Convention(), organization=self.plan.organization)
        for earlier in reversed(list(place.upstream())):
            made = earlier.pipe.process_batch(made, step) if earlier.pipe.predictable else made
        members = sorted({path.rpartition(".")[2] for path in self.paths})
        names = {folded(name): name for name in (*members, *arriving, *made.fields)}
        return [
            name
            for name in names.values()
            if self._reaches(place, name) or (place.follows_python and name in arriving)
        ]


def _made_key(place: Place, name: str) -> str:
    return f"{place.label}: {folded(name)}"


def _nearest(name: str, others: Iterable[str], likeness: float) -> str:
    by_fold = {folded(other): other for other in others}
    return next((by_fold[fold] for fold in get_close_matches(folded(name), by_fold, 1, likeness)), "")


def _without_digits(name: str) -> str:
    """`image2` is no misspelling of `image1`."""
    return "".join(character for character in folded(name) if not character.isdigit())
