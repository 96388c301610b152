"""Which of an input's fields may hold an edit of the stored value, instead of a value."""

from connectors.pipes.loading import Loading
from connectors.pipes.reshaping import Explode, Group
from connectors.running.plans import Place, Plan
from datasources.datasets.table import DatasetTable
from edl.data.columns import spelling
from edl.data.names import folded
from edl.values import FieldType


def applies_edits(plan: Plan, field: str) -> bool:
    """Whether every destination loads the field as it came, and no pipe looks into it."""
    loads = plan.of(Loading)
    if not loads or plan.destinations != loads or plan.of((Explode, Group)):
        return False
    # A pipe in Python may read any field, even if it stands after the loads.
    if not all(place.pipe.predictable for place in plan.places):
        return False
    # A pipe needs a field optionally where it only renames it.
    looked_into = (
        source
        for place, need in plan.needs
        if not need.optional or "." in need.name
        for source in place.rests_on(need.name)
    )
    if any(folded(source).partition(".")[0] == field for source in looked_into):
        return False
    return all(_loads_as_json(plan, place, field) for place in loads)


def _loads_as_json(plan: Plan, place: Place, field: str) -> bool:
    table = place.pipe.table(plan.organization)
    fits = {field: True} | {
        name: column.type == FieldType.JSON or (isinstance(table, DatasetTable) and table.is_untyped(name))
        for name, column in table.columns.items()
    }
    traces = {name: place.trace(name) for name in fits}
    copies = [name for name, trace in traces.items() if spelling(trace.names, field)]
    return bool(copies) and all(fits[name] and traces[name].unchanged for name in copies)
