"""Text whose columns stand at fixed positions."""

from collections.abc import Iterator

from django import forms

from datasources.formats.fixed_width.layout import is_fixed_width
from datasources.formats.fixed_width.positions import parse_positions
from datasources.formats.fixed_width.rows import FixedWidthTable
from datasources.formats.headers import TableOptions
from edl.data.batches import Batch
from edl.data.options import TextOptions
from edl.data.text import marked_charset
from edl.data.types import DataType, Input, Reading
from edl.registry import register


class FixedWidthOptions(TableOptions, TextOptions):
    positions = forms.CharField(
        required=False,
        initial="",
        help_text="The first and last character of each column in fixed-width text, counted from 1, such as"
        " sku:1-8, name:9-40, price:41-50. Without the names, the header gives them. Unless set, the"
        " columns are found from the gaps between them.",
    )

    def clean_positions(self) -> str:
        try:
            parse_positions(self.cleaned_data["positions"])
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        return self.cleaned_data["positions"]


# Installed apps have taken the key "fixed-width", as the example does.
@register("fixed-columns")
class FixedWidth(DataType):
    label = "Fixed-width text"
    refines = "csv"
    chosen_by = ("positions",)
    Options = FixedWidthOptions

    @classmethod
    def recognises(cls, source: Input) -> bool:
        with source.path.open("rb") as file:
            head = file.read(16_384)
        text = head.decode(marked_charset(head) or "utf-8", "replace").lstrip("\ufeff")
        text = text.replace("\xa0", " ")
        return is_fixed_width(text, by_name=source.name.lower().endswith((".prn", ".fwf")))

    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        return FixedWidthTable(source, reading, self.options).batches()
