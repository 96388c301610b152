"""Records as a stream reads them, whether from a dataset or a model, and what reads them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from connectors.models import Stream
from datasources.models import Dataset
from edl.data.batches import Batch
from edl.data.cells import Kind
from edl.data.columns import Cells, json_objects
from edl.values.types import KIND_OF, FieldType


@dataclass(frozen=True)
class Records:
    keys: pl.Series
    #: By field, each value in its one spelling.
    text: Mapping[str, pl.Series]
    types: Mapping[str, FieldType]

    def __len__(self) -> int:
        return len(self.keys)

    def batch(self) -> Batch:
        """An item's position is its index here."""
        kinds = {field: KIND_OF[self.types[field]] for field in self.text}
        return Batch.of_columns(self.text, pl.int_range(len(self), eager=True), kinds=kinds)

    def json(self) -> pl.Series:
        """Each record as `loadbay export` writes it, with decimals as strings."""
        cells = {}
        for field, text in self.text.items():
            type = self.types[field]
            if type == FieldType.FLOAT:
                text = text.zip_with(text.cast(pl.Float64).is_finite().fill_null(True), '"' + text + '"')
            elif type == FieldType.JSON:
                text = text.str.replace_all(r"[\r\n]+", " ")
            cells[field] = Cells.of_kind(text, Kind.TEXT if type == FieldType.DECIMAL else KIND_OF[type])
        return json_objects(cells, len(self))

    def with_children(self, name: str, children: "Records") -> Self:
        """Add a field that lists each record's children, whose `keys` are those of their roots."""
        lists = pl.DataFrame({"key": children.keys, "json": children.json()}).group_by("key")
        joined = lists.agg(pl.col("json").str.join(","))
        mine = self.keys.to_frame("key").join(joined, on="key", how="left", maintain_order="left")
        text = {**self.text, name: "[" + mine["json"].fill_null("") + "]"}
        return replace(self, text=text, types={**self.types, name: FieldType.JSON})


class Subject(ABC):
    """What a stream watches. Keys are text, as the record's trail has them."""

    types: Mapping[str, FieldType]
    #: The fields that identify a record.
    key: Sequence[str]

    def __init__(self, stream: Stream) -> None:
        self.stream = stream

    @abstractmethod
    def read(self, keys: pl.Series) -> Records:
        """Those of these records that exist now, each with its children."""

    @abstractmethod
    def keys_after(self, key: str | None, limit: int) -> list[str]: ...

    @abstractmethod
    def existing(self, keys: pl.Series) -> pl.Series:
        """Those of these keys that have a record now."""

    def usable(self, keys: pl.Series) -> pl.Series:
        """Those of these keys from earlier deliveries that a record could still have."""
        return keys

    def referring_to(self, dataset: Dataset, keys: pl.Series, fields: Sequence[str]) -> pl.Series | None:
        """The keys of the records whose fields hold one of these keys of a dataset, or None if unknown."""
        return None

    @abstractmethod
    def identify(self, keys: pl.Series) -> Records:
        """The key fields alone, which need no row."""

    @abstractmethod
    def recall(self, keys: pl.Series, rows: Sequence[Mapping[str, str | None]]) -> Records:
        """Deleted records, from what was captured of them."""

    def spelt(self, keys: pl.Series) -> pl.Series:
        """Captured keys in their one spelling."""
        return keys


def subject_of(stream: Stream) -> Subject:
    from connectors.outbound.dataset_records import DatasetSubject
    from connectors.outbound.model_records import ModelSubject

    return ModelSubject(stream) if stream.model else DatasetSubject(stream)
