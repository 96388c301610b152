"""commercetools products, as its API returns them and as its importers take them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from django import forms

from datasources.formats.commercetools.products import Shape, is_product
from edl.data.batches import Batch
from edl.data.json_items import WRAPPERS, json_values
from edl.data.options import TextOptions
from edl.data.sizes import resized
from edl.data.types import DataType, Input, Reading
from edl.errors import BadInput, Reject
from edl.registry import register

#: Products are large, and are held as Python objects until their batch is made.
_BATCH_ITEMS = 1000
_MARKS = (b'"masterData"', b'"masterVariant"', b'"productType"')


class CommercetoolsOptions(TextOptions):
    item = forms.ChoiceField(
        label="One item for each",
        required=False,
        initial="product",
        choices=[("product", "Product"), ("variant", "Variant")],
        help_text="Whether a commercetools product gives one item, or one for each variant.",
    )
    projection = forms.ChoiceField(
        required=False,
        initial="current",
        choices=[("current", "Current"), ("staged", "Staged")],
        help_text="Which data to read of a commercetools Product that has both.",
    )
    language = forms.CharField(
        required=False,
        initial="en",
        help_text="The locale of a commercetools item's name, description and slug, such as de-DE.",
    )


@register("commercetools")
class Commercetools(DataType):
    label = "commercetools"
    refines = "json"
    Options = CommercetoolsOptions

    @classmethod
    def recognises(cls, source: Input) -> bool:
        with source.path.open("rb") as file:
            head = file.read(2**20).replace(b"\0", b"")
        try:
            return any(mark in head for mark in _MARKS) and any(
                map(is_product, islice(_products(source, Reading()), 1))
            )
        except BadInput:
            return False

    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        options = self.options
        shape = Shape(
            options["item"] == "variant", options["projection"] == "staged", options["language"] or "en"
        )
        outcomes = _outcomes(_products(source, reading, options["charset"]), shape)
        return resized(_batches(outcomes, min(reading.size, _BATCH_ITEMS)), reading.size)


def _batches(outcomes: Iterator[tuple[dict[str, Any], str | None]], size: int) -> Iterator[Batch]:
    count = 0
    while taken := list(islice(outcomes, size)):
        items, problems = zip(*taken, strict=True)
        yield Batch.of_items(items, range(count + 1, count + len(items) + 1), problems=list(problems))
        count += len(items)


def _products(source: Input, reading: Reading, charset: str = "") -> Iterator[Any]:
    """The values of the input, with any pages among them opened."""
    for value in json_values(source, reading, charset=charset):
        lists = []
        if isinstance(value, dict) and not is_product(value):
            lists = [value[key] for key in WRAPPERS if isinstance(value.get(key), list)]
        yield from lists[0] if len(lists) == 1 else [value]


def _outcomes(values: Iterator[Any], shape: Shape) -> Iterator[tuple[dict[str, Any], str | None]]:
    any_value = any_product = False
    for value in values:
        any_value, any_product = True, any_product or is_product(value)
        try:
            for item in shape.items(value):
                yield item, None
        except Reject as reject:
            fields = value if isinstance(value, dict) else {}
            yield {"id": fields.get("id") or fields.get("key")}, str(reject)
    if any_value and not any_product:
        raise BadInput(
            "The input is JSON, but holds no commercetools product. Check the file, or set its format."
        )
