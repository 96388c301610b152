"""The Map pipe."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, reduce
from operator import or_
from typing import Any

import polars as pl
from django import forms

from connectors.pipes.base import Need, Pipe, Step, Trace, needs_of
from connectors.pipes.paths import may_be_path, rest_after, roots
from edl.data.batches import Batch
from edl.data.cells import Kind
from edl.data.columns import Cells, cells_of, changed, documents, json_objects, same, spelling
from edl.data.names import caseless
from edl.expressions.fields import ExpressionField
from edl.expressions.parsing import parse
from edl.expressions.trees import TEXT, Node, fields_given, fields_of
from edl.models import Organization
from edl.options import MappingField, NamesField, OptionsForm
from edl.registry import register

MAX_PATH = 20


class MapOptions(OptionsForm):
    rename = MappingField(
        values=forms.CharField(), required=False, help_text="Each field, or path into one, with its new name."
    )
    constants = MappingField(required=False, help_text="Fields with one value for every item.")
    expressions = MappingField(
        values=ExpressionField(), required=False, help_text="Fields with the expression that gives each."
    )
    values = MappingField(
        label="Value tables",
        values=MappingField(),
        required=False,
        help_text='Fields, by their new names, with a table each: {"colour": {"rot": "red"}}.',
    )
    unlisted = forms.ChoiceField(
        choices=[("keep", "Keep it"), ("null", "Clear it"), ("reject", "Reject the item")],
        initial="keep",
        required=False,
        help_text="What becomes of a value that its table lacks.",
    )
    nest = MappingField(
        values=forms.CharField(), required=False, help_text="Fields, each with the path to move it to: a.b."
    )
    drop = NamesField(required=False, help_text="Fields to take out.")
    only = NamesField(required=False, help_text="If given, every other field is taken out.")

    def clean(self) -> None:
        given = defaultdict(dict, self.cleaned_data)
        made = [*given["rename"].values(), *given["constants"], *given["expressions"]]
        if not all(name.strip() for name in made):
            raise forms.ValidationError("A field needs a name.")
        folds = list(map(caseless, made))
        if twice := [name for name, fold in zip(made, folds, strict=True) if folds.count(fold) > 1]:
            raise forms.ValidationError(f'"{twice[0]}" is set twice by rename, constants and expressions.')
        paths = list(given["nest"].values())
        for path in paths:
            if not all(path.split(".")) or not 0 < path.count(".") < MAX_PATH:
                self.add_error("nest", f'"{path}" is not a path such as price.amount.')
            elif sum(f"{other}.".startswith(f"{path}.") for other in paths) > 1:
                self.add_error("nest", f'"{path}" is set twice.')


@register("Map")
class Map(Pipe):
    """Renames, constants and expressions all see the item as it came. Tables, nesting and drops follow."""

    label = "Rename, set and drop fields"
    Options = MapOptions
    predictable = True

    @cached_property
    def sources(self) -> dict[str, Node]:
        """What gives each renamed or worked-out field. The database keeps no order, so it is sorted."""
        renamed = {new: Node("field", "any", value=old) for old, new in self.options["rename"].items()}
        worked_out = {name: parse(text) for name, text in self.options["expressions"].items()}
        return dict(sorted((renamed | worked_out).items()))

    def reads(self, organization: Organization) -> Mapping[str, str]:
        return dict.fromkeys(self.options["rename"], TEXT) | fields_of(self.sources.values())

    def needs(self, organization: Organization) -> Sequence[Need]:
        renamed = [Need("rename", name, optional=True) for name in self.options["rename"]]
        return renamed + needs_of("expressions", map(parse, self.options["expressions"].values()))

    def _is_dropped(self, name: str) -> bool:
        only = self.options["only"]
        return bool(spelling(self.options["drop"], name) or (only and not spelling(only, name)))

    def trace(self, name: str) -> Trace:
        nest = self.options["nest"]
        outer = [root for root in roots(name) if not self._is_dropped(root)] if may_be_path(name) else []
        found = Trace()
        if not self._is_dropped(name):
            if any(rest_after(path, name) for path in nest.values()):
                found = Trace(made=True)
            elif not spelling(nest, name):
                found = self._trace_before_nesting(name)
        for field, path in nest.items() if outer else ():
            if (rest := rest_after(name, path)) is not None:
                found |= _leading_into(self._trace_before_nesting(field), rest)
        for root in outer:
            inner = _leading_into(self._trace_before_nesting(root), name[len(root) :])
            if not spelling(nest, root) and (inner.names != found.names or inner.made):
                found |= inner
        return found

    def _trace_before_nesting(self, name: str) -> Trace:
        options = self.options
        if spelling(options["constants"], name):
            return Trace(made=True)
        unchanged = not spelling(options["values"], name)
        if made := spelling(self.sources, name):
            tree = self.sources[made]
            copied = tree.op == "field"
            # A name with a dot may be a path, which no column of the input stands for.
            return Trace(fields_given(tree), unchanged and copied and not may_be_path(tree.value), not copied)
        return Trace() if spelling(options["rename"], name) else Trace((name,), unchanged)

    def rests_on(self, name: str) -> Collection[str]:
        if made := spelling(self.sources, name):
            return fields_of([self.sources[made]])
        return super().rests_on(name)

    def process_batch(self, batch: Batch, step: Step) -> Batch:
        options = self.options
        new = {name: step.cells(batch, tree, name) for name, tree in self.sources.items()}
        new |= {
            name: Cells.constant(value, len(batch)) for name, value in sorted(options["constants"].items())
        }
        batch = changed(batch, new, options["rename"])
        for name, table in options["values"].items():
            if field := spelling(batch.fields, name):
                batch = changed(batch, {field: self._translated(batch, field, table, step)})
        if options["nest"]:
            members = {path: cells_of(batch, name) for name, path in options["nest"].items()}
            batch = changed(batch, {}, options["nest"])
            batch = changed(
                batch, {root: _merged(batch, root, made, step) for root, made in _nested(members).items()}
            )
        dropped = [field for field in batch.fields if self._is_dropped(field)]
        return changed(batch, {}, dropped) if dropped else batch

    def _translated(self, batch: Batch, field: str, table: Mapping[str, Any], step: Step) -> Cells:
        cells = cells_of(batch, field)
        rows = cells.text.replace_strict(list(table), range(len(table)), default=None, return_dtype=pl.UInt32)
        listed, found = rows.is_not_null(), Cells.of_values(list(table.values())).gather(rows)
        unlisted = ~listed & cells.text.is_not_null()
        if self.options["unlisted"] == "reject":
            rejected = batch.positions.filter(unlisted)
            step.outcome.reject_values(
                rejected, field, cells.text.filter(unlisted), "is not in the value table."
            )
        elif self.options["unlisted"] == "null":
            cells = Cells(cells.text.set(unlisted, None), cells.kinds)
        return found.where(listed, cells)


def _leading_into(trace: Trace, rest: str) -> Trace:
    return Trace(tuple(name + rest for name in trace.names), made=trace.made)


def _nested(members: Mapping[str, Cells]) -> dict[str, Cells]:
    """Cells by path, as cells by the paths' first parts. An object with no member is absent."""
    made: dict[str, Cells] = {}
    inner: dict[str, dict[str, Cells]] = defaultdict(dict)
    for path, cells in sorted(members.items()):
        first, _, rest = path.partition(".")
        (inner[first] if rest else made)[rest or first] = cells
    for first, below in inner.items():
        parts = _nested(below)
        present = reduce(or_, (cells.present for cells in parts.values()))
        made[first] = Cells.of_kind(json_objects(parts, len(present)), Kind.JSON).only(present)
    return made


def _merged(batch: Batch, root: str, made: Cells, step: Step) -> Cells:
    """Add to the object that an item has under this name already."""
    if not any(same(field, root) for field in batch.fields):
        return made
    old = cells_of(batch, root)
    clash = made.present & old.text.is_not_null() & ~old.text.str.starts_with("{")
    cause = "is not an object, so nothing can be nested in it."
    step.outcome.reject_values(batch.positions.filter(clash), root, old.text.filter(clash), cause)
    pairs = zip(documents(old), documents(made), strict=True)
    return Cells.of_values([_merge(*pair) for pair in pairs]).where(made.present, old)


def _merge(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {name: _merge(old.get(name), value) for name, value in new.items()}
    return new
