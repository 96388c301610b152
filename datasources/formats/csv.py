"""CSV and TSV, as people save them."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import polars as pl
from django import forms

from datasources.formats.csv_cells import SURPLUS, CellParser, rows_of
from datasources.formats.csv_formulas import MARK, restored, without_text_formulas
from datasources.formats.csv_quotes import DOUBT, Block, blocks
from datasources.formats.csv_separators import find_separator, is_spaced, stated_separator
from datasources.formats.footers import marks_the_end, rejecting_totals
from datasources.formats.headers import HEAD_ROWS, Header, TableOptions, find_header
from edl.data import limits
from edl.data.batches import Batch
from edl.data.options import TextOptions
from edl.data.sizes import resized
from edl.data.text import TextFault, utf8_chunks
from edl.data.types import NO_LAST_LINE_BREAK, DataType, Input, Reading
from edl.errors import BadInput
from edl.registry import register

CHUNK_BYTES = 4 * limits.MB
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


class CsvOptions(TableOptions, TextOptions):
    separator = forms.CharField(
        required=False,
        initial="",
        strip=False,
        help_text='The character between cells, or "tab". Unless set, it is found among , ; | and tab.',
    )

    def clean_separator(self) -> str:
        given = self.cleaned_data["separator"]
        separator = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(separator) > 1 or not separator.isascii() or separator.isalnum() or separator in list('"\r\n'):
            raise forms.ValidationError(
                'Give one ASCII character that is no letter, digit or quote, or "tab".'
            )
        return given if separator.isspace() and given != separator else separator


@register("csv")
class Csv(DataType):
    label = "CSV"
    suffixes = (".csv", ".tsv", ".tab")
    content_types = ("text/csv", "application/csv", "text/tab-separated-values")
    Options = CsvOptions

    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        return resized(rejecting_totals(_Table(reading, self.options).batches(source)), reading.size)


class _Table:
    """One file as it is being read."""

    def __init__(self, reading: Reading, options: dict[str, Any]) -> None:
        self.reading = reading
        self.options = options
        self.separator = ""
        self.spaced = False
        #: How many rows have been parsed, as a spreadsheet would count them.
        self.rows = 0

    def batches(self, source: Input) -> Iterator[Batch]:
        try:
            ahead = self._blocks(source)
            head, header = self._head(ahead)
            parser = CellParser(self.separator, header.stop)
            self.rows = 0
            for block in chain(head, ahead):
                if not block.terminated:
                    self._check_last_row(block, header)
                for frame in parser.frames(block.data):
                    yield self._batch(frame, header, block)
        except TextFault as fault:
            raise fault.at(f"Row {self.rows + 1}") from None

    def _blocks(self, source: Input) -> Iterator[Block]:
        chunks = utf8_chunks(source, self.reading, self.options["charset"], CHUNK_BYTES)
        stated, head = stated_separator(next(chunks, b""))
        chosen = self.options["separator"] or ""
        self.separator = (
            _SEPARATOR_NAMES.get(chosen.lower(), chosen)
            or stated
            or find_separator(head[: limits.MB // 4], self.reading, self.options["header_row"])
        )
        self.reading.used["separator"] = self.separator
        self.reading.decimal_hint = "," if self.separator == ";" else ""
        return blocks(chain([head], chunks), self.separator)

    def _head(self, ahead: Iterator[Block]) -> tuple[list[Block], Header]:
        """Take blocks until there are enough rows to find the header in."""
        wanted = HEAD_ROWS + (self.options["header_row"] or 0)
        head: list[Block] = []
        rows: list[list[str]] = []
        for block in ahead:
            head.append(block)
            for row in rows_of(block.data, self.separator):
                rows.append(row)
                wanted += not any(row) and len(rows) < 10_000
                if len(rows) >= wanted:
                    break
            self.rows = len(rows)
            if len(rows) >= wanted or sum(len(block.data) for block in head) > limits.BATCH_BYTES:
                break
        if not any(cell.strip() for row in rows for cell in row):
            raise BadInput("The file is empty." if len(rows) < wanted else "The file starts with no header.")
        if any(map(_has_disguised_cells, head)):
            cells = iter(_undisguised(pl.Series(chain.from_iterable(rows), dtype=pl.String)).fill_null(""))
            rows = [list(islice(cells, len(row))) for row in rows]
        header = find_header(rows, self.reading, self.options["header_row"])
        self.spaced = is_spaced(rows[max(header.row - 1, 0) :])
        return head, header

    def _check_last_row(self, block: Block, header: Header) -> None:
        (cells,) = islice(rows_of(block.data, self.separator), 1)
        if self.rows >= header.row and marks_the_end(cells):
            return
        if self.rows >= header.row and len(cells) < header.stop and any(map(str.strip, cells)):
            raise TextFault(
                f"the file ends after {len(cells)} of this row's {header.stop} cells, so it seems to be"
                " cut off. If the row is complete, end it with a line break."
            )
        if any(map(str.strip, cells)):
            self.reading.used[NO_LAST_LINE_BREAK] = cells[-1].removeprefix(DOUBT)[-80:].replace("\0", "␀")

    def _batch(self, frame: pl.DataFrame, header: Header, block: Block) -> Batch:
        first, self.rows = self.rows + 1, self.rows + len(frame)
        frame = frame.with_row_index("row", first).slice(max(header.row + 1 - first, 0))
        if self.spaced:
            frame = frame.with_columns(pl.exclude("row", "0").str.strip_prefix(" ").replace("", None))
        columns = [str(number) for number in range(header.start, header.stop)]
        if _has_disguised_cells(block):
            frame = frame.with_columns(_undisguised(frame[name]).alias(name) for name in columns)
        outside = [*map(str, range(header.start)), SURPLUS]
        others = [_rows_with(frame, dict.fromkeys([*columns, *outside], ""))]
        if header.row:
            others.append(_rows_with(frame, dict(zip(columns, header.cells, strict=True))))
        if len(no_items := pl.concat(others)):
            frame = frame.filter(~pl.col("row").is_in(no_items.implode()))
        problems = [_surplus(name, header) for name in outside if frame[name].null_count() < len(frame)]
        text = dict(zip(header.names, map(frame.get_column, columns), strict=True))
        if block.has_doubts:
            problems[:0] = map(_doubt, columns, header.names)
            text = {name: cells.str.strip_prefix(DOUBT) for name, cells in text.items()}
        found = frame.select(pl.coalesce(problems)).to_series() if problems else None
        return Batch.of_columns(text, frame["row"], problems=found)


def _has_disguised_cells(block: Block) -> bool:
    """Whether cells were written so that a spreadsheet leaves them alone. One byte is found much faster."""
    data = block.data
    return (b"'" in data and MARK.encode() in data) or (b"=" in data and b'"=""' in data)


def _undisguised(cells: pl.Series) -> pl.Series:
    # In this order, a value that was defused because it looks like a formula stays as it was.
    return restored(without_text_formulas(cells))


def _rows_with(frame: pl.DataFrame, cells: dict[str, str]) -> pl.Series:
    """The numbers of the rows that have these cells, spaces aside. Few get past the first column."""
    indexes = None
    for name, cell in cells.items():
        column = frame[name] if indexes is None else frame[name].gather(indexes)
        same = (column.str.strip_chars(" \t\r\n\xa0\ufeff\x1a") == cell).fill_null(not cell)
        indexes = same.arg_true() if indexes is None else indexes.filter(same)
        if indexes.is_empty():
            break
    return frame["row"].gather([] if indexes is None else indexes)


def _shown(cell: pl.Expr) -> pl.Expr:
    cell = cell.str.strip_prefix(DOUBT)
    return pl.when(cell.str.len_chars() > 80).then(cell.str.head(80) + "…").otherwise(cell)


def _surplus(column: str, header: Header) -> pl.Expr:
    message = (
        f"\" is a surplus cell, outside the table's {len(header.names)} columns."
        " If it is part of another cell, put that cell in quotes."
    )
    cell = pl.col(column)
    return pl.when(cell.str.strip_chars() != "").then(
        pl.concat_str(pl.lit('"'), _shown(cell), pl.lit(message))
    )


def _doubt(column: str, field: str) -> pl.Expr:
    cell = pl.col(column)
    advice = ' has text after its closing quote. Write a quote inside a quoted cell as "".'
    message = pl.concat_str(pl.lit(f"The {field} cell "), _shown(cell), pl.lit(advice))
    return pl.when(cell.str.starts_with(DOUBT)).then(message)
