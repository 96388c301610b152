"""A few of a large input's cells, from which a survey decides as it would from all of them.

Which fields are numbers or dates is not known when a sample is taken, since the pipes are yet to be edited.
So every column and path gives one cell for each way in which its digits and marks are arranged.
"""

from collections import defaultdict
from typing import Any

import polars as pl

from connectors.running.nested import Path, texts_below
from edl.data.batches import Batch
from edl.data.cells import ABSENT, Kind
from edl.data.columns import Cells, columns_of, documents

#: The shortest arrangements are kept, since numbers and dates are short.
_MOST_FOR_A_PATH, _MOST_PATHS, _LONGEST = 200, 2000, 200
#: Each pattern with what stands for it. A number from 13 to 31 tells a day from a month.
_ARRANGEMENT = (
    (r":[0-9]+", ":"),
    (r"\p{L}{4,}", "a"),
    (r"\b(?:1[3-9]|2[0-9]|3[01])\b", "D"),
    (r"[0-9]{4,}", "N"),
    (r"\b000\b", "Z"),
    (r"\B[0-9]|[1-9]", "9"),
)


class Evidence:
    def __init__(self) -> None:
        self._found: dict[Path, pl.DataFrame] = {}

    def add(self, batch: Batch) -> None:
        for field, cells in columns_of(batch).items():
            written = cells.gather(cells.are(Kind.TEXT, Kind.JSON).arg_true())
            nested = written.text.str.contains(r"^[\[{]")
            self._add((field,), written.text.filter(~nested))
            for path, texts in texts_below(documents(Cells(written.text.filter(nested))), (field,), {}):
                self._add(path, pl.Series(texts, dtype=pl.String))

    def _add(self, path: Path, text: pl.Series) -> None:
        if path not in self._found and len(path) > 1 and len(self._found) >= _MOST_PATHS:
            return
        # Digits alone, and text without any, say nothing about marks or orders.
        telling = (text.str.len_bytes() <= _LONGEST) & text.str.contains("[0-9][^0-9]|[^0-9][0-9]")
        arrangement = text = text.filter(telling).unique(maintain_order=True)
        for pattern, sign in _ARRANGEMENT:
            arrangement = arrangement.str.replace_all(pattern, sign)
        new = pl.DataFrame({"arrangement": arrangement, "text": text})
        both = pl.concat([self._found.get(path, new.clear()), new]).unique("arrangement", keep="first")
        by_length = pl.col("arrangement").str.len_bytes(), "arrangement"
        self._found[path] = both.sort(by_length).head(_MOST_FOR_A_PATH)

    def batch(self) -> Batch:
        """The cells, each nested as it was. A path without any has a null, which shows that it exists."""
        columns: dict[str, list[Any]] = defaultdict(list)
        for (field, *steps), found in self._found.items():
            columns[str(field)] += [_nested(text, steps) for text in found["text"].to_list() or [None]]
        size = max(map(len, columns.values()), default=0)
        cells = {
            field: Cells.of_values(values + [ABSENT] * (size - len(values)))
            for field, values in columns.items()
        }
        kinds = {field: column.kinds for field, column in cells.items()}
        return Batch.of_columns(
            {field: column.text for field, column in cells.items()}, range(size), kinds=kinds
        )


def _nested(value: Any, steps: list[str | None]) -> Any:
    for step in reversed(steps):
        value = [value] if step is None else {step: value}
    return value
