"""The pipes that make many items of one, and one of many."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from django import forms

from connectors.pipes.base import Need, Pipe, Step, Trace
from connectors.pipes.members import members_of
from connectors.pipes.paths import rest_after, roots
from edl.data.batches import Batch
from edl.data.cells import TO_VALUE, Kind
from edl.data.columns import (
    Cells,
    cells_of,
    changed,
    columns_of,
    documents,
    gathered,
    json_objects,
    rebuilt,
    spelling,
)
from edl.data.limits import FIELDS
from edl.data.targets import unpadded
from edl.errors import Reject
from edl.models import Organization
from edl.options import Flag, NamesField, OptionsForm
from edl.registry import register

MAX_CHILDREN = 100_000


@register("Explode")
class Explode(Pipe):
    label = "Make an item of each member of a list"

    class Options(OptionsForm):
        field = forms.CharField(help_text="The list, or a path to it. An item with an empty one gives none.")
        prefix = forms.CharField(  # type: ignore[assignment]
            required=False, initial="", strip=False, help_text="Put before the names of a member's fields."
        )
        separator = forms.CharField(
            required=False, initial="", strip=False, help_text="Splits text into a list, as | does S|M|L."
        )
        index = forms.CharField(
            required=False, initial="", help_text="A field for each member's number, from 1."
        )

    def reads(self, organization: Organization) -> Mapping[str, str]:
        return {self.options["field"]: "text"}

    def needs(self, organization: Organization) -> Sequence[Need]:
        return [Need("field", self.options["field"])]

    def trace(self, name: str) -> Trace:
        """A member may bring any field, so none is sure to be the item's own."""
        field, prefix = self.options["field"], self.options["prefix"]
        if spelling([self.options["index"]], name):
            return Trace(made=True)
        names = [] if rest_after(name, field) is not None and not roots(field) else [name]
        if name.casefold().startswith(prefix.casefold()):
            inner = name[len(prefix) :]
            names.append(f"{field}.{inner}")
            if (rest := rest_after(inner, field.rpartition(".")[2])) is not None:
                names.append(field + rest)
        return Trace(tuple(names))

    def process_batch(self, batch: Batch, step: Step) -> Batch:
        name = spelling(batch.fields, self.options["field"]) or self.options["field"]
        parents: list[int] = []
        children: list[dict[str, Any]] = []
        own_name, separator = name.rpartition(".")[2], self.options["separator"]
        # A deletion seldom has the list. It goes on by itself if it has the key of what is to be deleted.
        names_record = batch.deletes & (step.later_keys is not None)
        for field in step.later_keys or ():
            names_record = names_record & cells_of(batch, field).present
        for row, value in enumerate(_values(cells_of(batch, name))):
            members = members_of(value, own_name, separator, step.exploded_later)
            if len(members) > MAX_CHILDREN:
                step.outcome.reject(
                    batch.positions[row], f"It has more than {MAX_CHILDREN:,} members.", field=name
                )
                continue
            if not members and names_record[row]:
                parents.append(row)
                children.append({})
            parents += [row] * len(members)
            children += [self._fields(member, own_name, number) for number, member in enumerate(members, 1)]
        if len({field for child in children for field in child}) > FIELDS.value:
            raise Reject(f"Its members have more than {FIELDS.value:,} different fields.", field=name)
        batch = gathered(changed(batch, {}, [name]), pl.Series(parents, dtype=pl.UInt32))
        own = {}
        for field, cells in columns_of(Batch.of_items(children)).items():
            inherited = cells_of(batch, field)
            differs = cells.present & inherited.text.is_not_null() & inherited.text.ne_missing(cells.text)
            sentence = "The item and one of its members differ in this field. Set a prefix, or drop one."
            step.outcome.reject_items(batch.positions.filter(differs), sentence, field)
            own[field] = cells.where(cells.present, inherited)
        return changed(batch, own)

    def _fields(self, member: Any, name: str, number: int) -> dict[str, Any]:
        members = member if isinstance(member, dict) else {name: member}
        fields = {self.options["prefix"] + field: value for field, value in members.items()}
        return fields | {self.options["index"]: number} if self.options["index"] else fields


