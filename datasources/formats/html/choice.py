"""Tells an exported table from a web page, and chooses among a file's tables."""

import codecs
import csv
import re
from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from pathlib import Path

from lxml import etree

from datasources.formats.extracted import SEPARATOR
from datasources.formats.html.tables import TableParser
from edl.data import limits
from edl.data.content import WEB_PAGE
from edl.data.text import TextFault, utf8_chunks
from edl.data.types import Input, Reading
from edl.errors import BadInput

#: An export has a title and perhaps a note beside its table. An error page explains itself at length.
MOST_TEXT_OUTSIDE = 500
#: An error page lists a few details under its heading, each as a label and a value.
MOST_DETAILS = 10
MOST_TABLES = 10_000
_DECLARED = re.compile(rb"(?i)<(?:meta|\?xml)[^>]*?(?:charset|encoding)\s*=\s*[\"']?([\w-]+)")


@dataclass
class _Table:
    #: The start and the width of its first row with several values, and how many such rows it has.
    first: list[str] = field(default_factory=list)
    width: int = 0
    rows: int = 0

    def lists_details(self, expected_names: Container[str]) -> bool:
        has_header = any(cell.casefold() in expected_names for cell in self.first)
        return self.width == 2 and self.rows <= MOST_DETAILS and not has_header


def write_table(source: Input, reading: Reading, charset: str, number: int | None, path: Path) -> None:
    """Save the rows of the table with this number, or else those of the file's one table of data."""
    charset = charset or _declared_charset(source)
    chosen = {number} if number else _data_tables(source, reading, charset)
    size, written = source.path.stat().st_size, 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=SEPARATOR)

        def write(table: int, cells: list[str]) -> None:
            nonlocal written
            if table in chosen:
                written += writer.writerow(cells)
                limits.check_expansion(size, written, "The table")

        page = _parse(source, reading, charset, write, chosen)
    if number and number > page.tables:
        raise BadInput(f"There is no table {number}: the file has {page.tables}. Check the option table.")
    reading.used["table"] = min(chosen)


def _data_tables(source: Input, reading: Reading, charset: str) -> set[int]:
    tables: dict[int, _Table] = defaultdict(_Table)

    def note(number: int, cells: list[str]) -> None:
        if len(cells) - cells.count("") > 1:
            table = tables[number]
            if not table.rows:
                table.first, table.width = [cell[:40] for cell in cells[:20]], len(cells)
            table.rows += 1

    page = _parse(source, reading, charset, note, ())
    found = {number: table for number, table in tables.items() if table.rows > 1}
    if not found or page.text_outside > MOST_TEXT_OUTSIDE:
        raise WEB_PAGE.refusal()
    if page.text_outside and all(table.lists_details(reading.expected_names) for table in found.values()):
        raise WEB_PAGE.refusal()
    start = min(found)
    width = tables[start].width
    # A later row of two cells may as well be a label and its value, such as a page number.
    found |= {
        number: table for number, table in tables.items() if number > start and table.width == width == 2
    }
    # A report repeats its header in a new table for each printed page.
    if len({tuple(table.first) for table in found.values()}) > 1:
        shown = (
            f'{number} starts with "{", ".join(found[number].first[:3])}"' for number in sorted(found)[:5]
        )
        raise BadInput(f"The file has several tables: {'; '.join(shown)}. Choose one with the option table.")
    # A grid may keep its header, or a last row, in a table of its own.
    return {number for number, table in tables.items() if table.width == width or number in found}


def _parse(
    source: Input,
    reading: Reading,
    charset: str,
    on_row: Callable[[int, list[str]], None],
    flattened: Container[int],
) -> TableParser:
    page = TableParser(on_row, flattened)
    parser = etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True)  # type: ignore[arg-type]
    rows = unfinished = 0
    try:
        for chunk in utf8_chunks(source, reading, charset, limits.MB // 4):
            parser.feed(chunk)
            rows, unfinished = page.rows, 0 if page.rows > rows else unfinished + len(chunk)
            limits.ITEM_MB.check(unfinished / limits.MB, f"Row {rows + 1:,}")
            if page.asks_for_input:
                raise WEB_PAGE.refusal()
            if page.tables > MOST_TABLES:
                raise BadInput(f"The file has more than {MOST_TABLES:,} tables. Send the data as one table.")
    except TextFault as fault:
        raise fault.at(f"Row {page.rows + 1}") from None
    except etree.LxmlError as error:
        raise BadInput(f"The HTML cannot be read after row {page.rows}: {error}.") from None
    if page.is_in_table:
        raise BadInput("The file ends inside its table, so it seems to be cut off. Send it again.")
    return page


def _declared_charset(source: Input) -> str:
    with source.path.open("rb") as file:
        declared = _DECLARED.search(file.read(4096))
    try:
        name = codecs.lookup(declared[1].decode()).name if declared else ""
        # A declaration that can be read as ASCII is wrong if it names a set such as UTF-16.
        is_possible = name and "<meta".encode(name) == b"<meta"
    except (LookupError, ValueError):
        return ""
    # In HTML these two names mean Windows-1252.
    return {"iso8859-1": "windows-1252", "ascii": "windows-1252"}.get(name, name) if is_possible else ""
