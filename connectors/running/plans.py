"""A stored descriptor as one list of pipes, and what can be known of it before any item is seen."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from connectors.pipes.base import Need, Passing, Pipe, Sending, Trace, pipes
from connectors.pipes.loading import Loading
from connectors.pipes.reshaping import Explode, Group
from connectors.pipes.routing import Keep, Split, Terminal
from connectors.running.input_keys import KeyInInput
from connectors.running.nested import Uses
from datasources.loader.tables import Table
from edl.data.columns import spelling
from edl.data.deletions import is_delete_field
from edl.data.findings import Findings
from edl.data.names import folded, quoted
from edl.data.shapes import Shape
from edl.errors import Refused
from edl.models import Organization
from edl.values import Convention

#: Each Explode doubles the paths that a field may come from. Only so many of the shortest are followed.
_MOST_SOURCES = 64


def labels(stored: Sequence[Mapping[str, Any]]) -> list[str]:
    """A name for each pipe that no other has: its label, or else Map, Map 2 and so on."""
    taken, found = {pipe["label"] for pipe in stored if "label" in pipe}, []
    for pipe in stored:
        label, number = pipe.get("label") or pipe["name"], 1
        while "label" not in pipe and label in taken:
            number += 1
            label = f"{pipe['name']} {number}"
        taken.add(label)
        found.append(label)
    return found


def pipe_class(stored: Mapping[str, Any]) -> type[Pipe]:
    """The class of a pipe's pinned version if that is still registered, or else the newest."""
    pinned = f"{stored['name']}@{stored['version']}"
    return pipes[pinned if pinned in dict(pipes.choices()) else stored["name"]]


@dataclass(frozen=True, eq=False)
class Place:
    """A pipe in a plan. One in a saved pipe has a label such as `Prices / Map`."""

    label: str
    pipe: Any
    #: Which of the descriptor's own pipes it is, or lies in, from 0.
    index: int
    #: The line that it stands on. The main line is "".
    branch: str
    before: "Place | None"

    def upstream(self, after: "Place | None" = None) -> Iterator["Place"]:
        """The pipes that its items have passed, the nearest first, back to the one that follows `after`."""
        place = self.before
        while place and place is not after:
            yield place
            place = place.before

    def is_reached_by(self, branch: str) -> bool:
        return any(place.branch == branch for place in (self, *self.upstream()))

    def trace(self, name: str, after: "Place | None" = None) -> Trace:
        """Where a field that reaches this pipe comes from: in the input, or in what leaves `after`."""
        names, unchanged, made = {name}, True, False
        for place in self.upstream(after):
            traces = [place.pipe.trace(name) for name in names]
            names = _shortest(name for trace in traces for name in trace.names)
            made = made or any(trace.made for trace in traces)
            unchanged = unchanged and all(trace.unchanged for trace in traces)
        return Trace(tuple(sorted(names)), unchanged and len(names) == 1, made)

    def rests_on(self, name: str, after: "Place | None" = None) -> set[str]:
        """The input's fields and paths that the value of a field which reaches this pipe may depend on."""
        names = {name}
        for place in self.upstream(after):
            names = _shortest(source for name in names for source in place.pipe.rests_on(name))
        return names

    @property
    def follows_python(self) -> bool:
        """Whether a pipe before it makes fields that cannot be told beforehand."""
        return any(not (p.pipe.predictable or isinstance(p.pipe, Explode | Group)) for p in self.upstream())

    def refusal(self, message: str) -> Refused:
        return Refused(f'Pipe {self.index + 1} ("{self.label}"), {message}')


def _shortest(names: Iterable[str]) -> set[str]:
    return set(sorted(set(names), key=lambda name: (len(name), name))[:_MOST_SOURCES])


