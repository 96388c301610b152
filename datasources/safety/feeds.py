"""A feed is what one Request brings to one dataset. Guards and full feeds work on it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from datasources.datasets.table import DatasetTable
from datasources.datasets.tags import supplier_of
from edl.data.batches import Batch
from edl.data.names import match_names
from edl.data.outcomes import Outcome
from edl.data.shapes import Shape
from edl.errors import Refused
from edl.models import Line
from edl.processor import Processor


class Feed:
    """A processor lists its feeds in `feeds`. One that changes the items first overrides two methods."""

    def __init__(self, processor: Processor, table: DatasetTable, options: Mapping[str, Any]) -> None:
        self.processor, self.request = processor, processor.request
        self.table, self.options, self.supplier = table, options, supplier_of(processor.request)

    def arriving(self, batch: Batch, outcome: Outcome) -> tuple[Shape, Batch]:
        """A stored batch as it reaches the dataset, in the dataset's names. Rejects go to `outcome`."""
        outcome.reject_items(batch.positions, batch.problems)
        return self.processor.shape, self.processor.shape.view(batch)

    def keys_in(self, batch: Batch) -> pl.Series | None:
        """The keys of the records that a stored batch names, rejected or not. None if they cannot be told."""
        shape, arriving = self.arriving(batch, Outcome())
        return shape.keys(arriving).drop_nulls()

    def doubts_keys(self, batch: Batch) -> bool:
        """Whether an item of a stored batch may stand for another record than its key cells name."""
        shape = self.processor.shape
        if not shape.key:
            return False
        view, damaged = shape.view(batch), batch.problems.is_not_null()
        # A separator inside a cell shifts every cell after it.
        leading = set(view.fields[: len(shape.key)]) == set(shape.key)
        if shape.findings.used.get("format") == "csv" and not leading and damaged.any():
            return True
        # An item that has anything in it, and no usable key, may be any record's.
        keyless = shape.keys(view).is_null()
        if not keyless.any():
            return False
        rest = view.filter(keyless)
        return rest.problems.is_not_null().any() or any(
            (rest.text(field).str.strip_chars() != "").any() for field in rest.fields
        )

    @property
    def is_full(self) -> bool:
        """Whether the input has all of its supplier's records, rather than some changes."""
        whole = self.request.reading.get("whole") and not self.request.pinned.get("partial")
        return bool((self.options["full_feed"] or self.request.pinned.get("full_feed")) and whole)

    def field(self, option: str) -> str:
        """The dataset's field that an option names."""
        name = self.options[option]
        name = match_names([name], self.table.columns).get(name, name)
        if name not in self.table.columns or name in self.table.overflow or name in self.table.key:
            raise Refused(f'{option}: The dataset has no column "{name}" outside its key. Declare the field.')
        return name

    def batches(self, at_most: int | None = None) -> Iterator[Batch]:
        """The Request's batches, or so many of them, spread evenly."""
        lines = self.request.lines.filter(single=False, carries=False).order_by("pk")
        pks = list(lines.values_list("pk", flat=True))
        if at_most and len(pks) > at_most:
            pks = [pks[(2 * part + 1) * len(pks) // (2 * at_most)] for part in range(at_most)]
        for pk in pks:
            if batch := Line(pk=pk).batch():
                yield batch


def feeds_of(processor: Processor) -> Sequence[Feed]:
    return getattr(processor, "feeds", ())
