"""What will reach a connector's loads, found out before any item is applied."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl
from django.db.models import QuerySet

from connectors.running.bundles import unbundled
from connectors.running.flows import Flow
from connectors.running.loads import Load, inspection, without_single_cells
from connectors.running.plans import Plan
from edl.data.batches import Batch
from edl.data.columns import spelling
from edl.data.findings import Findings
from edl.data.shapes import Shape
from edl.models import Line, Request
from edl.states import UNFINISHED

_SINGLES_AT_ONCE = 5000


def findings_ahead(request: Request, plan: Plan, shape: Shape, loads: Sequence[Load]) -> dict[Load, Findings]:
    """The fields and kinds that each load will get. A column cannot change its type halfway."""
    if not loads:
        return {}
    return _foreseen(plan, shape, loads) or _seen(flows_ahead(request, plan, shape), loads)


def flows_ahead(request: Request, plan: Plan, shape: Shape) -> Iterator[Flow]:
    """The pipes at work on every item that is still to be applied."""
    return (Flow(plan, shape, batch) for batch in batches_in(request.lines.filter(status__in=UNFINISHED)))


def input_batches(request: Request) -> Iterator[Batch]:
    """All of the input that is still stored, with its rows as they came."""
    return map(unbundled, batches_in(request.lines.filter(single=False, carries=False)))


def batches_in(lines: QuerySet[Line]) -> Iterator[Batch]:
    """These Lines' items, with the rejected ones put together."""
    for pk in list(lines.filter(single=False).values_list("pk", flat=True)):
        if batch := Line(pk=pk).batch():
            yield batch
    pks = list(lines.filter(single=True).values_list("pk", flat=True))
    for start in range(0, len(pks), _SINGLES_AT_ONCE):
        some = Line.objects.filter(pk__in=pks[start : start + _SINGLES_AT_ONCE])
        yield Batch.from_documents(some.values_list("item", flat=True))


def _foreseen(plan: Plan, shape: Shape, loads: Sequence[Load]) -> dict[Load, Findings] | None:
    """From the input's own findings, if they tell."""
    if not all(place.pipe.predictable for place in plan.places):
        return None
    empty = Batch.of_columns({name: pl.Series(dtype=pl.String) for name in shape.spellings}, [])
    flow, found = Flow(plan, shape, empty), {}
    for load in loads:
        findings = found[load] = Findings(fields=list(flow.inputs[load.place].fields))
        for field in findings.fields:
            trace = load.place.trace(field)
            if trace.unchanged and not spelling(plan.declared, trace.names[0]):
                source = spelling(shape.spellings, trace.names[0]) or ""
                findings.kinds[field] = [kind.value for kind in shape.kinds(source)]
                spelt = shape.spellings.get(source)
                findings.leading_zeros += [field] if spelt in shape.findings.leading_zeros else []
                findings.not_whole_numbers += [field] if shape.findings.has_codes(spelt or "") else []
            elif not load.is_settled(field):
                return None
    return found


def _seen(flows: Iterable[Flow], loads: Sequence[Load]) -> dict[Load, Findings]:
    found = {load: inspection() for load in loads}
    for flow in flows:
        for load, fields in found.items():
            if len(arriving := without_single_cells(flow, flow.reaching(load.place))):
                fields.add(arriving)
    return {load: fields.findings for load, fields in found.items()}
