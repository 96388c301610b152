"""Searching a dataset a stretch at a time, since no index can say which records hold a text."""

import re
from collections.abc import Sequence

from django.db import connection

from datasources.datasets.records import Page, page_of
from datasources.datasets.table import MORE, DatasetTable
from edl import sql
from edl.values import FieldType

CELLS_IN_A_STRETCH = 400_000
#: All that a number, a time or a boolean can hold, when the database spells it.
_SIGNS, _WORDS = re.compile(r"[\d .:+\-etz]*"), ("true", "false", "nan", "-infinity")


def search_stretch(
    table: DatasetTable, text: str, limit: int, after: str | None, fields: Sequence[str]
) -> tuple[Page, str | None]:
    """The matches among the next records, and the key after which to go on, or None at the end."""
    size = max(CELLS_IN_A_STRETCH // max(len(_columns(table, text)) + len(table.overflow), 8), 1)
    edge = page_of(table, 1, after=after, skip=size - 1, fields=())
    last = edge.keys[0] if len(edge) else None
    found = page_of(table, limit, after=after, through=last, where=containing(table, text), fields=fields)
    return found, found.keys[-1] if len(found) == limit else last


def containing(table: DatasetTable, text: str) -> tuple[str, list[str]]:
    """The condition, for `page_of`, that some field holds the text, in any letter case."""
    text = text.replace("\0", "")
    cells = [f"CAST(t.{sql.quote(column)} AS text)" for column in _columns(table, text)]
    if not text or not cells:
        return "FALSE" if text else "TRUE", []
    if connection.vendor == "sqlite":
        # SQLite's own lower() knows only ASCII.
        connection.ensure_connection()
        connection.connection.create_function("casefold", 1, str.casefold, deterministic=True)
        everything = " || '\x1f' || ".join(f"coalesce({cell}, '')" for cell in cells)
        return f"instr(casefold({everything}), %s) > 0", [text.casefold()]
    # Folding only ASCII takes half the time, and finds such a text just as well.
    collation = "C" if text.isascii() else "default"
    tests = [
        f'strpos(lower({cell} COLLATE "{collation}"), lower(%s COLLATE "{collation}")) > 0' for cell in cells
    ]
    return f"({' OR '.join(tests)})", [text] * len(cells)


def _columns(table: DatasetTable, text: str) -> list[str]:
    """Those that could hold the text. Spelling a number or a time costs more than searching it."""
    anywhere = _SIGNS.fullmatch(text.lower()) or any(text.lower() in word for word in _WORDS)
    return [
        field.column
        for field in table.fields.values()
        if field.column and (anywhere or field.type in (FieldType.TEXT, FieldType.JSON))
    ] + ([MORE] if table.overflow else [])
