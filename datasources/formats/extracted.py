"""Reads a table that was taken out of another text format, by the same rules as a CSV file."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from datasources.formats.csv import Csv
from edl.data.batches import Batch
from edl.data.types import Input, Reading

SEPARATOR = "\t"


def extracted_batches(
    write: Callable[[Path], None], reading: Reading, header_row: int | None
) -> Iterator[Batch]:
    """`write` saves the table as UTF-8 with SEPARATOR, with a row for each of the input's, empty or not.

    So headers, title rows and closing rows are found as in CSV, and the row numbers are the input's.
    """
    with tempfile.TemporaryDirectory(prefix="loadbay-") as folder:
        write(path := Path(folder, "table"))
        charset = reading.used["charset"]
        table = Csv({"separator": "tab", "charset": "utf-8", "header_row": header_row})
        try:
            yield from table.read(Input(path), reading)
        finally:
            reading.used["charset"] = charset
            reading.used.pop("separator", None)
