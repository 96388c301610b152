"""The pipes that say where items go, and change none."""

from collections.abc import Mapping, Sequence

from django import forms

from connectors.pipes.base import Need, Passing, Step, needs_of
from edl.data.batches import Batch
from edl.data.columns import repeated
from edl.expressions.fields import ExpressionField
from edl.expressions.parsing import parse
from edl.expressions.trees import BOOLEAN, Node, fields_of
from edl.models import Organization
from edl.models.keys import validate_key
from edl.options import Flag, MappingField, OptionsForm
from edl.registry import register


@register("NRTLink")
class Entry(Passing):
    label = "The entry"


@register("Terminal")
class Terminal(Passing):
    label = "The end"


@register("Keep")
class Keep(Passing):
    label = "Keep this step's result"

    class Options(OptionsForm):
        name = forms.CharField(
            required=False,
            initial="result",
            max_length=120,
            validators=[validate_key],
            help_text="The name by which an Operation source reads it.",
        )


@register("Filter")
class Filter(Passing):
    label = "Let some items through"

    class Options(OptionsForm):
        condition = ExpressionField(BOOLEAN, help_text="Such as brand = 'Acme'. Other items are skipped.")

    def reads(self, organization: Organization) -> Mapping[str, str]:
        return fields_of([parse(self.options["condition"], BOOLEAN)])

    def needs(self, organization: Organization) -> Sequence[Need]:
        return needs_of("condition", [parse(self.options["condition"], BOOLEAN)])

    def process_batch(self, batch: Batch, step: Step) -> Batch:
        passing, undecided = step.passes(batch, parse(self.options["condition"], BOOLEAN))
        return batch.filter(passing | undecided)


@register("Split")
class Split(Passing):
    label = "Split into branches"

    class Options(OptionsForm):
        branches = MappingField(
            values=ExpressionField(BOOLEAN),
            help_text="Each branch's condition. An item takes all that it meets, or else stays on its line.",
        )
        keep = Flag(initial=True, help_text="Keep what enters each branch, for Operation sources.")

        def clean_branches(self) -> dict[str, str]:
            for name in self.cleaned_data["branches"]:
                validate_key(name if len(name) <= 120 else "")
            return self.cleaned_data["branches"]

    @property
    def branches(self) -> Sequence[str]:
        return sorted(self.options["branches"])

    def _condition(self, branch: str) -> Node:
        return parse(self.options["branches"][branch], BOOLEAN)

    def reads(self, organization: Organization) -> Mapping[str, str]:
        return fields_of(map(self._condition, self.branches))

    def needs(self, organization: Organization) -> Sequence[Need]:
        return needs_of("branches", map(self._condition, self.branches))

    def process_batch(self, batch: Batch, step: Step) -> Batch:
        staying = repeated(True, len(batch), bool)
        for branch in self.branches:
            taken, undecided = step.passes(batch, self._condition(branch), branch)
            step.branches[branch], staying = batch.filter(taken | undecided), staying & ~taken
        return batch.filter(staying)