def _values(cells: Cells) -> list[Any]:
    """A number or a date that stands alone keeps its kind."""
    values = documents(cells)
    for row in cells.are(Kind.INTEGER, Kind.DECIMAL, Kind.BOOLEAN, Kind.DATE, Kind.DATETIME).arg_true():
        values[row] = TO_VALUE[cells.every_kind[row]](values[row])
    return values


@register("Group")
class Group(Pipe):
    """The rows of a group share a position, since `connectors.running.bundles` made one item of them."""

    label = "Make one item of the rows that share a key"

    class Options(OptionsForm):
        by = NamesField(help_text="The fields that the rows share, such as Handle.")
        into = forms.CharField(required=False, initial="items", help_text="The name of the list.")
        shared = NamesField(
            required=False,
            help_text="Fields of the whole group, which any of its rows may give, such as Title.",
        )
        skip_empty = Flag(
            initial=True, help_text="Leave a row out of the list if it has no value of its own."
        )

        def clean(self) -> None:
            given = self.cleaned_data
            if not given.get("into") or spelling(
                [*given.get("by", ()), *given.get("shared", ())], given["into"]
            ):
                self.add_error("into", "Give the list a name of its own.")

    def reads(self, organization: Organization) -> Mapping[str, str]:
        return dict.fromkeys([*self.options["by"], *self.options["shared"]], "text")

    def needs(self, organization: Organization) -> Sequence[Need]:
        return [Need("shared", name, optional=True) for name in self.options["shared"]]

    def trace(self, name: str) -> Trace:
        if (rest := rest_after(name, self.options["into"])) is not None:
            index, _, after = rest[1:].partition(".")
            inner = after if index.isdecimal() else rest[1:]
            return Trace((inner,)) if inner else Trace(made=True)
        if any(rest_after(name, kept) is not None for kept in (*self.options["by"], *self.options["shared"])):
            return Trace((name,), unchanged=bool(spelling(self.options["by"], name)))
        return Trace()

    def process_batch(self, batch: Batch, step: Step) -> Batch:
        by, shared = (
            [spelling(batch.fields, name) or name for name in self.options[o]] for o in ("by", "shared")
        )
        keys = {f"k{number}": unpadded(cells_of(batch, name).text) for number, name in enumerate(by)}
        for name, text in zip(by, keys.values(), strict=True):
            blank = text.str.strip_chars().fill_null("") == ""
            step.outcome.reject_items(batch.positions.filter(blank), "The key to group by is missing.", name)
        rest = {field: cells for field, cells in columns_of(batch).items() if field not in (*by, *shared)}
        rows = json_objects(rest, len(batch))
        if self.options["skip_empty"]:
            empty = rows.is_not_null()
            for cells in rest.values():
                empty = empty & cells.text.is_null()
            rows = rows.set(empty, None)
        wholes = {f"s{number}": cells_of(batch, name) for number, name in enumerate(shared)}
        frame = pl.DataFrame(
            {"position": batch.positions, "json": rows, **keys}
            | {n: cells.text for n, cells in wholes.items()}
        )
        row = pl.col("row")
        groups = (
            frame.with_row_index("row")
            .group_by("position", *keys, maintain_order=True)
            .agg(
                row.first(),
                pl.col("json").str.join(","),
                *(row.filter(pl.col(name).is_not_null()).first().alias(name) for name in wholes),
                *(pl.col(name).drop_nulls().n_unique().alias(f"n{name}") for name in wholes),
            )
        )
        grouped = gathered(batch, groups["row"])
        columns = {name: cells_of(grouped, name) for name in by}
        for field, (name, cells) in zip(shared, wholes.items(), strict=True):
            differing = grouped.positions.filter(groups[f"n{name}"] > 1)
            step.outcome.reject_items(differing, "The rows of its group differ in this shared field.", field)
            columns[field] = cells.gather(groups[name].fill_null(groups["row"]))
        columns[self.options["into"]] = Cells.of_kind("[" + groups["json"] + "]", Kind.JSON)
        return rebuilt(grouped, columns)
