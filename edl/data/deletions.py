"""Items that ask for their record to be deleted: by the field `_delete`, or by a supplier's own flag."""

from dataclasses import replace

import polars as pl

from edl import values
from edl.data.batches import Batch
from edl.data.names import folded
from edl.data.outcomes import Outcome
from edl.values import Convention, FieldType

DELETE = "_delete"


def is_delete_field(name: str) -> bool:
    return folded(name) == DELETE


def marked_by_field(batch: Batch, outcome: Outcome) -> Batch:
    """Turn the field `_delete` into each item's mark. A value that is neither yes nor no is rejected."""
    if not (fields := [field for field in batch.fields if "_" in field and is_delete_field(field)]):
        return batch
    for field in fields:
        parsed = values.parse(batch.text(field), None, FieldType.BOOLEAN, Convention())
        if parsed.causes is not None:
            outcome.reject_values(batch.positions, field, batch.text(field), parsed.causes)
        batch = marked(batch, parsed.values)
    return batch.only(set(batch.fields).difference(fields))


def marked(batch: Batch, deletes: pl.Series) -> Batch:
    return replace(batch, data=batch.data.with_columns(delete=batch.deletes | deletes.fill_null(False)))


def with_problems(batch: Batch, outcome: Outcome) -> Batch:
    """For a batch that is yet to be stored: have its items carry what they were rejected for."""
    if not outcome.any_rejected:
        return batch
    rejects = outcome.rejects()
    sentences = rejects["detail"].str.strip_chars_start(",: ")
    found = batch.positions.replace_strict(
        rejects["position"], sentences, default=None, return_dtype=pl.String
    )
    return replace(batch, data=batch.data.with_columns(problem=batch.problems.fill_null(found)))
