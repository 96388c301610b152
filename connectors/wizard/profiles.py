"""Looking at every row of a file, to suggest each column's type and a key. In doubt, a column is text."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
from django.conf import settings

from connectors.wizard.names import key_rank, names_a_code, names_an_amount
from edl import values
from edl.data.batches import Batch
from edl.data.cells import Kind
from edl.data.formats import read_input
from edl.data.shapes import convention_of
from edl.data.single_cells import filled_cells
from edl.data.targets import unpadded
from edl.data.types import Input, Reading
from edl.errors import BadInput
from edl.values import Convention, FieldType, Survey

MOST_COLUMNS, SHOWN_ROWS = 200, 8
#: The share of a column's values that must be of a type. The others will be rejected, and the page says so.
_FITTING = 0.8
#: The share of the rows in which a column with a key's name must have a value of its own.
_DISTINCT = 0.8
_SHOWN_CHARACTERS, _EXAMPLES = 80, 3
_TRIED = (FieldType.BOOLEAN, FieldType.DECIMAL, FieldType.DATE, FieldType.DATETIME)
#: A number would lose something of these: leading zeros, a phone number's plus, or an EAN's look.
_CODE = r"^\s*(?:[+-]?0\d[\d.,]*|\+\d{6,}|\d{12,})\s*$"


@dataclass
class Column:
    name: str
    type: str
    examples: list[str]
    #: Why the type is what it is, where that is not plain, or which values do not fit.
    remark: str
    misfits: int
    empty: int
    #: The rows whose value an earlier row has. None once it is clear that this is no key.
    repeats: int | None


@dataclass
class Profile:
    items: int
    noun: str
    used: dict[str, Any]
    columns: list[Column]
    #: The position and the cells of the first rows.
    rows: list[list[Any]]
    key: str

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Profile":
        return cls(**{**stored, "columns": [Column(**column) for column in stored["columns"]]})


@dataclass
class _Tally:
    name: str
    settings: Convention
    filled: int = 0
    examples: list[str] = field(default_factory=list)
    kinds: set[int] = field(default_factory=set)
    #: For each type that is still possible, how many values are not of it, and the first of them.
    misfits: dict[FieldType, tuple[int, str]] = field(default_factory=lambda: dict.fromkeys(_TRIED, (0, "")))
    code: str = ""
    whole: bool = True
    digits_only: bool = True
    widths: set[int] = field(default_factory=set)
    truths: set[bool] = field(default_factory=set)
    hashes: list[pl.Series] | None = field(default_factory=list)

    def add(self, text: pl.Series, kinds: pl.Series) -> None:
        present = (text.str.strip_chars() != "").fill_null(False)
        text, kinds = text.filter(present), kinds.filter(present)
        if text.is_empty():
            return
        self.filled += len(text)
        self.kinds.update(kinds.unique())
        self.examples = self.examples or text.head(50).unique(maintain_order=True).head(_EXAMPLES).to_list()
        if self.hashes is not None:
            self.hashes.append(hashes := unpadded(text).hash())
            if len(hashes) > 100 and hashes.n_unique() < len(hashes) / 2:
                self.hashes = None
        for type in list(self.misfits):
            self._try(type, text, kinds)

    def _try(self, type: FieldType, text: pl.Series, kinds: pl.Series) -> None:
        (survey := Survey(self.settings)).add(self.name, type, text, kinds)
        decided = Convention(**survey.decide().get(self.name, {}))
        # Which reading is right is for the import to decide. Here, either will do.
        fits = text.is_null()
        for mark, order in ((".", "dmy"), (",", "mdy")):
            either = replace(
                decided, decimal_mark=mark, date_order=self.settings.date_order or order, mixed=False
            )
            read = values.parse(text, kinds, type, either).values
            if (fits := fits | read.is_not_null()).all() or type == FieldType.BOOLEAN:
                break
        digits = text.str.contains(r"^\s*\d+\s*$")
        if type == FieldType.BOOLEAN:
            self.truths.update(read.filter(~text.str.contains(r"\d")).drop_nulls().unique())
        elif type == FieldType.DECIMAL:
            self.code = self.code or next(iter(text.filter(text.str.contains(_CODE)).head(1)), "")
            self.whole &= text.filter(fits).str.contains(r"^\s*[+-]?\d+\s*$").all()
            self.digits_only &= digits.filter(fits).all()
            self.widths.update(text.filter(fits).str.strip_chars().str.len_chars().unique())
        else:
            fits = fits & ~digits
        count, first = self.misfits[type]
        self.misfits[type] = count + (bad := text.filter(~fits)).len(), first or next(iter(bad.head(1)), "")
        if self.filled >= 1000 and self.misfits[type][0] > self.filled / 2:
            del self.misfits[type]

    def column(self, items: int) -> Column:
        type, remark = self._type()
        misfits, first = self.misfits.get(FieldType.DECIMAL if type == FieldType.INTEGER else type, (0, ""))
        if misfits:
            many = "1 value does not fit:" if misfits == 1 else f"{misfits:,} values do not fit, such as"
            remark = f'{many} "{_shown(first)}"'
        repeats = self.filled - pl.concat(self.hashes).n_unique() if self.hashes else None
        examples = list(map(_shown, self.examples))
        return Column(self.name, type.value, examples, remark, misfits, items - self.filled, repeats)

    def _type(self) -> tuple[FieldType, str]:
        if Kind.JSON in self.kinds:
            return FieldType.JSON, ""
        if not self.filled:
            return FieldType.TEXT, "It has no values."
        wrong = {type: count for type, (count, _) in self.misfits.items()}
        likely = {type for type, count in wrong.items() if self.filled - count >= _FITTING * self.filled}
        if wrong.get(FieldType.BOOLEAN) == 0 and (len(self.truths) == 2 or self.kinds == {Kind.BOOLEAN}):
            return FieldType.BOOLEAN, ""
        if FieldType.DECIMAL in likely:
            return self._number()
        days = [type for type in (FieldType.DATE, FieldType.DATETIME) if type in likely]
        return min(days, key=wrong.__getitem__) if days and not names_a_code(
            self.name
        ) else FieldType.TEXT, ""

    def _number(self) -> tuple[FieldType, str]:
        if self.code:
            return FieldType.TEXT, f'Text, so that "{_shown(self.code)}" stays as it is.'
        if names_a_code(self.name):
            return FieldType.TEXT, "Text, since its name is that of a code."
        if names_an_amount(self.name) or not self.whole:
            return FieldType.DECIMAL, ""
        if self.digits_only and len(self.widths) == 1 and min(self.widths) >= 4 and self.filled > 1:
            return FieldType.TEXT, "Text, since all values have as many digits, as codes do."
        return FieldType.INTEGER, ""


def profile_of(source: Input, format: str, options: Mapping[str, Any]) -> Profile:
    reading, convention = Reading(size=50_000), convention_of(options, settings.TIME_ZONE)
    tallies: dict[str, _Tally] = {}
    items, headings, first = 0, 0, Batch.of_items([])
    with closing(read_input(source, reading, format, options)) as batches:
        for batch in batches:
            first = first if items else batch.slice(0, SHOWN_ROWS)
            items += len(batch)
            tallies |= {name: _Tally(name, convention) for name in batch.fields if name not in tallies}
            if len(tallies) > MOST_COLUMNS:
                raise BadInput(f'The wizard matches at most {MOST_COLUMNS} columns. Use "Submit a file".')
            sound = batch.filter(batch.problems.is_null())
            if reading.noun == "Row" and (filled := filled_cells(sound) > 1).any():
                # Headings and closing lines say nothing about the columns.
                headings += len(sound) - int(filled.sum())
                sound = sound.filter(filled)
            for name in batch.fields:
                tallies[name].add(sound.text(name), sound.every_kind(name))
    if not items or not tallies:
        raise BadInput("The file has no rows to import.")
    columns = [tally.column(items - headings) for tally in tallies.values()]
    if key := _key(columns, items - headings):
        key.type, key.remark, key.misfits = FieldType.TEXT.value, "", 0
    cells = zip(first.positions, *(map(_shown, first.text(name)) for name in tallies), strict=True)
    return Profile(
        items, reading.noun, reading.used, columns, list(map(list, cells)), key.name if key else ""
    )


def _key(columns: list[Column], items: int) -> Column | None:
    """A column with a code's name may have a few faults. Any other must be flawless, and the first."""

    def usable(column: Column) -> bool:
        if column.repeats is None or column.type not in (FieldType.TEXT, FieldType.INTEGER):
            return False
        faults, rank = column.repeats + column.empty, key_rank(column.name)
        if rank == 2:
            return items - faults >= _DISTINCT * items
        return (
            not column.repeats
            and column.empty <= (1 - _DISTINCT) * items
            and (rank > 0 or column is columns[0])
        )

    return max(filter(usable, columns), key=lambda column: key_rank(column.name), default=None)


def _shown(text: str | None) -> str:
    text = (text or "").replace("\0", "␀")
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"
