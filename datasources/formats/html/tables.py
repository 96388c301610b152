"""Gathers the rows of HTML tables from a parser's events. Only the row that is being read is kept."""

import re
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field

from edl.data import limits

_UNSEEN = {"script", "style", "title", "xml", "template"}
_BREAKS = {"br", "p", "div", "li", "tr", "td", "th"}
_CONTROLS = {"button", "select", "textarea"}
#: Exports have hidden inputs, and show true and false as check boxes.
_PASSIVE_INPUTS = {"hidden", "checkbox"}
_SPACES = re.compile(r"[ \t\r\n\f]+")
#: Stands for a line break until the spaces of the source are collapsed. The parser passes on no NUL.
_BREAK = "\0"
_SPACED_BREAK = re.compile(r" ?\0[ \0]*")


@dataclass
class _Table:
    number: int
    row: list[str] | None = None
    #: The open cell's pieces of text, and how many columns and rows it spans.
    cell: list[str] | None = None
    span: tuple[int, int] = (1, 1)
    #: By column: the text of a cell that reaches down from an earlier row, and for how many more rows.
    reaching: dict[int, tuple[str, int]] = field(default_factory=dict)

    def end_cell(self) -> None:
        if self.cell is None or self.row is None:
            return
        text = _SPACES.sub(" ", "".join(self.cell))
        if _BREAK in text:
            text = _SPACED_BREAK.sub("\n", text)
        self.cell, (columns, rows) = None, self.span
        for value in [text.strip(), *[""] * (columns - 1)]:
            while len(self.row) in self.reaching:
                self._take_from_above(self.row)
            if rows > 1:
                self.reaching[len(self.row)] = value, rows - 1
            self.row.append(value)
        limits.FIELDS.check(len(self.row))

    def end_row(self) -> list[str] | None:
        self.end_cell()
        row, self.row = self.row, None
        if row is not None and self.reaching:
            for _ in range(len(row), max(self.reaching) + 1):
                self._take_from_above(row)
        return row

    def _take_from_above(self, row: list[str]) -> None:
        text, rows = self.reaching.pop(len(row), ("", 0))
        if rows > 1:
            self.reaching[len(row)] = text, rows - 1
        row.append(text)


class TableParser:
    """A target for lxml's parser. It passes each row to `on_row`, with the number of its table.

    A table inside one of the `flattened` tables is only text in that table's cell.
    """

    def __init__(self, on_row: Callable[[int, list[str]], None], flattened: Container[int]) -> None:
        self._on_row, self._flattened = on_row, flattened
        self._open: list[_Table] = []
        self._inner = self._unseen = 0
        self.tables = self.rows = self.text_outside = 0
        #: Whether the page has a form to fill in, as a login page does.
        self.asks_for_input = False

    @property
    def is_in_table(self) -> bool:
        return bool(self._open)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        table = self._open[-1] if self._open and not self._inner else None
        if table and tag in ("td", "th"):
            table.end_cell()
            table.row, table.cell = table.row or [], []
            table.span = (
                (_span(attributes, "colspan"), _span(attributes, "rowspan")) if attributes else (1, 1)
            )
        elif table and tag == "tr":
            self._end_row(table)
            table.row = []
        elif tag == "table":
            self._start_table()
        elif tag in _BREAKS and self._open:
            self.data(_BREAK)
        elif tag in _UNSEEN:
            self._unseen += 1
        elif tag in _CONTROLS:
            self.asks_for_input = True
        elif tag == "input":
            type = attributes.get("type", "text").lower()
            self.asks_for_input |= type not in _PASSIVE_INPUTS
            if type == "checkbox":
                self.data("true" if "checked" in attributes else "false")

    def _start_table(self) -> None:
        self.tables += 1
        if self._open and self._open[-1].number in self._flattened and self._open[-1].cell is not None:
            self._inner += 1
        else:
            self._open.append(_Table(self.tables))
        limits.DEPTH.check(len(self._open) + self._inner)

    def end(self, tag: str) -> None:
        if tag in _UNSEEN:
            self._unseen -= 1
        elif self._inner:
            self._inner -= tag == "table"
        elif self._open and tag in ("td", "th"):
            self._open[-1].end_cell()
        elif self._open and tag in ("tr", "table"):
            self._end_row(self._open.pop() if tag == "table" else self._open[-1])

    def data(self, text: str) -> None:
        if self._unseen:
            return
        if not self._open:
            self.text_outside += len(text.strip())
        elif (cell := self._open[-1].cell) is not None:
            cell.append(text)

    def close(self) -> None:
        """lxml asks for this method."""

    def _end_row(self, table: _Table) -> None:
        if (row := table.end_row()) is not None:
            self.rows += 1
            self._on_row(table.number, row)


def _span(attributes: Mapping[str, str], name: str) -> int:
    digits = re.match(r"\s*([0-9]{1,5})", attributes.get(name, ""))
    return max(int(digits[1]), 1) if digits else 1
