"""Opening a workbook of any kind safely."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from datasources.formats.xlsx.ods_survey import OdsSurveyor
from datasources.formats.xlsx.package import Package
from datasources.formats.xlsx.sheet import Sheet
from datasources.formats.xlsx.survey import Survey, Surveyor, not_a_workbook, refuse_excess_together
from datasources.formats.xlsx.xls_survey import XlsSurveyor
from datasources.formats.xlsx.xlsb_survey import XlsbSurveyor
from datasources.formats.xlsx.xlsx_survey import XlsxSurveyor
from edl.errors import BadInput, is_panic

_DAMAGE = (
    *(CalamineError, etree.XMLSyntaxError, zipfile.BadZipFile, zlib.error, struct.error),
    *(EOFError, IndexError, OSError, OverflowError, RuntimeError, ValueError),
)


class Workbook:
    def __init__(self, cells: CalamineWorkbook, surveyor: Surveyor) -> None:
        self._cells, self._surveyor = cells, surveyor
        self._loaded: dict[str, Survey] = {}
        sheets = [each for each in cells.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        #: The sheets that have cells, unlike charts, and those of them that are not hidden.
        self.names = [each.name for each in sheets]
        self.visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]

    def sheet(self, name: str) -> Sheet:
        """The sheets that are asked for share the limits of one."""
        with _reporting_damage():
            survey = self._loaded.get(name) or self._surveyor.survey(
                name, self._cells.sheet_names.index(name)
            )
            refuse_excess_together(list((self._loaded | {name: survey}).values()))
            self._loaded[name] = survey
            return Sheet(self._cells.get_sheet_by_name(name, load_merged_cells=survey.merges is None), survey)


@contextmanager
def open_workbook(path: Path) -> Iterator[Workbook]:
    with ExitStack() as opened:
        surveyed, read = opened.enter_context(path.open("rb")), opened.enter_context(path.open("rb"))
        with _reporting_damage():
            surveyor = _surveyor(surveyed, path.stat().st_size)
            # Given a path, calamine would go by its suffix.
            workbook = Workbook(opened.enter_context(CalamineWorkbook.from_filelike(read)), surveyor)
        yield workbook


def _surveyor(file: BinaryIO, size: int) -> Surveyor:
    if file.read(2) != b"PK":
        return XlsSurveyor(file, size)
    package = Package(zipfile.ZipFile(file), size)
    main_parts = {package.workbook, "xl/workbook.xml", "xl/workbook.bin"}
    found = [name for name in (*main_parts, "mimetype") if name in package]
    # calamine tries each kind in turn, and so could read a part that was never surveyed.
    if len(found) > 1:
        raise zipfile.BadZipFile("it holds several kinds of workbook")
    if found == ["mimetype"]:
        return OdsSurveyor(package)
    if found != [package.workbook]:
        raise not_a_workbook()
    return XlsbSurveyor(package) if package.workbook.endswith(".bin") else XlsxSurveyor(package)


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if not (isinstance(error, _DAMAGE) or is_panic(error)):
            raise
        raise BadInput(
            f"The workbook is damaged or cut off: {error}. Open it in a spreadsheet and save it again."
        ) from error
