"""What reading an input found out. It is decided once, and every Line and retry uses it."""

from dataclasses import asdict, dataclass, field
from typing import Any

#: In `used`, for an input that an earlier Request has read already: the conventions that it decided, by
#: field, and whether its text came from a table's cells.
STATED, FROM_TABLE = "conventions", "from_table"


@dataclass
class Findings:
    #: The reader's own decisions, by option name: format, charset, separator and so on.
    used: dict[str, Any] = field(default_factory=dict)
    noun: str = "Item"
    whole: bool = True
    decimal_hint: str = ""
    #: Every field as the input spells it, in order, and the kinds of its values that are not null.
    fields: list[str] = field(default_factory=list)
    kinds: dict[str, list[int]] = field(default_factory=dict)
    #: The fields with text such as `007`, and those with text that is anything but a plain whole number.
    leading_zeros: list[str] = field(default_factory=list)
    not_whole_numbers: list[str] = field(default_factory=list)
    #: As `not_whole_numbers`, but in the items with a single cell, which may turn out to be headings.
    not_whole_single_cells: list[str] = field(default_factory=list)
    #: How many items have just one cell that is not blank, and how many have more.
    single_cells: int = 0
    several_cells: int = 0
    #: The paths to the fields of the lists that the processor takes apart. They count as columns too.
    members: list[str] = field(default_factory=list)
    #: The decimal mark or date order of each field or path, and the type that it was surveyed as.
    conventions: dict[str, dict[str, Any]] = field(default_factory=dict)
    surveyed: dict[str, str] = field(default_factory=dict)
    #: How many items repeat an earlier item's key, the first such keys, and how keys were read.
    duplicates: int = 0
    duplicate_keys: list[str] = field(default_factory=list)
    key_signature: str = ""
    #: How many items the processor made one with an earlier item. They are in no Line, and count as skipped.
    merged: int = 0

    @property
    def is_table(self) -> bool:
        """Whether its text stood in a table's cells, which spell JSON out."""
        return self.noun == "Row" or bool(self.used.get(FROM_TABLE))

    @property
    def has_stray_cells(self) -> bool:
        """Whether it is a table in which rows with a single cell stand among filled ones.

        With two columns they are records if there are more than a heading for each row and a closing line.
        """
        are_records = len(self.fields) == 2 and self.single_cells > self.several_cells + 1
        return self.noun == "Row" and bool(self.single_cells and self.several_cells) and not are_records

    def has_codes(self, name: str) -> bool:
        """Whether a field has text that is no plain whole number, other than in headings."""
        in_single_cells = name in self.not_whole_single_cells and not self.has_stray_cells
        return in_single_cells or name in self.not_whole_numbers or name in self.leading_zeros

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)
