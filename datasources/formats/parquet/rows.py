"""Reads a Parquet file a few pages at a time, so that the size of its row groups does not matter."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from datasources.formats.parquet.cells import UnreadableColumn, arrow_cells
from edl.data import limits
from edl.data.batches import Batch
from edl.data.columns import Cells
from edl.data.names import quoted
from edl.data.types import Reading
from edl.errors import BadInput

_SUBJECT = "The Parquet file"
_SAMPLE_ROWS = 4


def parquet_batches(path: Path, reading: Reading, skipped: Collection[str]) -> Iterator[Batch]:
    size = path.stat().st_size
    try:
        with pq.ParquetFile(
            path,
            buffer_size=1 << 16,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",  # In nanoseconds, Spark's 9999-12-31 would overflow.
        ) as file:
            yield from _batches(file, size, reading, skipped)
    except (pa.ArrowException, OSError, ValueError):
        raise BadInput(f"{_SUBJECT} is cut off, damaged or encrypted. Send it again.") from None


def _batches(file: pq.ParquetFile, size: int, reading: Reading, skipped: Collection[str]) -> Iterator[Batch]:
    reading.header = names = _names(file, skipped)
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    total = file.metadata.num_rows
    # A value that repeats takes no room in the file, so each counts as at least a byte.
    stated = max(sum(group.total_byte_size for group in groups), total * len(names))
    limits.check_expansion(size, stated, _SUBJECT)
    done = decoded = 0
    for number, group in enumerate(groups):
        options = {"row_groups": [number], "columns": list(names), "use_threads": False}
        # The stated size does not show how long the texts are that a dictionary holds only once.
        sample = next(file.iter_batches(_SAMPLE_ROWS, **options), None)
        if not sample or group.num_rows < 1:
            continue
        row_bytes = max(sample.nbytes // len(sample), group.total_byte_size // group.num_rows, 1)
        rows = limits.batch_size(min(10_000, limits.BATCH_BYTES // row_bytes), len(names))
        for part in file.iter_batches(rows, **options):
            limits.check_expansion(size, decoded := decoded + part.nbytes, _SUBJECT)
            yield _batch(part, names, done + 1)
            done += len(part)
            reading.progress = done / max(total, done, 1)
    if done != total:
        raise BadInput(f"{_SUBJECT} states {total:,} rows but has {done:,}, so it is damaged. Send it again.")


def _names(file: pq.ParquetFile, skipped: Collection[str]) -> tuple[str, ...]:
    names = tuple(name for name in file.schema_arrow.names if name not in skipped)
    limits.FIELDS.check(len(names))
    if not names:
        raise BadInput(f"{_SUBJECT} has no column to read.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BadInput(f"{_SUBJECT} has several columns named {quoted(repeated)}. Give each its own name.")
    return names


def _batch(part: pa.RecordBatch, names: tuple[str, ...], first: int) -> Batch:
    part.validate(full=True)
    columns = {name: _cells(name, part.column(name)) for name in names}
    lengths = pl.DataFrame({str(n): cells.text.str.len_bytes() for n, cells in enumerate(columns.values())})
    sizes = lengths.sum_horizontal()
    if (largest := sizes.arg_max()) is not None:
        limits.ITEM_MB.check(sizes[largest] / limits.MB, f"Item {first + largest:,}")
    return Batch.of_columns(
        {name: cells.text for name, cells in columns.items()},
        pl.int_range(first, first + len(part), eager=True),
        kinds={name: cells.kinds for name, cells in columns.items()},
    )


def _cells(name: str, column: pa.Array) -> Cells:
    try:
        return arrow_cells(column)
    except UnreadableColumn as error:
        raise BadInput(
            f"The column {quoted([name])} holds {error}. Leave it out with the option skip_columns."
        ) from None
