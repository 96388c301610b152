"""Choosing which sheets of a workbook are read, and naming those with data that are not."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from datasources.formats.headers import Header
from datasources.formats.xlsx.sheet import Sheet
from datasources.formats.xlsx.table import sheet_header
from datasources.formats.xlsx.workbook import Workbook
from edl.data.names import folded, quoted
from edl.data.sheets import UNREAD_SHEETS
from edl.data.types import Reading
from edl.errors import BadInput


class Table(NamedTuple):
    sheet: Sheet
    header: Header


def choose_tables(workbook: Workbook, reading: Reading, chosen: str, header_row: int | None) -> list[Table]:
    """The chosen sheet's table. With no choice, the likeliest one and all others with the same header."""
    names = [_named(chosen, workbook.names)] if chosen else workbook.visible
    sheet = _likeliest(workbook, names, reading.key_fields)
    if sheet is None:
        raise BadInput(f'The sheet "{names[0]}" is empty.' if chosen else "The workbook is empty.")
    reading.used["sheet"] = sheet.name
    tables, unread = [Table(sheet, sheet_header(sheet, reading, header_row))], []
    for name in () if chosen else workbook.names:
        if name == sheet.name:
            continue
        try:
            if (other := workbook.sheet(name)).empty and not other.faults:
                continue
            header = sheet_header(other, replace(reading, used={}, known_fields=reading.header), header_row)
        except BadInput:
            # A fault in a sheet that nobody asked for does not stop the others.
            unread.append(name)
            continue
        if name in workbook.visible and header.row and _columns(header) == _columns(tables[0].header):
            tables.append(Table(other, header))
        else:
            unread.append(name)
    if unread:
        reading.used[UNREAD_SHEETS] = quoted(unread)
    return tables


def _columns(header: Header) -> list[str]:
    return sorted(map(folded, header.names))


def _likeliest(workbook: Workbook, names: list[str], key_fields: Sequence[str]) -> Sheet | None:
    first: Sheet | None = None
    for sheet in map(workbook.sheet, names):
        if sheet.empty and sheet.faults:
            _, fault = next(iter(sheet.faults.values()))
            raise BadInput(f'The sheet "{sheet.name}" has no values. Its first cell {fault}')
        if not sheet.empty:
            if sheet.has_columns(key_fields) if key_fields else sheet.is_table:
                return sheet
            if first is None or (sheet.is_table and not first.is_table):
                first = sheet
    return first


def _named(chosen: str, names: list[str]) -> str:
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    if name := chosen if chosen in names else known.get(chosen.strip().casefold()):
        return name
    raise BadInput(f'The workbook has no sheet "{chosen}". Its sheets are: {", ".join(names)}.')
