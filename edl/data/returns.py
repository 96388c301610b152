"""Reading a table of rejected rows that Loadbay wrote, when it comes back corrected.

Such a table has two more columns. One tells people the cause. The other, hidden, says for each row what its
cells cannot: that a field was absent, how a number was read, that the item is a deletion. A note on a cell
holds only while the cell's text is unchanged.
"""

import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
import polars as pl

from edl.data.batches import Batch
from edl.data.cells import TO_VALUE, Kind
from edl.data.types import Reading

SHEET = "Loadbay rejected rows"
CAUSE, NOTES = "Why it was rejected (Loadbay)", "Do not change (Loadbay)"
#: In `Reading.used`.
RETURNED = "corrected_rejects"
_DAMAGED = f'The cell under "{NOTES}" has been changed. Download the rejected rows again.'


class Notes(msgspec.Struct, omit_defaults=True):
    #: By field: the fingerprint of the cell's text, and the kind and text that it stands for.
    cells: dict[str, tuple[int, Kind, str | None]] = {}
    delete: bool = False
    #: The fingerprint of a row that could not be read properly, and why. Unchanged, it is rejected again.
    problem: tuple[int, str] | None = None


def fingerprint(texts: Iterable[str | None]) -> int:
    """Whatever the order of the columns, and however a spreadsheet ends lines."""
    return sum(zlib.crc32("".join(text.split()).encode()) for text in texts if text)


def is_returned_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("xl/workbook.xml") as part:
            return f'name="{SHEET}"'.encode() in part.read(1 << 16)
    except (KeyError, zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError):
        return False  # The workbook's reader says what is wrong.


def note(reading: Reading) -> None:
    reading.whole, reading.used[RETURNED] = False, "yes"


def strip_header(reading: Reading) -> None:
    if CAUSE in reading.header or NOTES in reading.header:
        note(reading)
        reading.header = tuple(name for name in reading.header if name not in (CAUSE, NOTES))


def restored(batch: Batch, reading: Reading) -> Batch:
    """The items without the two columns, and with what the notes say."""
    if CAUSE not in batch and NOTES not in batch:
        return batch
    note(reading)
    strip_header(reading)
    given, batch = batch.text(NOTES), batch.only(set(batch.fields) - {CAUSE, NOTES})
    if given.null_count() == len(given):
        return batch
    text = {field: batch.text(field).to_list() for field in batch.fields}
    kinds = {field: batch.every_kind(field).to_list() for field in batch.fields}
    deletes, problems = batch.deletes.to_list(), batch.problems.to_list()
    for row in given.is_not_null().arg_true():
        try:
            notes = msgspec.json.decode(given[row], type=Notes)
            deletes[row] = notes.delete
            if notes.problem and notes.problem[0] == fingerprint(cells[row] for cells in text.values()):
                problems[row] = notes.problem[1].replace("\0", "␀")
            for field, (mark, kind, meant) in notes.cells.items():
                if field in text and mark == fingerprint([text[field][row]]):
                    text[field][row], kinds[field][row] = _checked(meant, kind, text[field][row]), kind.value
        except (ValueError, ArithmeticError, RecursionError):
            problems[row] = _DAMAGED
    return Batch.of_columns(
        {field: pl.Series(cells, dtype=pl.String) for field, cells in text.items()},
        batch.positions,
        kinds={field: pl.Series(found, dtype=pl.UInt8) for field, found in kinds.items() if any(found)},
        deletes=deletes,
        problems=pl.Series(problems, dtype=pl.String),
    )


def _checked(meant: str | None, kind: Kind, written: str | None) -> str | None:
    if kind == Kind.ABSENT:
        return None
    if (text := written if meant is None else meant) is not None:
        TO_VALUE[kind](text)
    return text
