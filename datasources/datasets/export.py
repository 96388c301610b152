"""A dataset's records as a file: in key order, as of one moment, and a page in memory at a time."""

from collections.abc import Callable
from typing import IO

import polars as pl

from datasources.datasets.records import Page, pages, snapshot
from datasources.datasets.table import DatasetTable
from datasources.formats.csv_formulas import defused
from datasources.models import Dataset
from edl import values
from edl.data.json_text import json_strings
from edl.data.sheets import XLSX_TYPE
from edl.errors import NotFound, Refused
from edl.values import FieldType

CONTENT_TYPES = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "xlsx": XLSX_TYPE,
}

_BARE_IN_JSON = (FieldType.INTEGER, FieldType.FLOAT, FieldType.BOOLEAN, FieldType.JSON)


def export(dataset: Dataset, format: str, into: IO[bytes]) -> None:
    """Write the records. For a download, write to a temporary file, so no client holds the snapshot open."""
    if format not in _WRITERS:
        raise Refused(f'There is no format "{format}". The formats are: {", ".join(_WRITERS)}.')
    with snapshot():
        if (current := Dataset.objects.filter(pk=dataset.pk).first()) is None:
            raise NotFound(f'There is no dataset "{dataset.key}".')
        _WRITERS[format](DatasetTable(current), into)


def json_records(page: Page) -> pl.Series:
    """Each record as a JSON object. Decimals are strings, and times are ISO 8601."""
    names = json_strings(pl.Series(list(page.values), dtype=pl.String))
    members: list[pl.Series] = []
    for name, (field, column) in zip(names, page.values.items(), strict=True):
        type = page.table.columns[field].type
        text = values.to_text(column, type)
        if type == FieldType.JSON:
            # Valid JSON has line breaks only between its tokens.
            text = text.str.replace_all(r"[\r\n]+", " ")
        elif type == FieldType.FLOAT:
            text = text.zip_with(column.is_finite(), json_strings(text))
        text = text.fill_null("null") if type in _BARE_IN_JSON else json_strings(text)
        members.append((f"{name}:" + text).alias(str(len(members))))
    return "{" + pl.DataFrame(members).select(pl.concat_str(pl.all(), separator=",")).to_series() + "}"


def _write_jsonl(table: DatasetTable, into: IO[bytes]) -> None:
    for page in pages(table):
        into.write(f"{json_records(page).str.join(chr(10)).item()}\n".encode())


def _write_csv(table: DatasetTable, into: IO[bytes]) -> None:
    def write(columns: list[pl.Series]) -> None:
        cells = [defused(text, starts_row=n == 0 and len(columns) > 1) for n, text in enumerate(columns)]
        frame = pl.DataFrame({str(number): text for number, text in enumerate(cells)})
        into.write(frame.write_csv(include_header=False).encode())

    write([pl.Series([field]) for field in table.columns or table.key])
    for page in pages(table):
        write([values.to_text(column, table.columns[field].type) for field, column in page.values.items()])


def _write_xlsx(table: DatasetTable, into: IO[bytes]) -> None:
    from datasources.datasets.workbooks import write_workbook

    write_workbook(table, into)


_WRITERS: dict[str, Callable[[DatasetTable, IO[bytes]], None]] = {
    "jsonl": _write_jsonl,
    "csv": _write_csv,
    "xlsx": _write_xlsx,
}
