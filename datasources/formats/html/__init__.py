"""An HTML table, as web applications export it under the name .xls. lxml is imported only to read one."""

from collections.abc import Iterator
from functools import partial

from django import forms

from datasources.formats.extracted import extracted_batches
from datasources.formats.headers import TableOptions
from edl.data.batches import Batch
from edl.data.options import TextOptions
from edl.data.types import DataType, Input, Reading
from edl.registry import register


class HtmlOptions(TableOptions, TextOptions):
    table = forms.IntegerField(
        required=False,
        min_value=1,
        help_text="The number of an HTML file's table, from 1. Needed only if it has tables that differ.",
    )


@register("html")
class Html(DataType):
    label = "HTML table"
    Options = HtmlOptions

    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        from datasources.formats.html.choice import write_table

        write = partial(write_table, source, reading, self.options["charset"], self.options["table"])
        return extracted_batches(write, reading, self.options["header_row"])
