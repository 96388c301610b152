"""The lines of fixed-width text, in frames."""

from collections.abc import Iterator

import polars as pl

from edl.data.limits import MB
from edl.data.text import TextFault, utf8_chunks
from edl.data.types import Input, Reading
from edl.errors import BadInput

MOST_LINE_BYTES = MB


def line_frames(source: Input, reading: Reading, charset: str) -> Iterator[pl.DataFrame]:
    """Yield frames of `row` and `line`. The last has only what follows the last line break, if anything."""
    rest, rows = b"", 0
    try:
        for chunk in utf8_chunks(source, reading, charset):
            data = rest + chunk
            # A CR at the very end may be the first half of a CRLF.
            end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
            rest = data[end:]
            if end:
                yield (frame := _frame(data[:end], rows))
                rows += len(frame)
            if len(rest) > MOST_LINE_BYTES:
                raise _too_long(rows + 1)
    except TextFault as fault:
        raise fault.at(f"Row {rows + 1}") from None
    if rest.endswith(b"\r"):
        yield _frame(rest, rows)
        rest, rows = b"", rows + 1
    yield _frame(rest + b"\n", rows)


def _frame(data: bytes, before: int) -> pl.DataFrame:
    """A form feed starts a printed page, and Ctrl-Z ends a DOS file. Neither takes up a position."""
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").translate(None, b"\f\x1a")
    lines = pl.Series("line", [data[:-1]]).cast(pl.String).str.split("\n").explode()
    if len(long := (lines.str.len_bytes() > MOST_LINE_BYTES).arg_true()):
        raise _too_long(before + 1 + long[0])
    return lines.to_frame().with_row_index("row", before + 1).cast({"row": pl.Int64})


def _too_long(row: int) -> BadInput:
    return BadInput(f"Row {row} is longer than 1 MB. In fixed-width text, a line break must end each row.")
