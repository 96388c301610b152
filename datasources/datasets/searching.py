"""Searching a dataset a stretch at a time, since no index can say which records hold a text."""

from datasources.datasets.records import Page, page_of
from datasources.datasets.table import DatasetTable

CELLS_IN_A_STRETCH = 200_000


def search_stretch(
    table: DatasetTable, text: str, limit: int, after: str | None, fields: list[str]
) -> tuple[Page, str | None]:
    """The matches among the next records, and the key after which to go on, or None at the end."""
    size = max(CELLS_IN_A_STRETCH // max(len(table.columns), 8), 1)
    edge = page_of(table, 1, after=after, skip=size - 1, fields=())
    last = edge.keys[0] if len(edge) else None
    found = page_of(table, limit, after=after, through=last, search=text, fields=fields)
    return found, found.keys[-1] if len(found) == limit else last
