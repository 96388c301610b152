"""Reading a batch's cells as typed values, for pipes and expressions."""

from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from edl import values
from edl.data.batches import Batch
from edl.data.columns import Cells, cells_of
from edl.data.outcomes import Outcome
from edl.values import Convention, FieldType


@dataclass
class CellReader:
    #: How the input spells the numbers and dates of a field, or of None: text that an expression has made.
    convention: Callable[[str | None], Convention]
    #: Where items are rejected, by position.
    outcome: Outcome = field(default_factory=Outcome)

    def parse(
        self,
        batch: Batch,
        name: str,
        type: FieldType,
        cells: Cells | None = None,
        live: pl.Series | None = None,
        *,
        made: bool = False,
    ) -> pl.Series:
        """A field's typed values. An item whose value cannot be read is rejected, if it is `live`."""
        cells = cells or cells_of(batch, name)
        parsed = values.parse(cells.text, cells.kinds, type, self.convention(None if made else name))
        if parsed.causes is not None:
            causes = parsed.causes if live is None else parsed.causes.set(~live, None)
            self.outcome.reject_values(batch.positions, name, cells.text, causes)
        return parsed.values