class Plan:
    def __init__(self, descriptor: Mapping[str, Any], organization: Organization) -> None:
        self.organization = organization
        self.declared: dict[str, str] = descriptor["fields"]
        self.places: list[Place] = []
        #: The last pipe of each line.
        self.ends: dict[str, Place | None] = {"": None}
        for index, (label, pipe) in enumerate(
            zip(labels(descriptor["pipes"]), descriptor["pipes"], strict=True)
        ):
            self._place(pipe, label, index, "")

    def _place(self, stored: Mapping[str, Any], label: str, index: int, branch: str) -> None:
        branch = stored.get("branch", branch)
        for name, member in zip(labels(stored.get("pipes", ())), stored.get("pipes", ()), strict=True):
            self._place(member, f"{label} / {name}", index, branch)
        pipe = pipes["NRTLink"]() if "pipes" in stored else pipe_class(stored)(stored["options"])
        # A saved pipe has a place of its own after its pipes, which shows what leaves it.
        place = Place(label, pipe, index, branch, self.ends.get(branch))
        if branch not in self.ends:
            raise place.refusal(f'branch: No Split before it has a branch "{branch}".')
        if (last := place.before) and isinstance(last.pipe, Terminal) and " / " not in last.label:
            raise place.refusal("name: It stands after the Terminal. Put it before.")
        self.places.append(place)
        self.ends[branch] = place
        for name in pipe.branches:
            if name in self.ends:
                raise place.refusal(f'branches: There is a branch "{name}" already.')
            self.ends[name] = place

    def of(self, kind: type[Pipe] | tuple[type[Pipe], ...]) -> list[Place]:
        return [place for place in self.places if isinstance(place.pipe, kind)]

    def check(self) -> None:
        """Refuse what no single pipe can see."""
        for place in self.places:
            try:
                place.pipe.check(self.organization)
            except Refused as error:
                raise place.refusal(str(error)) from None
        for places, name, noun in (
            ([(place.label, place) for place in self.places], "label", "is labelled"),
            (self.kept(), "name", "keeps a result called"),
            ([(p.pipe.target(self.organization), p) for p in self.of(Loading)], "dataset", "loads"),
        ):
            seen: Counter[str] = Counter()
            for value, place in places:
                seen[value] += 1
                if seen[value] > 1:
                    what = "the same records. Join the two" if name == "dataset" else f'"{value}". Rename one'
                    raise place.refusal(f"{name}: Another pipe {noun} {what}.")
        self.group_by  # noqa: B018 - it refuses a Group that cannot work

    def kept(self) -> list[tuple[str, Place]]:
        kept = [(place.pipe.options["name"], place) for place in self.of(Keep)]
        splits = [place for place in self.of(Split) if place.pipe.options["keep"]]
        return kept + [(branch, place) for place in splits for branch in place.pipe.branches]

    @property
    def kept_names(self) -> list[str]:
        """The results that a run keeps: those of its Keeps, and its branches."""
        return [name for name, _ in self.kept()]

    @property
    def destinations(self) -> list[Place]:
        return self.of((Loading, Sending, Keep))

    @cached_property
    def group_by(self) -> tuple[str, ...]:
        """The input's fields by which rows are brought together while it is read."""
        found: tuple[str, ...] = ()
        for place in self.of(Group):
            if any(isinstance(other.pipe, Explode | Group) for other in place.upstream()):
                continue  # It groups the parts of one item.
            traces = [place.trace(name) for name in place.pipe.options["by"]]
            if not all(trace.unchanged for trace in traces):
                raise place.refusal("by: Group by fields of the input, as they are or renamed.")
            names = tuple(trace.names[0] for trace in traces)
            if found not in ((), names):
                raise place.refusal("by: Another Group groups the input by other fields.")
            found = names
        return found

    @cached_property
    def fields(self) -> dict[str, str]:
        """The input's fields that pipes name, each with a type by which its spelling is surveyed."""
        found = {folded(name): (name, type) for name, type in self.declared.items()}
        declared = set(found)
        # Destinations come first: their spelling of a name, and their types, count most.
        for place in sorted(self.places, key=lambda place: not isinstance(place.pipe, Loading)):
            for wanted, type in place.pipe.reads(self.organization).items():
                for name in place.trace(wanted).names:
                    known = found.setdefault(fold := folded(name), (name, type))
                    if known[1] == "text" and fold not in declared:
                        found[fold] = (known[0], type)
        return dict(found.values())

    @cached_property
    def uses(self) -> Uses:
        exploded: dict[str, tuple[str, ...]] = {}
        for place in self.of(Explode):
            separator = place.pipe.options["separator"]
            for name in place.trace(place.pipe.options["field"]).names:
                exploded[name] = exploded.get(name, ()) + ((separator,) if separator else ())
        return Uses(self.fields, exploded)

    @cached_property
    def needs(self) -> list[tuple[Place, Need]]:
        return [(place, need) for place in self.places for need in place.pipe.needs(self.organization)]

    def exploded_after(self, place: Place) -> list[str]:
        later = [other for other in self.of(Explode) if place in other.upstream()]
        return [other.pipe.options["field"].partition(".")[0] for other in later]

    def keys_after(self, place: Place) -> set[str] | None:
        """The fields leaving a pipe that later destinations' keys are made of. None if none has a key."""
        later = [other for other in self.of((Loading, Sending)) if place in other.upstream()]
        sources = [other.rests_on(field, after=place) for other in later for field in self.key_of(other)]
        return set().union(*sources) if sources else None

    def key_of(self, destination: Place) -> Sequence[str]:
        pipe = destination.pipe
        return pipe.table(self.organization).key if isinstance(pipe, Loading) else pipe.key

    @cached_property
    def marking_deletions(self) -> set[Place]:
        """The pipes for which a field `_delete`, made by an earlier pipe, has become its item's mark.

        Before a destination, it stays a field for as long as a pipe names it or a Group puts it in a list.
        """
        waiting: set[Place] = set()
        for place in self.places:
            names_it = any(map(is_delete_field, place.pipe.reads(self.organization)))
            if names_it or isinstance(place.pipe, Group):
                waiting |= {place, *place.upstream()}
        return {place for place in self.places if place not in waiting} | set(self.destinations)

    @cached_property
    def exit(self) -> Place:
        """Stands after the last pipe of the main line."""
        return Place("", Passing(), len(self.places), "", self.ends[""])

    def lacking(self, fields: Collection[str]) -> Iterator[str]:
        """A warning for each pipe that names fields which an input with these cannot give it."""
        for place in self.places:
            named = () if isinstance(place.pipe, Loading) else place.pipe.reads(self.organization)
            sources = [trace.names[0] for trace in map(place.trace, named) if trace.unchanged]
            if lacking := [n for n in sources if not any(spelling(fields, m) for m in (n, n.split(".")[0]))]:
                yield f'The input has no field {quoted(lacking)}, which the pipe "{place.label}" names.'

    def shape(
        self, findings: Findings, key: Mapping[str, str], settings: Convention, table: Table | None = None
    ) -> Shape:
        """How the input is read. Its fields keep their own spelling, since pipes find them in any case."""
        spelt = {name: spelling(findings.fields, name) or name for name in (*self.fields, *key)}
        types = {spelt[name]: type for name, type in {**self.fields, **key}.items()}
        names = [spelt[name] for name in key]
        return Shape(findings, types, names, settings, KeyInInput(table, names) if table else None)

    def key_in_input(self, place: Place, key: Mapping[str, str]) -> dict[str, str]:
        """A destination's key fields and their types in the input's terms, or nothing if it is made."""
        found = {}
        for field, type in key.items():
            trace = place.trace(field)
            if not trace.unchanged or (self.group_by and not spelling(self.group_by, trace.names[0])):
                return {}
            name = spelling(self.fields, trace.names[0]) or trace.names[0]
            if self.declared.get(name, type) != type or name in found:
                return {}
            found[name] = type
        return found
