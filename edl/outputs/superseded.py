"""What is left of an output's items once newer ones have supplied the same fields of the same keys."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from edl.data.batches import Batch
from edl.data.shapes import Shape
from edl.engine.superseding import leave_out, overtaken_items
from edl.errors import Refused
from edl.processor import Processor


@dataclass(frozen=True)
class Current:
    shape: Shape
    #: What is left, in the target's field names.
    items: Batch
    #: The keys of all the Line's items, of those that are left, and whether those have every field still.
    keys: set[str]
    kept_keys: set[str]
    whole: bool

    def among(self, results: list[Any]) -> list[Any]:
        """The processor's own results, without those of superseded items. A result cannot be cut down."""
        if not len(self.items):
            return []
        if self.whole and all(isinstance(result, dict) for result in results):
            keys = self.shape.keys(self.shape.view(Batch.of_items(results))).to_list()
            if self.keys.issuperset(keys):
                return [result for result, key in zip(results, keys, strict=True) if key in self.kept_keys]
        raise Refused(
            "Newer Requests have changed some of these records, so this content could overwrite newer values."
            " Submit the current data if the receiver lacks it, and discard this output."
        )


def still_current(processor: Processor, applied: Batch) -> Current | None:
    """None if nothing of these applied items has been superseded."""
    if not (parts := list(processor.supplied(applied))):
        return None
    batch, keys = Batch.concat([part for part, _ in parts]), pl.concat([keys for _, keys in parts])
    # The Line's own items arrive together and in order, so none of them supersedes another.
    asked = keys.drop_nulls().to_frame("key").with_columns(position=pl.lit(applied.positions.max(), pl.Int64))
    supplied: dict[str, list[pl.Series]] = defaultdict(list)
    for fields, found in overtaken_items(processor, asked).items():
        indexes = keys.hash().is_in(found["key"].implode()).arg_true().cast(pl.Int64)
        for field in fields:
            supplied[field].append(indexes)
    numbered = replace(batch, data=batch.data.with_columns(position=pl.int_range(len(batch))))
    rest, kept = leave_out(
        processor.shape, numbered, {field: pl.concat(at) for field, at in supplied.items()}
    )
    before = processor.shape.view(batch)
    cut = replace(rest, fields=before.fields)
    whole = all((before.has(field) == cut.has(field)).filter(kept).all() for field in before.fields)
    if whole and kept.all():
        return None
    return Current(processor.shape, rest.filter(kept), set(keys.drop_nulls()), set(keys.filter(kept)), whole)
