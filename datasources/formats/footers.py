"""Keeps a table's closing row, such as its totals, from being loaded as a record."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from datasources.formats.headers import NUMERIC
from edl.data.batches import Batch

_LABEL = re.compile(r"(?i)(grand |sub-?)?totals?|sum|(gesamt)?summe|gesamt|totale|totaal|total g[eé]n[eé]ral")
#: A rule or a code fence, or the count that database tools print below a result.
_ENDING = re.compile(r"(?i)([-=_*~`#])\1{2,}|\(?\d+ (rows?|row\(s\)|records?)( affected| selected)?[.)]?")
#: Words between rules, such as `*** End of report ***`, or words that say that the file ends here.
_END_MARK = re.compile(r"(?i)([-=*~#])\1+[^\n]{1,200}\1\1|end of (file|report|list|data|export)\.?|eof")


def marks_the_end(row: Sequence[str]) -> bool:
    """Whether a last row is evidently a closing line, and so no record that was cut off."""
    return len(row) == 1 and bool(_END_MARK.fullmatch(cell := row[0].strip()) or _ENDING.fullmatch(cell))


def rejecting_totals(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Reject the last item if it has only a word for "total" and numbers, or only marks the end.

    It is not skipped, since it may be a record after all, and then someone must hear of it.
    """
    held = None
    for batch in filter(len, batches):
        if held is not None:
            yield held
        held = batch
    if held is None:
        return
    cells = [text for field in held.fields if (text := (held.text(field)[-1] or "").strip())]
    if likeness := _likeness(cells):
        problem = f'"{cells[0][:80]}" starts what looks like {likeness}. If it is a record, move it up a row.'
        problems = pl.concat([held.problems[:-1], pl.Series([problem])])
        held = replace(held, data=held.data.with_columns(problem=problems))
    yield held


def _likeness(cells: list[str]) -> str:
    if len(cells) > 1 and _LABEL.fullmatch(cells[0].rstrip(": ")) and all(map(NUMERIC.fullmatch, cells[1:])):
        return "a row of totals"
    return "a closing line" if cells and all(map(_ENDING.fullmatch, cells)) else ""
