"""Running items through a descriptor with nothing written or sent: for the editor, dry runs and streams."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from django.conf import settings

from connectors.pipes.loading import Loading
from connectors.running.bundles import bundled
from connectors.running.flows import Flow
from connectors.running.loads import Load
from connectors.running.plans import Plan
from edl.data.batches import Batch
from edl.data.findings import Findings
from edl.data.inspection import FieldInspection
from edl.data.outcomes import Outcome
from edl.data.shapes import convention_of
from edl.models import Organization


@dataclass(frozen=True)
class StepPreview:
    label: str
    #: Which of the descriptor's pipes it is, or lies in, from 0. A saved pipe itself follows its pipes.
    index: int
    branch: str
    #: What leaves it on its own line, and for a Split what enters each branch.
    batch: Batch
    branches: dict[str, Batch]
    #: Those that this pipe rejected, each with `position`, `field`, `value`, `cause` and `message`.
    rejects: list[dict[str, Any]]


@dataclass(frozen=True)
class Preview:
    steps: list[StepPreview]
    #: What is at the end of the main line, and of each branch. Positions are those of the input.
    batch: Batch
    branches: dict[str, Batch]
    #: All rejects, also those of values that do not fit the declared fields.
    rejects: list[dict[str, Any]]
    outcome: Outcome


def preview(
    descriptor: Mapping[str, Any],
    organization: Organization,
    items: Batch | Sequence[Mapping[str, Any]],
    findings: Findings | None = None,
    format_options: Mapping[str, Any] | None = None,
) -> Preview:
    """`descriptor` is a stored one: a revision's, or what `descriptors.check` returns.

    `findings` are those of the input that the items are from, if it has been read.
    """
    plan, batch = Plan(descriptor, organization), items if isinstance(items, Batch) else Batch.of_items(items)
    convention = convention_of(format_options or {}, settings.TIME_ZONE)
    findings = Findings(**(findings or Findings()).as_dict())
    fields = FieldInspection(findings, lambda found: plan.shape(found, {}, convention), convention, {})
    fields.add(batch)
    fields.decide()
    if plan.group_by:
        batch = Batch.concat(list(bundled([batch], plan.group_by, len(batch))) or [batch])
    flow = Flow(plan, fields.shape, batch)
    for place in plan.of(Loading):
        with flow.working(place) as outcome:
            shape, arriving = Load(place, organization, None).view(flow, flow.reaching(place))
            shape.keys(arriving, outcome)
            shape.parse_declared(arriving.filter(~arriving.deletes), outcome)
        flow.outputs[place] = flow.reaching(place)

    def listed(outcome: Outcome) -> list[dict[str, Any]]:
        message = pl.concat_str(pl.lit(f"{findings.noun} "), "position", "detail")
        return outcome.rejects().with_columns(message=message).drop("detail").to_dicts()

    steps = [
        StepPreview(
            place.label,
            place.index,
            place.branch,
            flow.outputs[place],
            {name: flow.branches[name] for name in place.pipe.branches},
            listed(flow.rejects[place]),
        )
        for place in plan.places
    ]
    ends = {name: flow.accepted(line) for name, line in flow.lines.items()}
    return Preview(steps, ends.pop(""), ends, listed(flow.outcome), flow.outcome)
