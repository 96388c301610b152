"""A feed is what one Request brings to one dataset. Guards and full feeds work on it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import polars as pl

from datasources.datasets.records import bare_records
from datasources.datasets.table import DatasetTable
from datasources.datasets.tags import supplier_of
from datasources.loader.records import Records
from edl import values
from edl.data.batches import Batch
from edl.data.names import folded, match_names
from edl.data.outcomes import Outcome
from edl.data.shapes import Shape
from edl.data.single_cells import headings, holds_whole_row, single_cells
from edl.engine.error_lines import items_of
from edl.engine.supplies import LEFT_OUT, kept_supplies
from edl.errors import Refused
from edl.models import Line
from edl.processor import Processor
from edl.states import OPEN
from edl.values import Convention

NO_KEYS = pl.Series(dtype=pl.String)
_STEP = 20_000


class Feed:
    """A processor lists its feeds in `feeds`. One that changes the items first overrides how they arrive."""

    def __init__(self, processor: Processor, table: DatasetTable, options: Mapping[str, Any]) -> None:
        self.processor, self.request = processor, processor.request
        self.table, self.options, self.supplier = table, options, supplier_of(processor.request)

    def arriving(self, batch: Batch, outcome: Outcome) -> tuple[Shape, Batch]:
        """A stored batch as it reaches the dataset, in the dataset's names. Rejects go to `outcome`."""
        outcome.reject_items(batch.positions, batch.problems)
        return self.processor.shape, self.processor.shape.view(batch)

    def meant(self, batch: Batch, fields: Sequence[str]) -> tuple[Shape, Batch] | None:
        """As `arriving`, with the rejected items too, in at least these fields. None if those are unknown."""
        return self.arriving(batch, Outcome())

    @property
    def key_sources(self) -> Sequence[str] | None:
        """The input's fields that an item's one key is made of. None if that is not known."""
        return self.table.key

    @property
    def identifying_fields(self) -> Sequence[str] | None:
        """The input's fields that say which records an item is about."""
        return self.key_sources

    def keys_in(self, batch: Batch) -> pl.Series | None:
        """The keys of the records that a stored batch names, rejected or not. None if they cannot be told."""
        if self._may_be_shifted(batch) or (meant := self.meant(batch, self.table.key)) is None:
            return None
        shape, items = meant
        cells = single_cells(self.processor.shape.findings, batch)
        if holds_whole_row(cells, len(batch.fields)):
            return None
        if not (keys := shape.keys(items)).has_nulls():
            return keys
        # An item that has anything in it, and no usable key, may be any record's.
        rest = batch.filter(batch.positions.is_in(items.positions.filter(keys.is_null()).implode()))
        # With two columns, a record that has lost its key looks just like a heading.
        if len(batch.fields) > 2 or self._starts_with_key(batch):
            rest = rest.filter(~rest.positions.is_in(headings(cells).implode()))
        filled = any((rest.text(field).str.strip_chars() != "").any() for field in rest.fields)
        return None if filled or rest.problems.is_not_null().any() else keys.drop_nulls()

    def _may_be_shifted(self, batch: Batch) -> bool:
        """A separator inside a cell, or a value too long for its column, shifts every cell after it."""
        can_shift = self.processor.shape.findings.used.get("format") in ("csv", "fixed-columns")
        return can_shift and batch.problems.is_not_null().any() and not self._starts_with_key(batch)

    def _starts_with_key(self, batch: Batch) -> bool:
        sources, fields = self.key_sources, self.processor.shape.view(batch).fields
        return sources is not None and set(map(folded, fields[: len(sources)])) == set(map(folded, sources))

    def named_keys(self, stored_as: Callable[[pl.Series], pl.Series] = pl.Series.clone) -> pl.Series | None:
        """The keys of the whole input, with its items as they have been fixed. None if any cannot be told."""
        request, found, fixed = self.request, [NO_KEYS], Batch.of_items([])
        if request.came_back:
            fixed = items_of(request.lines.filter(single=True).exclude(original=""))[1]
            found += self.left_out_keys()
        found = list(map(stored_as, found))
        if not (pks := self._line_ids()) and request.read:
            return None
        for batch in chain((Line(pk=pk).batch() for pk in pks), [fixed]):
            if batch and batch is not fixed and len(fixed):
                batch = batch.filter(~batch.positions.is_in(fixed.positions.implode()))
            # A batch that is no longer stored may have had any key.
            if batch is None or (keys := self.keys_in(batch) if len(batch) else NO_KEYS) is None:
                return None
            found.append(stored_as(keys))
        return pl.concat(found)

    def replaced_parents(self) -> tuple[Sequence[str], pl.Series] | None:
        """If it replaces the children of parents: the fields that name a parent, and each one's key."""
        return None

    def left_out_keys(self) -> list[pl.Series]:
        """Those of the items that were taken out of the Lines, since newer ones had superseded them."""
        kept = kept_supplies(self.request, self.table.dataset.target, fields=list(LEFT_OUT))
        return [supply.items["key"] for supply in kept]

    def skipped_keys(self) -> Iterator[pl.Series]:
        """Those of the items that reached the dataset, and were neither applied nor rejected."""
        lines = self.request.lines.filter(single=False, carries=False, cursor__gt=0)
        rejected = self.request.lines.filter(single=True).values_list("position", flat=True)
        for line in list(lines):
            positions = list(set(line.unapplied or ()).difference(rejected))
            if positions and (batch := line.batch()):
                shape, items = self.arriving(batch.filter(batch.positions.is_in(positions)), Outcome())
                yield shape.keys(items).drop_nulls()

    def open_batches(self) -> Iterator[Batch]:
        """The items that may yet be applied, the rejected ones last."""
        lines = self.request.lines.filter(status__in=OPEN)
        batches = (line.batch() for line in list(lines.filter(single=False)))
        yield from filter(None, chain(batches, [items_of(lines.filter(single=True))[1]]))

    @property
    def is_full(self) -> bool:
        """Whether the input has all of its supplier's records, rather than some changes."""
        whole = self.request.reading.get("whole") and not self.request.pinned.get("partial")
        return bool((self.options["full_feed"] or self.request.pinned.get("full_feed")) and whole)

    def field(self, option: str) -> str:
        """The dataset's field that an option names. Only the scope's may be in the key."""
        name = self.options[option]
        name = match_names([name], self.table.columns).get(name, name)
        in_key = name in self.table.key and option != "scope_field"
        if name not in self.table.columns or name in self.table.overflow or in_key:
            raise Refused(f'{option}: The dataset has no column "{name}" outside its key. Declare the field.')
        return name

    def setting(self, name: str) -> pl.Series:
        """The option `name_value`, as a value of the field that `name_field` names."""
        return self.typed(self.field(f"{name}_field"), self.options[f"{name}_value"], f"{name}_value")

    def typed(self, field: str, text: str, option: str) -> pl.Series:
        given = pl.Series([text or None], dtype=pl.String)
        parsed = values.parse(given, None, self.table.columns[field].type, Convention(decimal_mark="."))
        if parsed.causes is not None:
            raise Refused(f'{option}: "{text}" {parsed.causes[0]}')
        return parsed.values

    def batches(self, at_most: int | None = None) -> Iterator[Batch]:
        """The Request's batches, or so many of them, spread evenly."""
        pks = self._line_ids()
        if at_most and len(pks) > at_most:
            pks = [pks[(2 * part + 1) * len(pks) // (2 * at_most)] for part in range(at_most)]
        for pk in pks:
            if batch := Line(pk=pk).batch():
                yield batch

    def parts(self, keys: pl.Series) -> Iterator[Records]:
        return (bare_records(self.table, keys.slice(start, _STEP)) for start in range(0, len(keys), _STEP))

    def _line_ids(self) -> list[int]:
        lines = self.request.lines.filter(single=False, carries=False).order_by("pk")
        return list(lines.values_list("pk", flat=True))


def feeds_of(processor: Processor) -> Sequence[Feed]:
    return getattr(processor, "feeds", ())
