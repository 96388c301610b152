"""The tables of sheets with the same header as one input."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from datasources.formats.xlsx.choice import Table
from datasources.formats.xlsx.table import table_batches
from edl.data.batches import Batch
from edl.data.names import match_names, quoted
from edl.data.sheets import FURTHER_SHEETS
from edl.data.sizes import resized
from edl.data.types import Reading
from edl.errors import BadInput


def joined_batches(tables: list[Table], reading: Reading) -> Iterator[Batch]:
    tables = [_spelt_like(tables[0], table) for table in tables]
    offsets = _offsets(tables)
    if len(tables) > 1:
        _refuse_shared_keys(tables, reading)
        reading.used[FURTHER_SHEETS] = ", ".join(
            f'"{table.sheet.name}" as rows from {offset + 1}'
            for table, offset in zip(tables[1:], offsets[1:], strict=True)
        )

    def batches() -> Iterator[Batch]:
        done, total = 0, sum(table.sheet.last_row for table in tables)
        for (sheet, header), offset in zip(tables, offsets, strict=True):
            for batch in filter(len, table_batches(sheet, header, reading)):
                reading.progress = min(1.0, (done + batch.positions[-1]) / total)
                yield replace(batch, data=batch.data.with_columns(batch.positions + offset))
            done += sheet.last_row

    return resized(batches(), reading.size)


def _spelt_like(first: Table, table: Table) -> Table:
    spellings = match_names(table.header.names, first.header.names)
    names = tuple(spellings.get(name, name) for name in table.header.names)
    return Table(table.sheet, replace(table.header, names=names))


def _offsets(tables: list[Table]) -> list[int]:
    """What is added to each sheet's row numbers. It is round, so that a position ends in its row number."""
    offsets, end = [], 0
    for sheet, _ in tables:
        rows = max([sheet.last_row, *sheet.faults])
        step = 10 ** max(3, len(str(rows)))
        offsets.append(-(-end // step) * step)
        end = offsets[-1] + rows
    return offsets


def _refuse_shared_keys(tables: list[Table], reading: Reading) -> None:
    """Sheets that share a key are versions of one list, such as two years' prices, and not its parts."""
    names = tables[0].header.names
    spellings = match_names(names, reading.key_fields)
    key = [name for name in names if spellings.get(name, name) in reading.key_fields]
    # Without a key, the first column that could be one stands in for it.
    key = key or _first_distinct(_cells(tables[0], list(names), reading))
    if not key:
        return
    keys = pl.concat(
        _cells(table, key, reading)
        .select(key=pl.struct(pl.all()), sheet=place)
        .filter(pl.any_horizontal(pl.col("key").struct.unnest().is_not_null()))
        .unique(maintain_order=True)
        for place, table in enumerate(tables)
    )
    if len(shared := keys.filter(pl.col("key").is_duplicated())):
        places = shared.filter(pl.col("key") == pl.col("key").first())["sheet"]
        first, second = (tables[place].sheet.name for place in places[:2])
        values = ", ".join(f"{name} {quoted([value or ''])}" for name, value in shared["key"][0].items())
        raise BadInput(
            f'The sheets "{first}" and "{second}" have the same header, and both have {values}.'
            " Set the option sheet to the one that is to be read."
        )


def _cells(table: Table, fields: list[str], reading: Reading) -> pl.DataFrame:
    """The trimmed text of these fields, in the rows that are not rejected."""
    frames = [pl.DataFrame(schema=dict.fromkeys(fields, pl.String))]
    for batch in table_batches(table.sheet, table.header, reading):
        texts = {field: batch.text(field).str.strip_chars().replace("", None) for field in fields}
        frames.append(pl.DataFrame(texts).filter(batch.problems.is_null()))
    return pl.concat(frames)


def _first_distinct(cells: pl.DataFrame) -> list[str]:
    return [column.name for column in cells if column.count() and column.drop_nulls().is_unique().all()][:1]
