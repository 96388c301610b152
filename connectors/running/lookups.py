"""The datasets that a connector looks up, for whatever must follow them as it follows its own records."""

from collections.abc import Iterator, Mapping, Sequence

from connectors.models import Connector
from connectors.pipes.loading import Loading
from connectors.pipes.lookup import Lookup
from connectors.running.plans import Place, Plan
from datasources.models import Dataset
from edl.data.columns import spelling


def looked_up_by(connector: Connector) -> set[int]:
    """The ids of the datasets that its pipes read. Raise Refused if one is gone."""
    return {dataset for _, dataset in _readers(_plan(connector))}


def lookup_keys(connector: Connector, dataset: Dataset, types: Mapping[str, str]) -> list[list[str]] | None:
    """For each pipe that reads the dataset, the fields of an input with these types that hold its key.

    None if any key is made or converted on the way, so that a record may concern any item.
    """
    plan = _plan(connector)
    found = [_in_input(plan, place, dataset, types) for place, pk in _readers(plan) if pk == dataset.pk]
    return [list(fields) for fields in found] if all(found) else None


def _plan(connector: Connector) -> Plan:
    return Plan(connector.revision.descriptor, connector.organization)


def _readers(plan: Plan) -> Iterator[tuple[Place, int]]:
    for place in plan.places:
        targets = () if isinstance(place.pipe, Loading) else place.pipe.waits_for(plan.organization)
        for kind, _, pk in (target.partition(":") for target in targets):
            if kind == "dataset":
                yield place, int(pk)


def _in_input(plan: Plan, place: Place, dataset: Dataset, types: Mapping[str, str]) -> Sequence[str]:
    if not isinstance(place.pipe, Lookup):
        return ()
    read_as, fields = place.pipe.reads(plan.organization), []
    for name in place.pipe.options["by"] or dataset.key_fields:
        trace = place.trace(name)
        field = spelling(types, trace.names[0]) if trace.unchanged else None
        if field is None or spelling(plan.declared, field) or types[field] != read_as.get(name):
            return ()
        fields.append(field)
    return fields
