"""Rejected rows as a workbook in the supplier's own columns. `edl.data.returns` reads it back."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

import msgspec
import polars as pl
from django.db.models import QuerySet, Sum
from django.http import FileResponse
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter

from edl import values
from edl.data import sheets
from edl.data.batches import Batch
from edl.data.cells import Kind
from edl.data.names import match_names
from edl.data.returns import CAUSE, NOTES, SHEET, Notes, fingerprint
from edl.data.sheets import XLSX_TYPE
from edl.downloads import download_of
from edl.engine.error_lines import items_of
from edl.errors import Refused
from edl.inbox.mending import mender_for
from edl.models import Cause, Line, Request
from edl.processor import Processor
from edl.states import Status

#: It is written while the browser waits.
MOST_ROWS = 50_000
_AT_ONCE = 2_000
_MARKED, _BOLD = PatternFill("solid", fgColor="FFC7CE"), Font(bold=True)
_RED = Font(color="9C0006")


@dataclass
class _Row:
    #: By the input's field: the text, and what is written for it.
    texts: dict[str, str | None]
    cells: dict[str, Any]
    notes: Notes
    fault: str | None
    message: str


def rejects_file(causes: QuerySet[Cause]) -> FileResponse:
    return download_of(lambda file: write_rejects(causes, file), "rejected-rows.xlsx", XLSX_TYPE)


def write_rejects(causes: QuerySet[Cause], into: IO[bytes]) -> None:
    """Write the rejected items of these causes, which are of one Process, the oldest first."""
    causes = causes.filter(kind=Cause.Kind.ITEM)
    if not (size := causes.aggregate(total=Sum("size", default=0))["total"]):
        raise Refused("There are no rejected rows to download.")
    if size > MOST_ROWS:
        raise Refused(
            f"A download takes at most {MOST_ROWS:,} rows, and these are {size:,}."
            " Choose one Request, or have the supplier send the file again."
        )
    requests = Request.objects.filter(pk__in=causes.values("request")).order_by("pk")
    if requests.values("process").order_by().distinct().count() > 1:
        raise Refused("These rows are of several Processes, and a file goes to one. Choose the Process.")
    columns: dict[str, None] = {}
    spellings = {}
    for pk, fields in requests.values_list("pk", "reading__fields").iterator():
        spellings[pk] = match_names(fields, columns)
        columns |= dict.fromkeys(spellings[pk].get(field, field) for field in fields)
    workbook = Workbook(write_only=True)
    sheet = _Sheet(workbook.create_sheet(SHEET), list(columns))
    try:
        for request in requests.filter(pk__in=spellings).select_related("process", "organization").iterator():
            digests = causes.filter(request=request).values("digest")
            lines = request.lines.filter(single=True, status=Status.ERROR, digest__in=digests)
            for row in _rows(mender_for(request), lines):
                sheet.add(row, spellings[request.pk])
    except BaseException:
        sheet.sheet.close()
        raise
    workbook.save(into)


class _Sheet:
    def __init__(self, sheet: Any, columns: list[str]) -> None:
        self.sheet, self.columns = sheet, columns
        sheet.freeze_panes = "A2"
        for number, name in enumerate(columns, 1):
            sheet.column_dimensions[get_column_letter(number)].width = min(max(len(name) + 4, 14), 40)
        sheet.column_dimensions[get_column_letter(len(columns) + 1)].width = 80
        sheet.column_dimensions[get_column_letter(len(columns) + 2)].hidden = True
        header = self._cells([*columns, CAUSE, NOTES], "The header")
        for cell in header:
            cell.font = _BOLD
        sheet.append(header)

    def add(self, row: _Row, names: dict[str, str]) -> None:
        cells = {names.get(field, field): cell for field, cell in row.cells.items()}
        notes = {names.get(field, field): note for field, note in row.notes.cells.items()}
        row.notes.cells = notes | {name: (0, Kind.ABSENT, None) for name in self.columns if name not in cells}
        noted = msgspec.json.encode(row.notes).decode()
        written = [*map(cells.get, self.columns), row.message, None if noted == "{}" else noted]
        made = self._cells(written, row.message[:80])
        made[-2].font = _RED
        if (fault := names.get(row.fault or "", row.fault)) in self.columns:
            made[self.columns.index(fault)].fill = _MARKED
        self.sheet.append(made)

    def _cells(self, written: list[Any], where: str) -> list[Any]:
        texts = pl.Series([value if isinstance(value, str) else None for value in written], dtype=pl.String)
        if any(isinstance(v, str) and (len(v) > 2000 or "_x" in v or not v.isprintable()) for v in written):
            texts = sheets.escaped(texts)
            if sheets.too_long(texts).any():
                raise Refused(
                    f"A value is longer than the {sheets.MAX_CHARACTERS:,} characters that fit a cell."
                    f" Fix or discard this item in the inbox first: {where}"
                )
        cells = []
        for value, text in zip(written, texts.to_list(), strict=True):
            cells.append(cell := WriteOnlyCell(self.sheet, value if text is None else text))
            if text is not None:
                # Neither a formula nor an error value, and it stays text when someone edits it.
                cell.data_type, cell.number_format = "s", "@"
        return cells


def _rows(processor: Processor, lines: QuerySet[Line]) -> Iterator[_Row]:
    pks = list(lines.order_by("position").values_list("pk", flat=True))
    for start in range(0, len(pks), _AT_ONCE):
        chosen = Line.objects.filter(pk__in=pks[start : start + _AT_ONCE])
        faults = {at: rest for at, *rest in chosen.values_list("position", "field", "error")}
        sources = {field: processor.input_field(field) for field in {field for field, _ in faults.values()}}
        _, batch, supplied = items_of(chosen)
        batch = processor.as_they_came(batch)
        stale = _stale(processor, batch, supplied)
        batch = batch.without(stale)
        cells = {field: _column(processor, batch, field) for field in batch.fields}
        for index, (position, delete, problem) in enumerate(
            zip(batch.positions, batch.deletes, batch.problems, strict=True)
        ):
            field, message = faults[position]
            if left := [name for name, mask in stale.items() if mask[index]]:
                message += f" Left empty, to keep the newer value: {', '.join(left)}."
            row = _Row({}, {}, Notes(delete=delete), sources[field], message)
            for name, column in cells.items():
                row.texts[name], row.cells[name], note = column[index]
                if note:
                    row.notes.cells[name] = note
            row.notes.problem = (fingerprint(row.texts.values()), problem) if problem else None
            yield row


def _stale(processor: Processor, batch: Batch, supplied: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """The cells for which newer items have come. Submitted again, they would bring the old value back."""
    keys = {processor.shape.spellings.get(field) for field in processor.shape.key}
    return {
        name: batch.positions.is_in(positions.implode()) & batch.has(name)
        for field, positions in supplied.items()
        if (name := processor.input_field(field)) and name not in keys
    }


def _column(processor: Processor, batch: Batch, field: str) -> list[tuple[str | None, Any, Any]]:
    """For each cell its text, what to write, and the note that it needs to be read as it was."""
    decided = _decided(processor, batch, field)
    found: list[tuple[str | None, Any, Any]] = []
    for index, (text, number) in enumerate(zip(batch.text(field), batch.every_kind(field), strict=True)):
        kind, cell, note = Kind(number), text or None, None
        if kind == Kind.ABSENT or text == "":
            note = (0, kind, text)
        elif index in decided:
            note = (fingerprint([text]), *decided[index])
        elif text is not None and kind != Kind.TEXT and isinstance(cell := _native(text, kind), str):
            note = (fingerprint([text]), kind, None)
        found.append((text, cell, note))
    return found


def _decided(processor: Processor, batch: Batch, field: str) -> dict[int, tuple[Kind, str]]:
    """What the cells such as 1.234 or 03/04/2026 mean, which only the rest of their file could tell."""
    shape = processor.shape
    if (type := shape.to_survey().get(field)) is None:
        return {}
    text, kinds = batch.text(field), batch.kinds(field)
    convention = shape.convention(field)
    meant = values.parse(text, kinds, type, convention).values
    unsure = replace(convention, decimal_mark="", date_order="", mixed=True)
    needs = meant.is_not_null() & meant.ne_missing(values.parse(text, kinds, type, unsure).values)
    spelt = values.to_text(meant, type)
    return {index: (values.KIND_OF[type], spelt[index]) for index in needs.arg_true()}


def _native(text: str, kind: Kind) -> Any:
    """A spreadsheet's own value where that reads back as the same text, and otherwise the text."""
    if kind == Kind.BOOLEAN:
        return text == "true"
    if kind in (Kind.INTEGER, Kind.DECIMAL) and len(text) <= sheets.MAX_DIGITS and "e" not in text.lower():
        return float(text) if f"{float(text):.15g}" == text else text
    if kind == Kind.DATE and (day := dt.date.fromisoformat(text)) >= sheets.FIRST_DAY:
        return day
    return text
