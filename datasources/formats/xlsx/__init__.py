"""Workbooks: .xlsx, .xls, .xlsb and .ods. calamine and lxml are imported only when a file is read."""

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
        " sheet with the key's columns, or else the first with a table, and all others with the same header.",
    )


@register("xlsx")
class Xlsx(DataType):
    label = "Excel or OpenDocument"
    suffixes = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
    content_types = (
        XLSX_TYPE,
        "application/vnd.ms-excel.sheet.binary.macroenabled.12",
        "application/vnd.oasis.opendocument.spreadsheet",
    )
    Options = XlsxOptions

    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        try:
            yield from self._batches(source, reading)
        finally:
            _return_memory()

    def _batches(self, source: Input, reading: Reading) -> Iterator[Batch]:
        from datasources.formats.xlsx.choice import choose_tables
        from datasources.formats.xlsx.joining import joined_batches
        from datasources.formats.xlsx.workbook import open_workbook

        with open_workbook(source.path) as workbook:
            tables = choose_tables(
                workbook, reading, str(self.options["sheet"] or ""), self.options["header_row"]
            )
        _return_memory()
        return joined_batches(tables, reading)


def _return_memory() -> None:
    """glibc keeps what calamine has freed, and neither Python nor polars would use it again."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
