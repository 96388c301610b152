"""A batch of items, with two views: columns for built-in code, and dicts for custom code."""

import io
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import msgspec
import polars as pl

from edl.data.cells import ABSENT, TO_VALUE, Kind, to_cells


class Item(dict[str, Any]):
    """One item's fields. A field that the item lacks is not a key; a null is None."""

    __slots__ = ("delete", "position")
    position: int
    delete: bool


@dataclass(frozen=True, eq=False)
class Batch:
    """Items in source order. Make one with `of_columns` or `of_items`.

    `data` has the columns `position`, `delete` and `problem`, and for field number N its text in
    `vN` and, unless all its cells are text, its kinds in `kN`. Users' names never name a column
    there, since polars reads some names as patterns.
    """

    fields: tuple[str, ...]
    data: pl.DataFrame

    @classmethod
    def of_columns(
        cls,
        text: Mapping[str, pl.Series],
        positions: pl.Series | Sequence[int],
        *,
        kinds: Mapping[str, pl.Series | Kind | None] | None = None,
        deletes: pl.Series | Sequence[bool] | None = None,
        problems: pl.Series | Sequence[str | None] | None = None,
    ) -> Self:
        """Make a batch from each field's text. An item with a problem is rejected, with that sentence."""
        size = len(positions)
        columns = {
            "position": pl.Series(positions, dtype=pl.Int64),
            "delete": _filled(False if deletes is None else pl.Series(deletes), size, pl.Boolean),
            "problem": _filled(None if problems is None else pl.Series(problems), size, pl.String),
        }
        for number, (field, values) in enumerate(text.items()):
            columns[f"v{number}"] = _filled(values, size, pl.String)
            kind = kinds.get(field) if kinds else None
            if kind is not None and kind is not Kind.TEXT:
                columns[f"k{number}"] = _filled(kind, size, pl.UInt8)
        return cls(tuple(text), pl.DataFrame(columns))

    @classmethod
    def of_items(
        cls,
        items: Sequence[Mapping[str, Any]],
        positions: Sequence[int] | None = None,
        *,
        deletes: Sequence[bool] | None = None,
        problems: Sequence[str | None] | None = None,
    ) -> Self:
        """Make a batch from dicts of Python values. Positions count from 1 unless given."""
        text, kinds = {}, {}
        for field in dict.fromkeys(chain.from_iterable(dict.fromkeys(map(tuple, items)))):
            cells, found = to_cells([item.get(field, ABSENT) for item in items])
            text[field] = pl.Series(cells, dtype=pl.String)
            if found:
                kinds[field] = pl.Series(found, dtype=pl.UInt8)
        positions = range(1, len(items) + 1) if positions is None else positions
        return cls.of_columns(text, positions, kinds=kinds, deletes=deletes, problems=problems)

    @classmethod
    def concat(cls, batches: Sequence[Self]) -> Self:
        if len(batches) == 1:
            return batches[0]
        first = batches[0]
        if all((batch.fields, batch.data.columns) == (first.fields, first.data.columns) for batch in batches):
            return replace(first, data=pl.concat(batch.data for batch in batches))
        fields = dict.fromkeys(field for batch in batches for field in batch.fields)
        return cls.of_columns(
            {field: pl.concat(batch.text(field) for batch in batches) for field in fields},
            pl.concat(batch.positions for batch in batches),
            kinds={
                field: pl.concat(batch.every_kind(field) for batch in batches)
                for field in fields
                if any(batch.kinds(field) is not None for batch in batches)
            },
            deletes=pl.concat(batch.deletes for batch in batches),
            problems=pl.concat(batch.problems for batch in batches),
        )

    def __post_init__(self) -> None:
        object.__setattr__(self, "_numbers", {field: number for number, field in enumerate(self.fields)})

    def _column(self, prefix: str, field: str) -> str:
        return f"{prefix}{self.__dict__['_numbers'].get(field)}"

    def __len__(self) -> int:
        return self.data.height

    def __contains__(self, field: str) -> bool:
        return field in self.__dict__["_numbers"]

    @property
    def positions(self) -> pl.Series:
        """Each item's row, or its number, in the source."""
        return self.data.get_column("position")

    @property
    def deletes(self) -> pl.Series:
        return self.data.get_column("delete")

    @property
    def problems(self) -> pl.Series:
        return self.data.get_column("problem")

    @property
    def frame(self) -> pl.DataFrame:
        """Every field's text. `has` tells an absent field from a null."""
        return pl.DataFrame({field: self.text(field) for field in self.fields})

    def text(self, field: str) -> pl.Series:
        if field not in self:
            return _filled(None, len(self), pl.String)
        return self.data.get_column(self._column("v", field))

    def kinds(self, field: str) -> pl.Series | None:
        """Each cell's Kind, or None where every cell is text, as in a CSV file."""
        if field not in self:
            return _filled(Kind.ABSENT, len(self), pl.UInt8)
        return self.data.get_column(self._column("k", field), default=None)

    def every_kind(self, field: str) -> pl.Series:
        kinds = self.kinds(field)
        return _filled(Kind.TEXT, len(self), pl.UInt8) if kinds is None else kinds

    def has(self, field: str) -> pl.Series:
        """Which items have the field, be it as a null."""
        kinds = self.kinds(field)
        return _filled(True, len(self), pl.Boolean) if kinds is None else kinds != Kind.ABSENT.value

    def slice(self, start: int, stop: int) -> Self:
        return replace(self, data=self.data.slice(start, stop - start))

    def filter(self, mask: pl.Series) -> Self:
        return self if mask.all() else replace(self, data=self.data.filter(mask))

    def rename(self, names: Mapping[str, str]) -> Self:
        return replace(self, fields=tuple(names.get(field, field) for field in self.fields))

    def only(self, fields: Container[str]) -> Self:
        """Drop every other field."""
        kept = [field for field in self.fields if field in fields]
        text = {field: self.text(field) for field in kept}
        kinds = {field: self.kinds(field) for field in kept}
        return self.of_columns(
            text, self.positions, kinds=kinds, deletes=self.deletes, problems=self.problems
        )

    def without(self, masks: Mapping[str, pl.Series]) -> Self:
        """Take each named field from the items that its mask marks."""
        changed = []
        for field, mask in masks.items():
            if field in self and mask.any():
                kinds = self.every_kind(field).set(mask, Kind.ABSENT.value)
                changed += [self.text(field).set(mask, None), kinds.alias(self._column("k", field))]
        return replace(self, data=self.data.with_columns(changed))

    def items(self, values: Mapping[str, list[Any]] | None = None) -> list[Item]:
        """The items as dicts, each value of the type it came with unless `values` has its column."""
        columns, sparse = [], []
        for field in self.fields:
            kinds = self.kinds(field)
            column = values[field] if values and field in values else self._values(field, kinds)
            if kinds is not None and kinds.max() == Kind.ABSENT:
                sparse.append((field, (~self.has(field)).arg_true().to_list()))
            columns.append(column)
        rows: Iterable[tuple] = zip(*columns, strict=True) if columns else [()] * len(self)
        items = [Item(zip(self.fields, row)) for row in rows]  # noqa: B905 - a strict zip is slower
        for item, position, delete in zip(
            items, self.positions.to_list(), self.deletes.to_list(), strict=True
        ):
            item.position, item.delete = position, delete
        for field, indexes in sparse:
            for index in indexes:
                del items[index][field]
        return items

    def _values(self, field: str, kinds: pl.Series | None) -> list[Any]:
        texts = self.text(field).to_list()
        if kinds is None:
            return texts
        pairs = zip(texts, kinds.to_list(), strict=True)
        return [None if text is None else TO_VALUE[kind](text) for text, kind in pairs]

    def to_bytes(self) -> bytes:
        """The stored form of a batch: its field names as a line of JSON, then Parquet."""
        buffer = io.BytesIO()
        buffer.write(msgspec.json.encode(self.fields) + b"\n")
        frame = io.BytesIO()
        self.data.write_parquet(frame, compression="zstd", compression_level=1, statistics=False)
        buffer.write(frame.getbuffer())
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        names, frame = stored.split(b"\n", 1)
        return cls(tuple(msgspec.json.decode(names)), pl.read_parquet(frame))

    def to_documents(self) -> pl.Series:
        """The stored form of single items: for each, JSON of the field names and its row of `data`."""
        names = msgspec.json.encode(self.fields).decode()
        row = pl.struct(pl.all()).struct.json_encode()
        return self.data.select(pl.concat_str(pl.lit(f"[{names},"), row, pl.lit("]"))).to_series()

    @classmethod
    def from_documents(cls, documents: Iterable[str]) -> Self:
        decoded = [msgspec.json.decode(document) for document in documents]
        text: dict[str, list[str | None]] = {}
        kinds: dict[str, list[int]] = {}
        for index, (fields, row) in enumerate(decoded):
            for number, field in enumerate(fields):
                if field not in text:
                    text[field], kinds[field] = [None] * len(decoded), [Kind.ABSENT.value] * len(decoded)
                text[field][index], kinds[field][index] = row[f"v{number}"], row.get(f"k{number}", 0)
        return cls.of_columns(
            {field: pl.Series(values, dtype=pl.String) for field, values in text.items()},
            [row["position"] for _, row in decoded],
            kinds={field: pl.Series(found, dtype=pl.UInt8) for field, found in kinds.items() if any(found)},
            deletes=[row["delete"] for _, row in decoded],
            problems=pl.Series([row["problem"] for _, row in decoded], dtype=pl.String),
        )


def _filled(value: Any, size: int, dtype: type[pl.DataType]) -> pl.Series:
    if isinstance(value, pl.Series):
        return value if value.dtype == dtype else value.cast(dtype)
    return pl.Series([value.value if isinstance(value, Kind) else value], dtype=dtype).new_from_index(0, size)
