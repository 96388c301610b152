"""Any XML, with one item for each record element. lxml is imported only when a file is read."""

from collections.abc import Iterator

from django import forms

from edl.data.batches import Batch
from edl.data.options import TextOptions
from edl.data.types import DataType, Input, Reading
from edl.registry import register


class XmlOptions(TextOptions):
    record = forms.CharField(
        label="Record element",
        required=False,
        initial="",
        help_text="The XML element that holds one item, such as product or shop/offers/offer."
        " Unless set, it is found where only one element repeats.",
    )


@register("xml")
class Xml(DataType):
    label = "XML"
    suffixes = (".xml",)
    content_types = ("application/xml", "text/xml")
    Options = XmlOptions

    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        from datasources.formats.xml.document import Document
        from datasources.formats.xml.records import record_batches

        return record_batches(Document(source, self.options["charset"]), reading, self.options["record"])
