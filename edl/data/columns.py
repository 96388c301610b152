"""One field of a batch as a column of cells: finding it, replacing it, and writing it as JSON."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Any, Self

import polars as pl

from edl import values
from edl.data.batches import Batch
from edl.data.cells import ABSENT, Kind, from_json, to_cell, to_cells, to_json
from edl.data.json_text import json_strings
from edl.data.names import caseless, folded
from edl.values import FieldType

_folded = lru_cache(maxsize=20_000)(folded)
_QUOTED = [Kind.TEXT.value, Kind.DATE.value, Kind.DATETIME.value]
#: Put before a field's name, for the field that holds those of its kinds which JSON cannot show.
_KIND_OF = "(kind of) "


def repeated(value: Any, size: int, dtype: Any) -> pl.Series:
    return pl.Series([value], dtype=dtype).new_from_index(0, size)


@dataclass(frozen=True, eq=False)
class Cells:
    text: pl.Series
    #: None where every cell is text.
    kinds: pl.Series | None = None

    @classmethod
    def of_values(cls, found: list[Any]) -> Self:
        text, kinds = to_cells(found)
        return cls(pl.Series(text, dtype=pl.String), pl.Series(kinds, dtype=pl.UInt8) if kinds else None)

    @classmethod
    def of_kind(cls, text: pl.Series, kind: Kind) -> Self:
        return cls(text, None if kind is Kind.TEXT else repeated(kind.value, len(text), pl.UInt8))

    @classmethod
    def of_typed(cls, typed: pl.Series, type: FieldType) -> Self:
        return cls.of_kind(values.to_text(typed, type), values.KIND_OF[type])

    @classmethod
    def constant(cls, value: Any, size: int) -> Self:
        text, kind = to_cell(value)
        return cls.of_kind(repeated(text, size, pl.String), kind)

    @property
    def every_kind(self) -> pl.Series:
        return repeated(Kind.TEXT.value, len(self.text), pl.UInt8) if self.kinds is None else self.kinds

    @property
    def present(self) -> pl.Series:
        if self.kinds is None:
            return repeated(True, len(self.text), pl.Boolean)
        return self.kinds != Kind.ABSENT.value

    def are(self, *kinds: Kind) -> pl.Series:
        return self.every_kind.is_in([kind.value for kind in kinds]) & self.text.is_not_null()

    def where(self, mask: pl.Series, other: "Cells") -> "Cells":
        """These cells where the mask is true, and the other's elsewhere."""
        plain = self.kinds is None and other.kinds is None
        kinds = None if plain else self.every_kind.zip_with(mask, other.every_kind)
        return Cells(self.text.zip_with(mask, other.text), kinds)

    def only(self, present: pl.Series) -> "Cells":
        return self if present.all() else self.where(present, Cells.constant(ABSENT, len(present)))

    def gather(self, indexes: pl.Series) -> "Cells":
        return Cells(self.text.gather(indexes), None if self.kinds is None else self.kinds.gather(indexes))

    def json(self) -> pl.Series:
        """Each cell as JSON, and null where it is absent."""
        if self.kinds is None:
            return json_strings(self.text)
        quoted = self.kinds.is_in(_QUOTED)
        written = json_strings(self.text).zip_with(quoted, self.text) if quoted.any() else self.text
        return written.fill_null("null").set(~self.present, None)


def same(one: str, other: str) -> bool:
    return one == other or _folded(one) == _folded(other)


def spelling(names: Collection[str], name: str) -> str | None:
    """The one of these names that is meant: the exact one, or else the only closest spelling of it."""
    if name in names:
        return name
    fold = _folded(name)
    found = [other for other in names if _folded(other) == fold]
    if len(found) > 1:
        found = [other for other in found if caseless(other) == caseless(name)]
    return found[0] if len(found) == 1 else None


def cells_of(batch: Batch, name: str) -> Cells:
    """The field with this name or, if there is none, what the path `price.amount` or `images.0` leads to."""
    if (field := spelling(batch.fields, name)) is not None:
        return Cells(batch.text(field), batch.kinds(field))
    parts = name.split(".")
    for cut in range(len(parts) - 1, 0, -1):
        if (field := spelling(batch.fields, ".".join(parts[:cut]))) is not None:
            roots = documents(Cells(batch.text(field), batch.kinds(field)))
            return Cells.of_values([_follow(root, parts[cut:]) for root in roots])
    return Cells.constant(ABSENT, len(batch))


def documents(cells: Cells) -> list[Any]:
    """The lists and objects, also those that a table's cell spells out. Anything else stays as its text."""
    return [
        ABSENT if kind == Kind.ABSENT else _document(text, kind)
        for text, kind in zip(cells.text.to_list(), cells.every_kind.to_list(), strict=True)
    ]


