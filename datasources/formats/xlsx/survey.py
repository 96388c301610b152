"""What a look at a sheet finds before calamine reads it. Each kind of workbook has its own way to look.

calamine fills the whole rectangle around a sheet's values in memory, and copies a shared text into every
cell that uses it. It shows neither number formats nor formulas that lack a result.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import timedelta
from string import ascii_uppercase
from typing import Any, Protocol

from edl.errors import BadInput

MAX_CELLS = 25_000_000
#: Above this many cells, a rectangle must have a value in one cell of fifty.
MAX_EMPTY_CELLS = 4_000_000
MAX_TEXT_BYTES = 2**30
MAX_MERGES = 2_000_000

RECALCULATE = "Open the workbook in a spreadsheet, recalculate it and save it again."
NO_RESULT = f"has a formula with no saved result. {RECALCULATE}"
_PADDED = re.compile(r"(0{2,})(;.*)?")


def cell_name(row: int, column: int) -> str:
    """The name of a cell whose row and column count from 1."""
    letters = ""
    while column:
        column, letter = divmod(column - 1, 26)
        letters = ascii_uppercase[letter] + letters
    return f"{letters}{row}"


def holds_error(error: str) -> str:
    return f"holds the error {error}. Correct it, or empty it."


def padded_styles(formats: Mapping[Any, str], styles: Iterable[Any]) -> dict[int, int]:
    """The width of each style that shows numbers with leading zeros. A style is given as its format's id."""
    widths = {id: len(found[1]) for id, code in formats.items() if (found := _PADDED.fullmatch(code))}
    return {number: widths[id] for number, id in enumerate(styles) if id in widths}


def too_many(limit: int, things: str) -> BadInput:
    return BadInput(f"The workbook has more than {limit:,} {things}. Split it, or save it as CSV.")


def protected() -> BadInput:
    return BadInput("The workbook is protected by a password. Save it without one.")


def not_a_workbook() -> BadInput:
    return BadInput("The file is not a workbook. Save it as xlsx, or choose its own format.")


class Survey:
    """Refuses a sheet that would exhaust memory. Rows and columns count from 1."""

    def __init__(self, sheet: str) -> None:
        self.sheet = sheet
        #: By row, the column and width of each number that is shown with leading zeros.
        self.padded: dict[int, list[tuple[int, int]]] = defaultdict(list)
        #: By row, the column and value of each cell that calamine takes for something else.
        self.corrections: dict[int, list[tuple[int, timedelta | bool]]] = defaultdict(list)
        #: By row, the first column whose cell has no usable value, and what is wrong with it.
        self.faults: dict[int, tuple[int, str]] = {}
        #: By row, the column and text of the first formula saved as 0 in a workbook that asks to be
        #: recalculated. The text is empty where the file does not spell it out.
        self.zero_formulas: dict[int, tuple[int, str]] = {}
        #: The first and last row and column of each merged range, unless calamine shows them.
        self.merges: list[tuple[int, int, int, int]] | None = None
        self.reset_counts()

    def reset_counts(self) -> None:
        #: The cells with a value, and the bytes of text that calamine will copy into them.
        self.filled = self.copied = 0
        self._lowest = self._rightmost = (0, 0)

    def reach(self, row: int, column: int) -> None:
        if row > self._lowest[0]:
            self._lowest = row, column
        if column > self._rightmost[1]:
            self._rightmost = row, column

    @property
    def area(self) -> int:
        return self._lowest[0] * self._rightmost[1]

    @property
    def is_too_large(self) -> bool:
        return self.area > MAX_CELLS or self.copied > MAX_TEXT_BYTES

    def refuse_excess(self) -> None:
        if self.area > max(MAX_EMPTY_CELLS, 50 * self.filled):
            strays = " and ".join(dict.fromkeys([cell_name(*self._lowest), cell_name(*self._rightmost)]))
            raise BadInput(
                f'The sheet "{self.sheet}" is nearly empty, yet reaches as far as {strays}. '
                "Delete the stray cells outside the table, and save the workbook again."
            )
        if self.is_too_large:
            raise too_large(f'The sheet "{self.sheet}"')


class Surveyor(Protocol):
    """Made from a workbook before calamine opens it. It refuses one that calamine must not open."""

    def survey(self, sheet: str, place: int) -> Survey:
        """The survey of the sheet with this name, which has this place from 0 among all sheets."""


def refuse_excess_together(surveys: list[Survey]) -> None:
    """Sheets that are in memory at the same time share the limits of one."""
    if (
        sum(each.area for each in surveys) > MAX_CELLS
        or sum(each.copied for each in surveys) > MAX_TEXT_BYTES
    ):
        raise too_large("The workbook")


def too_large(subject: str) -> BadInput:
    return BadInput(
        f"{subject} has more than {MAX_CELLS:,} cells or {MAX_TEXT_BYTES // 2**20:,} MB of text. "
        "Split it, or save it as CSV."
    )
