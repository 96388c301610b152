"""Cuts the lines of fixed-width text into cells."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from datasources.formats.extracted import SEPARATOR, extracted_batches
from datasources.formats.fixed_width import layout
from datasources.formats.fixed_width.lines import line_frames
from datasources.formats.fixed_width.positions import Column, parse_positions, spelt
from edl.data import limits
from edl.data.batches import Batch
from edl.data.types import Input, Reading
from edl.errors import BadInput

#: The gaps are found in this many lines, among this many characters of each.
_SAMPLE_LINES, MOST_FOUND_WIDTH = 1_000, 10_000
#: Of what the lines of one frame have in a gap, only the most frequent texts are counted.
_MOST_GAP_TEXTS = 200
_LINE = pl.col("line")
_IS_RULE = _LINE.str.contains(layout.RULE) & (_LINE.str.len_bytes() > 2)
#: As in `*** End of report ***`.
_IS_BANNER = _LINE.str.contains(r"^ *[*=#-]{3,} [^*=#]+ [*=#-]{3,} *$")


class FixedWidthTable:
    """One file as it is being read."""

    def __init__(self, source: Input, reading: Reading, options: dict[str, Any]) -> None:
        self.source, self.reading, self.charset = source, reading, options["charset"]
        self.header_row: int | None = options["header_row"]
        self.columns = parse_positions(options["positions"])
        #: Lines are checked against columns that were found. Those that are set may touch each other.
        self.is_found = not self.columns
        #: The `row` of each line that does not keep to the columns that were found, and its `problem`.
        self.misfits = pl.DataFrame(schema={"row": pl.Int64, "problem": pl.String})

    def batches(self) -> Iterator[Batch]:
        if self.is_found:
            self._find_columns()
        limits.FIELDS.check(len(self.columns))
        self.reading.used["positions"] = spelt(self.columns)
        names = {f"column_{n}": column.name for n, column in enumerate(self.columns, 1) if column.name}
        for batch in extracted_batches(self._write, self.reading, 0 if names else self.header_row):
            yield self._with_misfits(batch.rename(names))
        self.reading.header = tuple(names.values()) or self.reading.header

    def _frames(self) -> Iterator[pl.DataFrame]:
        return line_frames(self.source, self.reading, self.charset)

    def _find_columns(self) -> None:
        """The first lines show the gaps. Later values may be longer, and so all lines narrow them."""
        frames = islice(self._frames(), 2)
        head = pl.concat(frames)["line"].head(_SAMPLE_LINES + (self.header_row or 0))
        if head.str.len_chars().max() > MOST_FOUND_WIDTH:  # type: ignore[operator]
            raise BadInput(f"Lines of more than {MOST_FOUND_WIDTH:,} characters need the option positions.")
        lines, self.charset = head.str.replace_all("\xa0", " ").to_list(), self.reading.used["charset"]
        if self.header_row is None:
            self.header_row = layout.header_number(lines, self.reading.expected_names)
        row = self.header_row
        gaps = layout.find_gaps("".join(lines[max(row - 1, 0) : row]), lines[row:])
        counters: list[Counter[str]] = [Counter() for _ in gaps]
        for frame in self._frames():
            rows = frame.filter(pl.col("row") >= row, _LINE.str.contains(layout.PADDED))["line"]
            for gap, counter in zip(gaps, counters, strict=True):
                texts = rows.str.slice(gap.start, gap.stop - gap.start).str.replace_all(r"\S", "x")
                counter.update(dict(texts.value_counts(sort=True).head(_MOST_GAP_TEXTS).iter_rows()))
        self.columns = layout.columns_between(list(map(layout.narrowed, gaps, counters)))

    def _write(self, path: Path) -> None:
        rows, size = limits.batch_size(100_000, len(self.columns)), self.source.path.stat().st_size
        lengths: set[int] = set()
        with path.open("wb") as file:
            for part in chain.from_iterable(frame.iter_slices(rows) for frame in self._frames()):
                cells = self._checked_cells(part)
                cells.write_csv(file, include_header=False, separator=SEPARATOR)
                limits.check_expansion(size, file.tell(), "The table")
                earlier = lengths
                if len(lengths) < 2:
                    lengths = lengths.union(
                        part["line"].filter(cells[:, -1].is_not_null()).str.len_chars().unique()
                    )
        self._check_end(part, cells, earlier)

    def _cells(self, lines: pl.DataFrame) -> pl.DataFrame:
        cells = [_cell(column).alias(str(number)) for number, column in enumerate(self.columns)]
        is_no_item = _IS_RULE
        if self.columns[0].name:
            pairs = zip(cells, self.columns, strict=True)
            is_header = pl.all_horizontal(cell.str.to_lowercase() == of.name.lower() for cell, of in pairs)
            is_no_item |= is_header.fill_null(False) | (pl.col("row") <= (self.header_row or 0))
        return lines.with_columns(line=pl.when(~is_no_item).then(_LINE)).select(cells)

    def _checked_cells(self, lines: pl.DataFrame) -> pl.DataFrame:
        """A line that runs across a gap is a remark if it has no padding, and is otherwise rejected."""
        is_row = ~_IS_RULE & (pl.col("row") > (self.header_row or 0))
        edges = map(_runs_into, self.columns[1:] if self.is_found else [])
        across = lines.select(is_row & pl.any_horizontal(_IS_BANNER, *edges)).to_series()
        cells = self._cells(lines)
        if not across.any():
            return cells
        is_remark = across & lines.select(_IS_BANNER | ~_LINE.str.contains(layout.PADDED)).to_series()
        advice = '" does not keep to the columns of the other rows. Correct it, or set the option positions.'
        problem = '"' + _LINE.str.head(80).str.strip_chars() + advice
        self.misfits.vstack(lines.filter(across & ~is_remark).select("row", problem=problem), in_place=True)
        return cells.select(
            pl.when(is_remark).then(lines["line"].str.strip_chars()).otherwise(pl.col("0")).alias("0"),
            pl.when(~is_remark).then(pl.exclude("0")).name.keep(),
        )

    def _check_end(self, last: pl.DataFrame, cells: pl.DataFrame, lengths: set[int]) -> None:
        """A row with no line break must reach its last column, and the length that all others have."""
        row, line = last.row(0)
        if len(self.columns) - cells.row(0).count(None) < min(2, len(self.columns)):
            return
        usual = min(lengths) if len(lengths) == 1 and row > 3 else 0
        if len(line) < max(usual, *(column.start + 1 for column in self.columns)):
            raise BadInput(
                f"Row {row}: the file ends after {len(line)} characters of this row, so it seems to be cut"
                " off. If the row is complete, end it with a line break."
            )

    def _with_misfits(self, batch: Batch) -> Batch:
        if self.misfits.is_empty() or not len(batch):
            return batch
        rows, problems = self.misfits.filter(pl.col("row").is_between(*batch.positions[[0, -1]]))
        found = batch.positions.replace_strict(rows, problems, default=None, return_dtype=pl.String)
        return replace(batch, data=batch.data.with_columns(problem=found.fill_null(batch.problems)))


def _cell(column: Column) -> pl.Expr:
    length = None if column.stop is None else column.stop - column.start
    return _LINE.str.slice(column.start, length).str.strip_chars().replace("", None)


def _runs_into(column: Column) -> pl.Expr:
    """Whether the value before a column reaches into it, be it with a further word."""
    edge = _LINE.str.slice(max(column.start - 2, 0), 2 if column.start > 1 else 1)
    with_word = edge.str.contains(r"\S ") & _cell(column).str.contains(layout.PADDED)
    return (edge.str.contains(r"^.\S" if column.start > 1 else r"\S") | with_word).fill_null(False)