def _document(text: str | None, kind: int) -> Any:
    if text and (kind == Kind.JSON or text[0] in "[{"):
        try:
            return from_json(text)
        except (ValueError, RecursionError):
            pass
    return text


def _follow(value: Any, path: Sequence[str]) -> Any:
    for part in path:
        if isinstance(value, dict):
            value = value.get(spelling(value, part), ABSENT)
        elif isinstance(value, list) and part.isdecimal() and int(part) < len(value):
            value = value[int(part)]
        elif value is not None:
            return ABSENT
    return value


def columns_of(batch: Batch) -> dict[str, Cells]:
    return {field: Cells(batch.text(field), batch.kinds(field)) for field in batch.fields}


def rebuilt(batch: Batch, columns: Mapping[str, Cells]) -> Batch:
    """The same items with these fields, and no others."""
    return Batch.of_columns(
        {field: cells.text for field, cells in columns.items()},
        batch.positions,
        kinds={field: cells.kinds for field, cells in columns.items()},
        deletes=batch.deletes,
        problems=batch.problems,
    )


def changed(batch: Batch, new: Mapping[str, Cells], dropped: Iterable[str] = ()) -> Batch:
    """The batch with these fields set, each in place of one that differs only in letter case."""
    gone = {spelling(batch.fields, name) for name in (*dropped, *new)}
    kept = {field: cells for field, cells in columns_of(batch).items() if field not in gone or field in new}
    return rebuilt(batch, {**kept, **new})


def gathered(batch: Batch, indexes: pl.Series) -> Batch:
    return replace(batch, data=batch.data[indexes])


def json_objects(members: Mapping[str, Cells], size: int) -> pl.Series:
    """For each item a JSON object of the members that it has. A decimal is a number with all its digits."""
    parts: list[pl.Series] = []
    for plain, some in groupby(members.items(), lambda member: member[1].kinds is None):
        if plain:  # Encoding neighbours together takes half the time.
            objects = (
                pl.DataFrame({name: cells.text for name, cells in some}).to_struct().struct.json_encode()
            )
            parts.append(objects.str.strip_prefix("{").str.strip_suffix("}"))
        else:
            parts += [f"{to_json(name)}:" + cells.json() for name, cells in some]
    if not parts:
        return repeated("{}", size, pl.String)
    joined = pl.concat_str(pl.all(), separator=",", ignore_nulls=True)
    frame = pl.DataFrame({str(number): part for number, part in enumerate(parts)})
    return frame.select(pl.concat_str(pl.lit("{"), joined, pl.lit("}"))).to_series()


def json_items(batch: Batch) -> pl.Series:
    return json_objects(columns_of(batch), len(batch))


def json_lines(batch: Batch) -> pl.Series:
    """Each on one line. A break can stand only between the members of nested JSON: strings escape theirs."""
    return json_items(batch).str.replace_many(["\n", "\r"], [" ", " "])


def kinds_marked(batch: Batch) -> Batch:
    """With further fields, so that dates and whole decimals keep their kinds on a way through JSON."""
    marks = {}
    for field, cells in columns_of(batch).items():
        if cells.kinds is not None and (lost := _lost_in_json(cells)).any():
            marks[_KIND_OF + field] = Cells.of_kind(cells.kinds.cast(pl.String), Kind.INTEGER).only(lost)
    return rebuilt(batch, columns_of(batch) | marks) if marks else batch


def kinds_restored(batch: Batch) -> Batch:
    """The reverse of `kinds_marked`."""
    if not (marks := [field for field in batch.fields if field.startswith(_KIND_OF)]):
        return batch
    columns = columns_of(batch)
    for mark in marks:
        kinds = columns.pop(mark).text.cast(pl.UInt8, strict=False)
        if cells := columns.get(field := mark.removeprefix(_KIND_OF)):
            marked = Cells(cells.text, kinds)
            columns[field] = marked.where(_lost_in_json(marked).fill_null(False), cells)
    return rebuilt(batch, columns)


def _lost_in_json(cells: Cells) -> pl.Series:
    lost = cells.are(Kind.DATE, Kind.DATETIME)
    if (decimals := cells.are(Kind.DECIMAL)).any():
        lost = lost | (decimals & ~cells.text.str.contains(".", literal=True))
    return lost


def deletions_marked(batch: Batch, field: str) -> Batch:
    """With this field set to true in each deletion."""
    if not batch.deletes.any():
        return batch
    return changed(batch, {field: Cells.constant(True, len(batch)).only(batch.deletes)})
