"""Running items through a descriptor with nothing written or sent: for the editor, dry runs and streams."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import polars as pl
from django.conf import settings

from connectors.models import SeenFields
from connectors.pipes.loading import Loading
from connectors.running.bundles import bundled
from connectors.running.flows import Flow
from connectors.running.loads import Load
from connectors.running.missing_fields import FieldCheck, Missing
from connectors.running.nested import survey
from connectors.running.plans import Plan
from edl.data.batches import Batch
from edl.data.findings import Findings
from edl.data.inspection import FieldInspection
from edl.data.outcomes import Outcome
from edl.data.shapes import Shape, convention_of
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
    #: The fields that pipes name, but that neither this input nor an earlier one gives them.
    missing: list[Missing]


def preview(
    descriptor: Mapping[str, Any],
    organization: Organization,
    items: Batch | Sequence[Mapping[str, Any]],
    findings: Findings | None = None,
    format_options: Mapping[str, Any] | None = None,
    *,
    rest: Sequence[Batch] = (),
    remembered: Mapping[str, Any] | None = None,
    seen: SeenFields | None = None,
) -> Preview:
    """`descriptor` is a stored one: a revision's, or what `descriptors.check` returns.

    `findings` are those of the input that the items are from, if it has been read. `rest` holds more
    of that input, and `remembered` what its supplier has shown before: both help to decide the conventions.
    `seen` is what the connector's earlier inputs have brought.
    """
    plan, batch = Plan(descriptor, organization), items if isinstance(items, Batch) else Batch.of_items(items)
    convention = convention_of(format_options or {}, settings.TIME_ZONE)
    findings = deepcopy(findings or Findings())
    fields = FieldInspection(findings, lambda found: Shape(found, {}, (), convention), convention, {})
    for part in (batch, *rest):
        fields.add(part)
    settled = plan.uses.settled_in(findings)
    paths = survey(findings, plan.uses, [batch, *rest], convention, remembered or {}, settled)
    if plan.group_by:
        batch = Batch.concat(list(bundled([batch], plan.group_by, len(batch))) or [batch])
    flow = Flow(plan, plan.shape(findings, {}, convention), batch)
    check = FieldCheck(plan, seen or SeenFields(), findings.fields, paths)
    missing = check.missing([flow], reached_only=False)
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
    return Preview(steps, ends.pop(""), ends, listed(flow.outcome), flow.outcome, missing)
