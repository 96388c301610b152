"""Finds the character that separates a CSV file's cells."""

import re
from collections import Counter

from datasources.formats.headers import HEAD_ROWS
from edl.data.types import Reading

# In order of preference: a comma is the likeliest to stand inside a cell.
_CANDIDATES = "\t;|,"
_QUOTED_CELL = re.compile(r'(?<![^\t;|,\r\n ])=?"((?:[^"\\]++|\\"(?![\t;|,\r\n])|\\|"")*+)"(?![^\t;|,\r\n ])')
_STATED = re.compile(rb'(?i)"?sep=([^\w"\r\n\x80-\xff])"?[\t;|,]*(?:\r\n|\r|\n)')


def stated_separator(head: bytes) -> tuple[str, bytes]:
    """Return the separator that a first line such as `sep=;` states, and the text without that line."""
    match = _STATED.match(head)
    return (match[1].decode(), head[match.end() :]) if match else ("", head)


def find_separator(head: bytes, reading: Reading, header_row: int | None = None) -> str:
    """Choose the one that sets the expected names apart, or else that most rows have, and have alike."""
    text = _QUOTED_CELL.sub(lambda cell: re.sub(r"[\t;|,\r\n]", "_", cell[1]), head.decode(errors="ignore"))
    first = max((header_row or 1) - 1, 0)
    lines = [line for line in re.split(r"\r\n|\r|\n", text)[first : first + HEAD_ROWS] if line.strip()]
    expected = reading.expected_names
    remembered = reading.remembered.get("separator")

    def merit(separator: str) -> tuple[int, ...]:
        rows = [line.split(separator) for line in lines if separator in line]
        if not rows or (len(rows) == 1 and separator not in lines[0]):
            return (0, 0, separator == (remembered or ","))
        named = max(len(expected.intersection(cell.strip().casefold() for cell in row)) for row in rows)
        width, alike = Counter(map(len, rows)).most_common(1)[0]
        return (named, len(rows), alike, width, separator == remembered)

    return max(_CANDIDATES, key=merit)


def is_spaced(rows: list[list[str]]) -> bool:
    """Whether a space follows each separator, as in `a, b, c`. It is then no part of the cell."""
    # A quoted cell has lost that space already, so not every cell need have it.
    header, body = (
        [cell[0] == " " for row in part for cell in row[1:] if cell] for part in (rows[:1], rows[1:])
    )
    return bool(header) and all(header) and 2 * sum(body) >= len(body)
