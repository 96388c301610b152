"""The tables of sheets with the same header as one input."""

from collections.abc import Iterator, Sequence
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
    if not (key := key or _likely_key(tables[0], reading)):
        return
    keys = pl.concat(
        _cells(table, key, reading)
        .filter(pl.any_horizontal(pl.all().is_not_null()))
        .unique(maintain_order=True)
        .select(key=pl.struct(pl.all()), sheet=place)
        for place, table in enumerate(tables)
    )
    if len(shared := keys.filter(pl.col("key").is_duplicated())):
        places = shared.filter(pl.col("key") == pl.col("key").first())["sheet"]
        first, second = (tables[place].sheet.name for place in places[:2])
        pairs = zip(key, shared["key"][0].values(), strict=True)
        values = ", ".join(f"{name} {quoted([value or ''])}" for name, value in pairs)
        raise BadInput(
            f'The sheets "{first}" and "{second}" have the same header, and both have {values}.'
            " Set the option sheet to the one that is to be read."
        )


def _likely_key(table: Table, reading: Reading) -> list[str]:
    """Where no key is known, the first column with no repeated value stands in for it."""
    names = table.header.names
    for name, column in zip(names, _cells(table, names, reading).iter_columns(), strict=True):
        if column.count() and column.drop_nulls().is_unique().all():
            return [name]
    return []


def _cells(table: Table, fields: Sequence[str], reading: Reading) -> pl.DataFrame:
    """The trimmed text of these fields, in the rows that are neither rejected nor a heading or footer."""
    # Columns are named by their places, since polars takes some names for patterns.
    wanted = [str(table.header.names.index(field)) for field in fields]
    frames = [pl.DataFrame(schema=dict.fromkeys(wanted, pl.String))]
    for batch in table_batches(table.sheet, table.header, reading):
        texts = pl.DataFrame({str(at): batch.text(name) for at, name in enumerate(table.header.names)})
        texts = texts.select(pl.all().str.strip_chars().replace("", None))
        is_filled = pl.sum_horizontal(pl.all().is_not_null()) >= min(texts.width, 2)
        frames.append(texts.filter(is_filled & batch.problems.is_null()).select(wanted))
    return pl.concat(frames).rename({name: str(place) for place, name in enumerate(wanted)})
