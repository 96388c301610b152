"""Excel workbooks. calamine and lxml are imported only when a file is read."""

import ctypes
import sys
from collections.abc import Iterator

from django import forms

from datasources.formats.headers import TableOptions
from edl.data.batches import Batch
from edl.data.sheets import XLSX_TYPE
from edl.data.types import DataType, Input, Reading
from edl.registry import register


class XlsxOptions(TableOptions):
    sheet = forms.CharField(
        required=False,
        initial="",
        help_text="The name of a workbook's sheet, or its number from 1. Unless set, the first visible"
        " sheet with the key's columns, or else the first with a table.",
    )


@register("xlsx")
class Xlsx(DataType):
    label = "Excel (xlsx)"
    suffixes = (".xlsx", ".xlsm")
    content_types = (XLSX_TYPE,)
    Options = XlsxOptions

    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        try:
            yield from self._batches(source, reading)
        finally:
            _return_memory()

    def _batches(self, source: Input, reading: Reading) -> Iterator[Batch]:
        from datasources.formats.xlsx.table import table_batches
        from datasources.formats.xlsx.workbook import open_sheet

        sheet = open_sheet(source.path, str(self.options["sheet"] or ""), reading.key_fields)
        _return_memory()
        reading.used["sheet"] = sheet.name
        return table_batches(sheet, reading, self.options["header_row"])


def _return_memory() -> None:
    """glibc keeps what calamine has freed, and neither Python nor polars would use it again."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
