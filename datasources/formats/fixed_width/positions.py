"""The option `positions`, as in `sku:1-8, name:9-40, price:41-`."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

_ENTRY = re.compile(r"(?:(.*\S)\s*[:=]\s*)?([0-9]{1,7})(?:\s*(-)\s*([0-9]{1,7})?)?")


class Column(NamedTuple):
    #: As in a slice. With no stop, the column reaches to the end of the line.
    start: int
    stop: int | None
    name: str = ""


def parse_positions(text: str) -> list[Column]:
    """Raises ValueError with a message for the user."""
    columns = [_column(entry.strip()) for entry in text.split(",") if entry.strip()]
    names = [column.name for column in columns if column.name]
    if names and len(set(names)) < len(columns):
        raise ValueError("Give each column a name of its own, or give none a name.")
    for left, right in pairwise(sorted(columns, key=lambda column: column.start)):
        if left.stop is None or left.stop > right.start:
            raise ValueError(
                f"The columns {spelt([left])} and {spelt([right])} overlap. Give each column's first and"
                " last character, counted from 1."
            )
    return columns


def spelt(columns: Iterable[Column]) -> str:
    return ", ".join(f"{name and name + ':'}{start + 1}-{stop or ''}" for start, stop, name in columns)


def _column(entry: str) -> Column:
    if match := _ENTRY.fullmatch(entry):
        name, first, dash, last = match.groups()
        stop = int(last) if last else None if dash else int(first)
        if int(first) >= 1 and (stop is None or stop >= int(first)):
            return Column(int(first) - 1, stop, name or "")
    raise ValueError(
        f'"{entry[:80]}" is not a column. Give its first and last character, counted from 1, as in sku:1-8.'
    )
