"""Working out a few of a load's fields for an item that a pipe has rejected over another field."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from connectors.pipes.base import Trace
from connectors.pipes.mapping import Map
from connectors.running.flows import Flow
from connectors.running.plans import Place
from edl.data.batches import Batch
from edl.data.columns import Cells, changed, same, spelling
from edl.data.outcomes import Outcome
from edl.models import Organization
from edl.values import FieldType


@dataclass(frozen=True)
class Derivation:
    """How some fields that reach a pipe come from those at an earlier point."""

    sources: frozenset[str]
    #: The Maps on the way, in order, each cut down to what these fields need.
    maps: tuple[tuple[Place, Map], ...]

    def of(self, flow: Flow, items: Batch, *, typed: bool) -> Batch | None:
        """The items with these fields worked out. None if one of the fields is itself at fault.

        Items that were rejected before the first pipe have not been `typed` as the connector declares.
        """
        for name, type in () if typed else flow.plan.declared.items():
            if spelling(self.sources, name) and (field := spelling(items.fields, name)):
                parsed = flow.shape.parse(items, field, outcome := Outcome())
                if outcome.any_rejected:
                    return None
                items = changed(items, {field: Cells.of_typed(parsed, FieldType(type))})
        for place, pipe in self.maps:
            step = replace(flow.step(place), records=None)
            items = pipe.process_batch(items, step)
            if step.outcome.any_rejected:
                return None
        return items


def derivation(
    place: Place, fields: Collection[str], organization: Organization, start: Place | None = None
) -> Derivation | None:
    """From the input, or from what reaches `start`. None if any pipe but a Map may make one of the fields."""
    needed, maps = set(fields), []
    for earlier in place.upstream(start.before if start else None):
        if type(earlier.pipe) is Map:
            if (pipe := _cut_down(earlier.pipe, needed)) is None:
                return None
            made = [*pipe.sources, *pipe.options["constants"]]
            needed = {name for name in needed if not spelling(made, name)} | set(pipe.reads(organization))
            maps.append((earlier, pipe))
        elif any(earlier.pipe.trace(name) != Trace((name,), unchanged=True) for name in needed):
            return None
    return Derivation(frozenset(needed), tuple(reversed(maps)))


def _cut_down(pipe: Map, needed: Collection[str]) -> Map | None:
    options = pipe.options
    roots = [path.split(".")[0] for path in options["nest"].values()]
    if any(spelling(roots, name.split(".")[0]) for name in needed):
        return None

    def wanted(name: str) -> bool:
        return any(same(name, other) or same(name, other.split(".")[0]) for other in needed)

    kept: dict[str, Any] = {
        option: {name: value for name, value in options[option].items() if wanted(name)}
        for option in ("constants", "expressions", "values")
    }
    kept["rename"] = {old: new for old, new in options["rename"].items() if wanted(new)}
    return Map(kept | {"unlisted": options["unlisted"]})
