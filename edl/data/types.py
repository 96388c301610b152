"""Types of data: what turns an input into batches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from edl.data.batches import Batch
from edl.data.options import ReadingOptions
from edl.options import OptionsForm
from edl.registry import Extension, Registry

#: In `Request.remembered`, which goes by field, the entry about the input as a whole.
WHOLE_INPUT = ""
#: In `Reading.used`: the last cell of a file that no line break ends.
NO_LAST_LINE_BREAK = "last_cell_without_line_break"
#: Also there: how many items an input has of the total that it states, if it has fewer.
SHORT_OF_TOTAL = "items_of_stated_total"


def dialect_of(used: Mapping[str, Any]) -> str:
    """The format and separator of an input. Files that differ in these were saved by different programs."""
    return f"{used.get('format', '')}{used.get('separator', '')}"


@dataclass(frozen=True)
class Input:
    """An input in a local file, with the name and content type that it came under."""

    path: Path
    name: str = ""
    content_type: str = ""


@dataclass
class Reading:
    """One reading of an input: what the reader is told, and what it finds out."""

    #: The most items in a batch. A reader makes smaller ones where items are very wide or long.
    size: int = 10_000
    #: The names that the Process expects. They help to find a header, and to tell an item from a wrapper.
    key_fields: tuple[str, ...] = ()
    known_fields: tuple[str, ...] = ()
    #: Whether the processor applies an edit to a field's stored value. None where there is no processor.
    edits_list: Callable[[str], bool] | None = None
    #: The `charset`, `separator`, `columns` and `catalogues` of the supplier's earlier inputs.
    remembered: dict[str, Any] = field(default_factory=dict)
    #: How the input was read, by option name: `format`, `charset`, `separator` and so on.
    used: dict[str, Any] = field(default_factory=dict)
    #: The input's field names, where it states them apart from its items, as a header does.
    header: tuple[str, ...] = ()
    #: What a position is called in messages.
    noun: str = "Item"
    #: The decimal mark that the file's form suggests: a comma, where semicolons separate the cells.
    decimal_hint: str = ""
    #: False for an input that says it holds only changes.
    whole: bool = True
    #: How many items the input says that there are, if it says so.
    stated_total: int = 0
    #: The share of the input that has been read, from 0 to 1.
    progress: float = 0.0

    @property
    def expected_names(self) -> set[str]:
        """What a header is likely to hold: the Process's names, and the supplier's earlier columns."""
        earlier = (name for columns in self.remembered.get("columns", ()) for name in columns)
        return {name.strip().casefold() for name in (*self.key_fields, *self.known_fields, *earlier)}


class DataType(Extension, ABC):
    """A format. `read` raises BadInput, saying where, for an input that is malformed or cut off."""

    #: The endings of its files' names, such as ".csv".
    suffixes: ClassVar[tuple[str, ...]] = ()
    content_types: ClassVar[tuple[str, ...]] = ()
    #: The key of the type that this one is a special case of. `recognises` is asked about its inputs.
    refines: ClassVar[str] = ""
    #: Options of its own that choose it over that type when they are set, whatever `recognises` says.
    chosen_by: ClassVar[tuple[str, ...]] = ()
    Options: ClassVar[type[OptionsForm]] = ReadingOptions

    @classmethod
    def recognises(cls, source: Input) -> bool:
        """Whether an input of the type that this one refines is, by its top level, of this type."""
        return False

    @abstractmethod
    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        """Yield the input's items in order, with positions that rise."""


data_types = Registry(DataType, "type of data")  # type: ignore[type-abstract]
